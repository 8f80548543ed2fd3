// What is compared where a side is recorded, and how an observation is packed into a token.
#pragma once

#include <array>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "host/methods/recorded/episode_store.hpp"
#include "host/methods/recorded/precision.hpp"
#include "host/methods/recorded/reward_levels.hpp"
#include "host/systems/live/field_reader.hpp"
#include "host/systems/live/observation.hpp"
#include "host/systems/live/roll_out.hpp"
#include "host/systems/model/symbol_table.hpp"

namespace tracegap::recorded {

/// An observation with its ending and its reward, in one word.
using Token = u64;

struct Move {
  u32 action;
  Token seen;

  bool operator==(const Move&) const = default;
};

class TokenEncoding {
 public:
  /// A side that is not recorded has no store. Throws `Error` if the sides do not match.
  TokenEncoding(const std::array<const AnySystem*, 2>& systems,
                const std::array<std::optional<EpisodeStore>, 2>& stores, const Matching& matching);

  static constexpr Token kTerminated = Token{1} << 31;
  /// An ending that shows nothing: a step of its own, or one whose observation a log lacks.
  static constexpr Token kEnd = kTerminated | (kTerminated - 1);

  /// The parts that are not compared are 0. A reset has no reward.
  [[nodiscard]] Token reward_part(double reward) const;
  /// To the digits that were asked for, and that a log has.
  [[nodiscard]] double rounded(double reward) const {
    return live::coarsened_reward(reward_precision_.rounded(reward), matching_.reward_digits);
  }
  /// Whether it ends in a way that is compared.
  [[nodiscard]] bool ends(Ending ending) const {
    return compares_endings &&
           (merges_endings && !done_means_terminated ? ending != Ending::kNone
                                                     : ending == Ending::kTerminated);
  }
  [[nodiscard]] bool ends(const LogData& log, u32 episode) const {
    return compares_endings && (merges_endings ? log.ended : log.terminated)[episode];
  }
  /// Whether the endings that are compared follow from the state, and none from a time limit.
  [[nodiscard]] bool shows_terminations() const {
    return compares_endings && (!merges_endings || done_means_terminated);
  }
  [[nodiscard]] bool is_rounded() const {
    return !observation_precisions_.empty() || !action_precisions_.empty();
  }
  /// What is added to the symbol of a step that `ends`.
  [[nodiscard]] Token ending_part() const { return hides_last_observation ? kEnd : kTerminated; }
  /// Without what either side's log could not have shown. The views last until the next call.
  live::TimeStep as_logged(live::TimeStep step);
  /// Why a difference may come of how a log was written. Empty if it cannot.
  [[nodiscard]] std::string doubt_of_spelling() const;
  static double reward_in(Token token) {
    return std::bit_cast<float>(static_cast<u32>(token >> 32));
  }
  [[nodiscard]] bool is_reset(u32 level) const { return reset_step && level == 0; }
  [[nodiscard]] std::string name(Token token, u32 level) const;
  [[nodiscard]] Step step(Move move, u32 level) const;
  /// Of a log's rows, whether the first of each episode is passed over.
  [[nodiscard]] bool skips_reset(const Log& log) const {
    return log.observed_at_reset() && !reset_step;
  }
  /// The number of each of a log's actions. Throws `Error` for one that the other side lacks.
  std::vector<u32> actions_of(const Log& log);
  /// Whether the side that is not recorded can take it.
  [[nodiscard]] bool is_offered(u32 action) const { return !other_ || action < actions.declared(); }

  SymbolTable actions{"actions", SymbolTable::Spelling::kLogged};
  SymbolTable observations{"observations", SymbolTable::Spelling::kLogged};
  /// The model's or the simulator's own index of each action that it has.
  std::vector<u32> own_actions;
  /// For each of a model's observations, its symbol and its ending.
  std::vector<Token> model_tokens;
  /// False where there is no choice of action.
  bool has_actions = true;
  bool reset_step = false;
  bool compares_endings = true;
  /// Whether a truncation counts as an ending, since a log does not tell the two apart.
  bool merges_endings = false;
  /// Then the steps of a log's longest episode, if a model or another log goes on there.
  std::optional<u32> possible_time_limit;
  /// Where that step is left out, so that the flags which remain are taken for terminations.
  bool done_means_terminated = false;
  bool hides_last_observation = false;
  /// Where all episodes are whole sequences, so that "it ends here" is one of the things that can
  /// come next. Beside episodes that only stop, that would count the ends and not their rivals.
  bool ends_by_a_step = false;
  /// Whether both sides have rewards that count, as far as is known before a simulator is run; and
  /// whether just one has.
  bool compares_rewards = false;
  bool has_rewards_on_one_side = false;
  /// Whether tokens hold rewards at present, and the levels that those are put in, if any.
  bool reads_rewards = false;
  std::optional<RewardLevels> reward_levels;
  /// What each observation measures, or NaN. Empty if they have no sizes.
  std::vector<double> sizes;
  /// Whether a side has real numbers, for observations or for actions.
  bool is_continuous = false;
  /// For the rounding that cannot be done alike on both sides.
  live::Tolerance least_tolerance;
  std::vector<std::string> notes;

 private:
  void match_actions(const std::vector<const Log*>& logs);
  void match_observations(const std::vector<const Log*>& logs);
  void match_endings(const std::vector<const Log*>& logs);
  std::vector<Precision> match_digits(const std::vector<const Log*>& logs,
                                      logs::LogSeries LogData::* series);
  void choose_what_is_compared(const std::vector<const Log*>& logs);

  const Matching& matching_;
  /// The side that is not recorded, if there is one, and its tables if it has those.
  std::optional<Simulator::Description> other_;
  const Model* model_ = nullptr;
  bool are_two_logs_ = true;
  bool model_has_endings_ = false;
  bool is_any_typed_ = false;
  std::vector<Precision> action_precisions_;
  std::vector<Precision> observation_precisions_;
  Precision reward_precision_;
  std::array<std::vector<double>, 2> rounded_numbers_;
};

}  // namespace tracegap::recorded

#include "host/methods/recorded/reacting_log.hpp"

#include <fmt/format.h>

#include "host/methods/refit/causes.hpp"
#include "host/methods/transitions/coverage.hpp"
#include "host/methods/transitions/statistics.hpp"

namespace tracegap::recorded {
namespace {

constexpr u64 kLeastStepsToCheck = 500;
constexpr u64 kLeastNoisyStepsToCheck = 4000;
constexpr std::size_t kPiecesForCauses = 32;
constexpr u32 kOwnStepsForCauses = 32;
constexpr std::size_t kEpisodesToFollow = 8;

}  // namespace

ReactingLog::ReactingLog(std::unique_ptr<transitions::Reference> reference, Runner& runner,
                         live::Recorder& recorder, stats::Ledger alpha, u64 episodes,
                         bool may_be_cut)
    : reference_(std::move(reference)),
      runner_(runner),
      recorder_(recorder),
      pieces_of_an_episode_(kPiecesForCauses / std::max<u64>(episodes, 1) + 1),
      may_be_cut_(may_be_cut),
      logged_(*reference_, 1 - own_, alpha),
      replayed_(*reference_, own_, alpha) {}

u64 ReactingLog::steps_to_check() const {
  const u64 steps = logged_.steps();
  if (!reference_->is_noisy())
    return std::max(kLeastStepsToCheck, logged_.is_won() ? 3 * steps : 0);
  // Noise hides what restoring loses.
  return std::max(kLeastNoisyStepsToCheck, logged_.is_won() ? 10 * steps : 0);
}

void ReactingLog::check(const live::Episode& replay) {
  if (replayed_.steps() >= steps_to_check() && replay.steps() <= longest_checked_) return;
  replayed_.read(replay, 0);
  longest_checked_ = std::max(longest_checked_, replay.steps());
}

void ReactingLog::read(live::EpisodePair pair) {
  transitions::cover(pair, recorder_.layout(), true, coverage_);
  const std::size_t wins = logged_.wins().size();
  logged_.read(pair.sides[1 - own_], pieces_of_an_episode_);
  if (logged_.wins().size() > wins) {
    won_on_.push_back(pair.sides[1 - own_].piece(0, static_cast<u32>(logged_.wins().back())));
    if (won_on_.size() > kEpisodesToFollow) won_on_.pop_front();
  }
  check(pair.sides[own_]);
  if (first_pairs_.size() < kPiecesForCauses) first_pairs_.push_back(std::move(pair));
}

bool ReactingLog::is_settled() const {
  return replayed_.is_won() || (logged_.is_won() && logged_.pieces().size() >= kPiecesForCauses);
}

void ReactingLog::conclude(double alpha) {
  for (u64 before = 0;
       !replayed_.is_won() && replayed_.steps() < steps_to_check() && replayed_.steps() > before;) {
    before = replayed_.steps();
    for (live::EpisodePair& pair : first_pairs_) pair.sides[own_] = {};
    runner_.replay(first_pairs_, own_, recorder_);
    for (const live::EpisodePair& pair : first_pairs_) check(pair.sides[own_]);
  }
  // A policy may reach what no replay does, such as the end of a count of steps at a goal.
  for (std::size_t i = 0; logged_.is_won() && i < won_on_.size() && rests_on_hidden_state_ != true;
       ++i)
    rests_on_hidden_state_ = reference_->rests_on_hidden_state(won_on_[i]);
  is_checked_ = true;
  if (!logged_.is_won() || !doubt().empty()) return;
  std::vector<live::EpisodePair> pairs;
  for (const live::Episode& piece : logged_.pieces()) {
    const live::Episode& replay = first_pairs_[pairs.size() % first_pairs_.size()].sides[own_];
    live::EpisodePair& pair = pairs.emplace_back();
    pair.sides[own_] = replay.piece(0, std::min(replay.steps(), kOwnStepsForCauses));
    pair.sides[1 - own_] = piece;
  }
  causes_ = refit::changes_behind(transitions::shared(std::move(pairs)), *reference_, alpha);
  reference_->set_parameters({});
}

std::string ReactingLog::doubt() const {
  constexpr const char* kRemedy =
      "Restore all of its state, with restore= in Python. Or record the simulator under the same "
      "policy "
      "and compare the two logs with `same_policy`.";
  if (replayed_.is_won() || rests_on_hidden_state_ == true) {
    return fmt::format(
        "The simulator's steps depend on state that its observations do not show, so it cannot "
        "judge the log's. {}",
        kRemedy);
  }
  if (!logged_.is_won()) return "";
  if (!is_checked_ || replayed_.steps() < steps_to_check())
    return "The log's steps differ, but the run ended before the simulator had predicted enough "
           "of its own.";
  if (may_be_cut_ && 2 * logged_.wins_on_endings() > logged_.wins().size())
    return "The log's flag ends episodes where the simulator goes on. If those terminated, the "
           "systems differ. If they were only cut off, say so in a column named truncated.";
  const double early_win = transitions::quantile(logged_.wins(), 0.25);
  if (rests_on_hidden_state_ || early_win <= longest_checked_) return "";
  return fmt::format(
      "The log's steps differ mostly after step {}, and the simulator's own episodes lasted only "
      "{}. So it may depend on the time, which restoring leaves out. {}",
      early_win, longest_checked_, kRemedy);
}

void ReactingLog::add_answer(Comparison& result) {
  result.coverage =
      transitions::finished(coverage_, recorder_.layout(), recorder_.compares_rewards());
  result.coverage->step_gap = reference_->step_gap();
  if (!doubt().empty()) return;
  logged_.portfolio().list(result.details.bets);
  result.p_value = std::min(result.p_value, logged_.p_value());
  if (!logged_.is_won()) return;
  result.verdict = Verdict::kDifferent;
  result.found_after = logged_.steps();
  result.causes.insert(result.causes.begin(), causes_.begin(), causes_.end());
  if (!causes_.empty()) return;
  std::vector<std::string> names;
  for (const live::Quantity& quantity : recorder_.layout().quantities)
    names.push_back(quantity.name);
  names.insert(names.end(), {"the reward", "whether they are terminated"});
  result.notes.push_back(fmt::format(
      "The log's steps depart from the simulator's most plainly in {}. No change to the simulator "
      "was found that explains it.",
      names[logged_.telling_field()]));
}

}  // namespace tracegap::recorded

#include "host/methods/recorded/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/core/checks.hpp"
#include "host/core/text.hpp"
#include "host/systems/description.hpp"

namespace tracegap::recorded {
namespace {

/// A token holds its reward as a float.
constexpr unsigned kMostRewardDigits = 6;

bool lacks_actions(const Log* log) {
  return log->data().actions.is_absent();
}

}  // namespace

TokenEncoding::TokenEncoding(const std::array<const AnySystem*, 2>& systems,
                             const std::array<std::optional<EpisodeStore>, 2>& stores,
                             const Matching& matching)
    : matching_(matching) {
  std::vector<const Log*> logs;
  for (u32 side = 0; side < 2; ++side) {
    const std::optional<EpisodeStore>& store = stores[side];
    are_two_logs_ = are_two_logs_ && store && !store->can_grow();
    if (store) {
      logs.push_back(&store->front());
    } else {
      other_ = description_of(*systems[side]);
      model_ = systems[side]->model();
    }
  }
  is_continuous = std::ranges::any_of(logs, &Log::is_continuous);
  if (other_) {
    require(!is_continuous || model_ == nullptr,
            fmt::format("{} holds real numbers, and {} has symbols. Log symbols, or compare it "
                        "with a log or a simulator.",
                        logs[0]->name(), other_->name));
    is_continuous = is_continuous || !other_->action_ranges.empty() ||
                    !std::ranges::all_of(other_->fields, &Field::is_whole);
  }
  match_actions(logs);
  if (!is_continuous) match_observations(logs);
  match_endings(logs);
  choose_what_is_compared(logs);
  if (merges_endings && compares_endings) {
    const auto longest = [&](const Log* log) {
      return log->data().lengths().second - (reset_step && !log->observed_at_reset() ? 1 : 0);
    };
    const u32 first = longest(logs[0]);
    const u32 second = longest(logs.back());
    if (model_ != nullptr || first != second) possible_time_limit = std::min(first, second);
  }
  if (is_continuous) {
    action_precisions_ = match_digits(logs, &LogData::actions);
    observation_precisions_ = match_digits(logs, &LogData::observations);
  }
  if (const auto of_rewards = match_digits(logs, &LogData::rewards); !of_rewards.empty())
    reward_precision_ = of_rewards[0];
}

void TokenEncoding::match_actions(const std::vector<const Log*>& logs) {
  std::vector<std::string> names = names_of(other_ ? other_->actions : logs[0]->actions());
  const bool are_real =
      (other_ && !other_->action_ranges.empty()) ||
      std::ranges::any_of(logs, [](const Log* log) { return log->data().actions.is_real(); });
  has_actions = are_real || names.size() > 1 || logs.back()->actions().size() > 1 ||
                (!other_ && !std::ranges::any_of(logs, lacks_actions) &&
                 (!are_two_logs_ || !same_but_for_case(names[0], logs[1]->actions().name(0))));
  for (const Log* log : logs) {
    require(!has_actions || !lacks_actions(log),
            log->name() + " has no actions, and the other side has a choice of them. Name its " +
                "column, as in `columns=action=NAME`.");
  }
  if (are_real) return;
  if (names.empty()) names = {"step"};
  for (const u32 number : actions.declare(names, other_.has_value())) {
    require(number == own_actions.size(), "two actions would be written alike in a log: " +
                                              actions.name(number) + ". Rename one.");
    own_actions.push_back(number);
  }
  if (has_actions) actions.settle_on(logs.back()->actions(), matching_.match);
}

void TokenEncoding::match_observations(const std::vector<const Log*>& logs) {
  using enum LogData::Lifecycle;
  const auto has = [&](LogData::Lifecycle kind) {
    return std::ranges::any_of(logs, [&](const Log* log) { return log->data().lifecycle == kind; });
  };
  require(!has(kVaried) || !has(kUnread),
          "only one log tells an activity's start from its completion. Give `columns=lifecycle=` "
          "to leave that out, or `columns=lifecycle=NAME` to read it in both.");
  is_any_typed_ = std::ranges::any_of(logs, [](const Log* log) { return log->data().is_typed; });
  std::vector<live::Observation> shown;
  std::vector<std::string> names;
  if (model_ != nullptr) {
    names = names_of(model_->observations());
    shown = live::observations_of(*model_);
    // A log that was written from a model has its names, marks and all.
    const NameIndex logged(names_of(logs[0]->observations()));
    bool has_marks = false;
    for (std::size_t i = 0; i < names.size(); ++i)
      has_marks = has_marks || (shown[i].symbol != names[i] && logged.find_exactly(names[i]));
    if (has_marks) shown.assign(names.size(), {});
    if (!has_marks) std::ranges::transform(shown, names.begin(), &live::Observation::symbol);
  } else if (are_two_logs_ || other_) {
    names = names_of(logs[0]->observations());
  }
  const std::vector<u32>& numbers = observations.declare(names, model_ != nullptr);
  observations.settle_on(logs.back()->observations(), matching_.match);
  observations.keep_only(matching_.observations);
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const bool ends = shown[i].ending == Ending::kTerminated;
    model_has_endings_ = model_has_endings_ || ends;
    model_tokens.push_back(observations.pooled(numbers[i]) | (ends ? kTerminated : 0));
  }
}

void TokenEncoding::match_endings(const std::vector<const Log*>& logs) {
  const bool is_model = model_ != nullptr;
  compares_endings =
      std::ranges::all_of(logs, &Log::has_endings) && (!is_model || model_has_endings_);
  if (!compares_endings && std::ranges::any_of(logs, &Log::has_endings) && !is_model) {
    notes.emplace_back(
        "Only one log says which episodes ended, so endings are not compared. If every episode "
        "ran to its end, give `complete`.");
  }
  const bool both_drop_last_steps = !other_ && std::ranges::none_of(logs, [&](const Log* log) {
    return log->shows_last_observations() || log->has_endings() ||
           (log->has_rewards() && !matching_.ignore_rewards);
  });
  for (const Log* log : logs) {
    const LogData& data = log->data();
    merges_endings = merges_endings || data.merges_endings;
    if (data.shows_last_observations) continue;
    hides_last_observation = compares_endings;
    // Otherwise the steps that it shows would be only those that did not end an episode.
    const auto [shortest, longest] = data.lengths();
    const bool may_have_ended =
        data.has_endings ? std::ranges::count(data.terminated, true) > 0 : shortest < longest;
    require(compares_endings || both_drop_last_steps || !may_have_ended,
            log->name() +
                " lacks each episode's last observation, so both sides must say which episodes "
                "terminated. Give `complete` if all did, or `columns=truncated=NAME` for a flag "
                "that marks only a time limit. Or log the next observation too.");
    if (!data.has_endings) {
      notes.push_back(log->name() +
                      " lacks each episode's last observation, so its last steps and "
                      "their rewards are left out. If they terminated, give `complete`.");
    }
  }
  for (Token& token : model_tokens) token |= (token & kTerminated) != 0 ? ending_part() : 0;
}

// Both sides are rounded to the fewer digits. That gives them one law if either had all its own.
std::vector<Precision> TokenEncoding::match_digits(const std::vector<const Log*>& logs,
                                                   logs::LogSeries LogData::* series) {
  std::vector<Precision> shared = precisions_of(logs[0]->data().*series);
  std::vector<Precision> others =
      logs.size() > 1 ? precisions_of(logs[1]->data().*series) : std::vector<Precision>();
  shared.resize(std::max(shared.size(), others.size()));
  others.resize(shared.size());
  const bool is_replayed = other_ && series == &LogData::actions;
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const bool is_rounded_twice =
        shared[i].is_mixed() || others[i].is_mixed() ||
        (shared[i] != others[i] && shared[i] != Precision() && others[i] != Precision());
    auto& [decimals, significant, bits] = shared[i];
    bits = std::min(bits, others[i].bits);
    decimals = std::min(decimals, others[i].decimals);
    significant = std::min(significant, others[i].significant);
    if (!is_rounded_twice && !is_replayed) continue;
    auto& [atol, rtol] = least_tolerance;
    if (decimals < Precision::kAll) atol = std::max(atol, std::pow(10, -decimals));
    if (significant < Precision::kAll) rtol = std::max(rtol, std::pow(10, 1 - significant));
    if (bits < Precision::kAllBits) rtol = std::max(rtol, std::ldexp(1, 1 - bits));
  }
  if (std::ranges::count(shared, Precision()) == std::ssize(shared)) shared.clear();
  return shared;
}

live::TimeStep TokenEncoding::as_logged(live::TimeStep step) {
  step.mask = {};
  step.ending = ends(step.ending) ? Ending::kTerminated : Ending::kNone;
  step.reward = reward_precision_.rounded(step.reward);
  const auto round = [](std::span<double> numbers, const std::vector<Precision>& precisions) {
    for (std::size_t i = 0; i < std::min(numbers.size(), precisions.size()); ++i)
      numbers[i] = precisions[i].rounded(numbers[i]);
  };
  round(step.action, action_precisions_);
  const bool is_hidden = hides_last_observation && step.ending != Ending::kNone;
  if (is_hidden) step.show("(end)");
  if (!is_hidden && observation_precisions_.empty()) return step;
  auto& [now, before] = rounded_numbers_;
  before.assign(step.earlier_numbers.begin(), step.earlier_numbers.end());
  now.assign(step.numbers.begin(), step.numbers.end());
  if (is_hidden) (now = before).resize(step.numbers.size());
  for (std::vector<double>& numbers : rounded_numbers_) round(numbers, observation_precisions_);
  step.numbers = now;
  step.earlier_numbers = before;
  return step;
}

std::string TokenEncoding::doubt_of_spelling() const {
  return is_any_typed_ && matching_.observations.empty() ? observations.doubt_of_spelling() : "";
}

void TokenEncoding::choose_what_is_compared(const std::vector<const Log*>& logs) {
  const bool is_model = model_ != nullptr;
  const bool other_shows_reset = other_ && other_->observed_at_reset;
  const bool any_shows_reset =
      other_shows_reset || std::ranges::any_of(logs, &Log::observed_at_reset);
  // With no actions, a log begins with whatever its system shows first.
  reset_step = (!other_ || other_shows_reset) && std::ranges::all_of(logs, [&](const Log* log) {
                 return log->observed_at_reset() ||
                        (lacks_actions(log) && (any_shows_reset || is_continuous));
               });
  if (any_shows_reset && !reset_step) {
    notes.emplace_back(
        "Only one side shows an observation at reset, so that is left out. The logged actions "
        "must not depend on it.");
  }

  if (matching_.ignore_rewards) return;
  const bool other_may_pay = !is_model || model_->has_rewards();
  compares_rewards = std::ranges::all_of(logs, &Log::has_rewards) && other_may_pay;
  has_rewards_on_one_side = !compares_rewards && (std::ranges::any_of(logs, &Log::has_rewards) ||
                                                  (is_model && other_may_pay));
  reads_rewards = compares_rewards && matching_.observe_rewards;
}

std::vector<u32> TokenEncoding::actions_of(const Log& log) {
  if (!has_actions) return std::vector<u32>(log.actions().size());
  std::vector<u32> numbers = actions.translate(log.actions());
  std::vector<std::string> foreign;
  for (const u32 number : numbers) {
    if (!is_offered(number)) foreign.push_back(actions.name(number));
  }
  require(foreign.empty() || matching_.common_actions,
          fmt::format("only {} has these actions: {}. Use `common_actions` to compare each episode "
                      "up to the first of them.",
                      log.name(), list_names(foreign)));
  return numbers;
}

Token TokenEncoding::reward_part(double reward) const {
  if (!reads_rewards) return 0;
  const double level = reward_levels ? reward_levels->level_of(rounded(reward))
                                     : live::rounded_reward(rounded(reward), kMostRewardDigits);
  return Token{std::bit_cast<u32>(static_cast<float>(level))} << 32;
}

std::string TokenEncoding::name(Token token, u32 level) const {
  if (token == kEnd && !hides_last_observation) return "(end)";
  const bool is_end = (token & kEnd) == kEnd;
  live::Observation observation{
      is_end ? "(end)" : observations.name(static_cast<u32>(token & (kTerminated - 1)))};
  if (!is_end && (token & kTerminated) != 0) observation.ending = Ending::kTerminated;
  if (reads_rewards && !is_reset(level)) {
    if (const auto band = reward_levels ? reward_levels->band_of(reward_in(token)) : std::nullopt)
      return fmt::format("{} (reward {:.4g} to {:.4g})", live::to_text(observation, 1), band->low,
                         band->high);
    observation.reward = reward_in(token);
  }
  return live::to_text(observation, std::min(matching_.reward_digits, kMostRewardDigits));
}

Step TokenEncoding::step(Move move, u32 level) const {
  return {is_reset(level) ? "" : actions.name(move.action), name(move.seen, level)};
}

}  // namespace tracegap::recorded

#include "host/systems/live/live_systems.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/stats/verdict.hpp"
#include "host/systems/live/chosen_fields.hpp"
#include "host/systems/live/model_simulator.hpp"
#include "host/systems/model/moments.hpp"
#include "host/systems/model/symbol_match.hpp"
#include "kernels/random.hpp"

namespace tracegap::live {
namespace {

/// A trial for rewards takes at most so many episodes, and this part of the budget.
constexpr u32 kTrialEpisodes = 64;
constexpr double kTrialShare = 0.05;
/// The tree keeps a name for each observation, so it reads no larger arrays unless it is asked to.
constexpr std::size_t kMostNumbersInASymbol = 1024;
/// Ends of a range that are this close, relatively, differ only by their precision.
constexpr double kSameEnd = 1e-6;
/// Beyond it an end stands for "none", as the largest float often does.
constexpr double kLargestEnd = 1e30;

bool is_same_end(double a, double b) {
  return a == b || std::min(std::abs(a), std::abs(b)) > kLargestEnd ||
         std::abs(a - b) <= kSameEnd * std::min(std::abs(a), std::abs(b));
}

/// A missing end is put 2 from the other, and with neither the range is from -1 to 1.
bool make_finite(ActionRange& range) {
  const bool has_low = range.low > -kLargestEnd;
  const bool has_high = range.high < kLargestEnd;
  if (!has_low) range.low = has_high ? range.high - 2 : -1;
  if (!has_high) range.high = range.low + 2;
  return !has_low || !has_high;
}

}  // namespace

std::vector<ActionRange> matched_ranges(const Descriptions& both, const Matching& matching,
                                        std::vector<std::string>& notes) {
  const auto& [first, second] = both;
  const auto kind = [](const Simulator::Description& each) {
    return each.action_ranges.empty() ? fmt::format("one of {} listed", each.actions.size())
                                      : fmt::format("{} number(s)", each.action_ranges.size());
  };
  require(first.action_ranges.size() == second.action_ranges.size(),
          fmt::format("an action of {} is {}, and one of {} is {}. Give both the same actions.",
                      first.name, kind(first), second.name, kind(second)));
  for (const Simulator::Description& each : both) {
    const std::size_t listed = each.actions.size();
    require(!each.action_ranges.empty() || (listed >= 1 && listed <= limits::kActions),
            fmt::format("{} must have from 1 to {} actions.", each.name, limits::kActions));
  }
  require(first.action_ranges.size() <= limits::kActionNumbers,
          fmt::format("an action of {} has more than the limit of {} numbers.", first.name,
                      limits::kActionNumbers));
  std::vector<ActionRange> ranges;
  bool any_unbounded = false;
  for (std::size_t i = 0; i < first.action_ranges.size(); ++i) {
    const ActionRange& a = first.action_ranges[i];
    const ActionRange& b = second.action_ranges[i];
    ActionRange shared{std::max(a.low, b.low), std::min(a.high, b.high), a.is_whole || b.is_whole};
    const bool overlap = a.low <= a.high && b.low <= b.high && shared.low <= shared.high;
    if (!overlap ||
        !(matching.common_actions || (is_same_end(a.low, b.low) && is_same_end(a.high, b.high)))) {
      throw Error(fmt::format(
          "action[{}] runs from {:g} to {:g} in {}, and from {:g} to {:g} in {}. {}", i, a.low,
          a.high, first.name, b.low, b.high, second.name,
          overlap ? "`common_actions` tries only what both take." : "No number is in both."));
    }
    any_unbounded = make_finite(shared) || any_unbounded;
    ranges.push_back(shared);
  }
  if (any_unbounded) {
    notes.emplace_back(
        "Where an action has no bound, only a range of width 2 is tried: -1 to 1 if it has "
        "neither.");
  }
  return ranges;
}

LiveSystems::LiveSystems(const AnySystem& first, const AnySystem& second,
                         const StepSettings& settings, std::function<bool()> keep_going)
    : context_(settings.time_limit, settings.steps, std::move(keep_going)),
      matching_(settings.matching),
      encoder_(alphabet_.observations, first, second, matching_, settings) {
  auto simulators = as_simulators(first, second, matching_);
  choose_fields(simulators, matching_, notes_);
  descriptions_ = {simulators[0]->describe(), simulators[1]->describe()};
  action_ranges_ = matched_ranges(descriptions_, matching_, notes_);
  const MatchedActions actions =
      action_ranges_.empty() ? match_actions(first, second, matching_, notes_) : MatchedActions();
  alphabet_.actions = actions.names;
  alphabet_.reset_step = descriptions_[0].observed_at_reset && descriptions_[1].observed_at_reset;
  if (matching_.moments > 1) {
    const std::string obstacle = obstacle_to_tree(true);
    require(obstacle.empty(), obstacle + ", and `moments` needs symbols. Leave it out.");
    alphabet_.actions = actions_with_copies(actions.names, matching_.moments);
    notes_.push_back(moments_note(alphabet_.actions));
  }
  for (u32 side = 0; side < 2; ++side) {
    const AnySystem& system = side == 0 ? first : second;
    if (matching_.moments > 1) require_ability(system, &Abilities::restore, "`moments`");
    if (descriptions_[side].observed_at_reset && !alphabet_.reset_step) {
      notes_.push_back(fmt::format("Only {} shows an observation at reset, so that is left out.",
                                   system.name()));
    }
    if (system.can(&Abilities::tables)) {
      has_model_ = true;
      has_rewardless_model_ = has_rewardless_model_ || !descriptions_[side].has_rewards;
    }
    const u64 word = kernels::random_block(settings.seed, 0, kernels::purpose_of(side), 0).word[0];
    sides_.emplace_back(simulators[side], context_, word << 32, alphabet_.reset_step,
                        actions.own[side], matching_.moments);
  }
}

bool LiveSystems::compares_rewards() const {
  return matching_.observe_rewards ||
         (!matching_.ignore_rewards && std::ranges::all_of(sides_, &SteppedSystem::states_rewards));
}

void LiveSystems::try_for_rewards(SteppedSystem& side, u32 horizon) {
  const u32 lanes = std::min(side.batch(), kTrialEpisodes);
  const auto has_room = [&] {
    return !side.has_paid() && context_.spent_share() < kTrialShare &&
           context_.steps_left() >= lanes;
  };
  const auto act_at_random = [&](TimeStep& step) {
    step.action[0] =
        static_cast<double>(hashed(context_.steps, step.episode) % side.own_actions().size());
    return step.step < horizon && has_room();
  };
  for (u32 done = 0; done < kTrialEpisodes && !side.states_rewards() && has_room() && goes_on();
       done += lanes)
    side.roll_out(std::min(lanes, kTrialEpisodes - done), {act_at_random});
}

void LiveSystems::observe_stated_rewards(u32 horizon) {
  is_without_critic_ = true;
  if (matching_.observe_rewards || matching_.ignore_rewards || has_rewardless_model_) return;
  try {
    try_for_rewards(sides_[0], horizon);
    if (sides_[0].states_rewards()) try_for_rewards(sides_[1], horizon);
  } catch (const std::exception& error) {
    fail(error);
  }
  matching_.observe_rewards = compares_rewards();
}

void LiveSystems::describe(Comparison& result) {
  std::vector<std::string> notes = notes_;
  encoder_.add_notes(notes);
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  result.steps = context_.steps;
  result.live = true;
  result.device_detail = "live systems, stepped in turn";
  result.seconds = context_.elapsed();
  result.compile_seconds = context_.compile_seconds();
  if (result.witness) result.witness->sampled = true;
  result.rewards_left_out = !matching_.ignore_rewards && !compares_rewards() &&
                            sides_[0].states_rewards() != sides_[1].states_rewards();

  const bool passes = result.verdict == Verdict::kUndetected || result.verdict == Verdict::kClose;
  std::string doubt = encoder_.doubt();
  if (is_without_critic_ && compares_rewards() && !observes_rewards()) {
    doubt =
        "Both sides pay rewards, which came too late in the run to be compared. Give "
        "`observe_rewards` or `ignore_rewards`.";
  }
  if (passes && !doubt.empty()) stats::withdraw_verdict(result, doubt);
}

std::string LiveSystems::obstacle_to_tree(bool at_any_size) const {
  if (!action_ranges_.empty()) return descriptions_[0].name + " takes continuous actions";
  for (const Simulator::Description& each : descriptions_) {
    if (!std::ranges::all_of(each.fields, &Field::is_whole))
      return each.name + " shows continuous observations";
    if (!at_any_size && numbers_in(each.fields) > kMostNumbersInASymbol)
      return fmt::format("{} shows more than {} numbers a step", each.name, kMostNumbersInASymbol);
  }
  return "";
}

void LiveSystems::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    fail(error);
  }
}

void LiveSystems::fail(const std::exception& error) {
  if (stopped() && dynamic_cast<const Abandoned*>(&error) != nullptr) return;
  // A simulator that gave up waiting because of an interrupt has not failed.
  if (context_.report()) failure_ = error.what();
  context_.interrupt();
}

}  // namespace tracegap::live

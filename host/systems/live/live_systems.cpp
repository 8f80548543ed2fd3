#include "host/systems/live/live_systems.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/limits.hpp"
#include "host/systems/live/field_reader.hpp"
#include "host/systems/live/model_simulator.hpp"
#include "host/systems/model/moments.hpp"
#include "kernels/random.hpp"

namespace tracegap::live {
namespace {

using Descriptions = std::array<Simulator::Description, 2>;

/// Bounds the memory of a batch, whatever a simulator says that it takes.
constexpr u32 kLargestBatch = 1 << 16;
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

MatchedActions checked_actions(const AnySystem& first, const AnySystem& second,
                               const Descriptions& both, const Matching& matching,
                               std::vector<std::string>& notes) {
  for (const Simulator::Description& each : both) {
    const bool has_actions = !each.action_ranges.empty() ||
                             (each.actions.size() >= 1 && each.actions.size() <= limits::kActions);
    require(has_actions && each.batch >= 1,
            fmt::format("{} must have from 1 to {} actions, and a batch of at least 1.", each.name,
                        limits::kActions));
  }
  if (!both[0].action_ranges.empty()) return {};
  return match_actions(outline_of(first), outline_of(second), matching, notes);
}

bool is_rewardless_model(const AnySystem& system) {
  const auto* model = system.model();
  return model != nullptr && !model->has_rewards();
}

}  // namespace

LiveSystems::LiveSystems(const AnySystem& first, const AnySystem& second,
                         const StepSettings& settings, std::function<bool()> keep_going)
    : matching_(settings.matching),
      has_model_(first.can(&Abilities::tables) || second.can(&Abilities::tables)),
      has_rewardless_model_(is_rewardless_model(first) || is_rewardless_model(second)),
      sides_{EpisodeBatch(as_simulator(first, second, matching_)),
             EpisodeBatch(as_simulator(second, first, matching_))},
      descriptions_{sides_[0].simulator().describe(), sides_[1].simulator().describe()},
      action_ranges_(matched_ranges(descriptions_, settings.matching, notes_)),
      actions_(checked_actions(first, second, descriptions_, settings.matching, notes_)),
      moments_(settings.matching.moments),
      with_copies_(actions_),
      encoder_(alphabet_, {&first, &second}, actions_, matching_, settings),
      context_(settings.time_limit, settings.steps, std::move(keep_going)) {
  if (moments_ > 1) allow_copies({&first, &second});
  alphabet_.actions = with_copies_.names;
  alphabet_.reset_step = descriptions_[0].observed_at_reset && descriptions_[1].observed_at_reset;
  for (u32 side = 0; side < 2; ++side) {
    if (descriptions_[side].observed_at_reset && !alphabet_.reset_step) {
      notes_.push_back(fmt::format("Only {} shows an observation at reset, so that is left out.",
                                   descriptions_[side].name));
    }
    context_.attend(sides_[side].shared_simulator());
    // 31 bits, which every simulator takes.
    sides_[side].simulator().seed(
        kernels::random_block(settings.seed, 0, kernels::purpose_of(side), 0).word[0] / 2);
  }
}

void LiveSystems::allow_copies(const std::array<const AnySystem*, 2>& systems) {
  const std::string obstacle = obstacle_to_tree(true);
  require(obstacle.empty(), obstacle + ", and `moments` needs symbols. Leave it out.");
  with_copies_ = {actions_with_copies(actions_.names, moments_), {}};
  for (u32 side = 0; side < 2; ++side) {
    require_ability(*systems[side], &Abilities::restore, "`moments`");
    for (const u32 own : actions_.own[side]) {
      for (u32 copies = 0; copies < moments_; ++copies)
        with_copies_.own[side].push_back(own * moments_ + copies);
    }
    sides_[side].allow_copies(moments_, [this, side](const TimeStep& step) {
      return encoder_.encode(side, sides_[side].simulator(), step, false);
    });
  }
  notes_.push_back(moments_note(with_copies_.names));
}

u32 LiveSystems::batch(u32 side) const {
  return std::min(descriptions_[side].batch, kLargestBatch);
}

bool LiveSystems::states_rewards(u32 side) const {
  return descriptions_[side].has_rewards || encoder_.has_paid(side) ||
         sides_[side].simulator().describe().has_rewards;
}

bool LiveSystems::compares_rewards() const {
  return matching_.observe_rewards ||
         (!matching_.ignore_rewards && states_rewards(0) && states_rewards(1));
}

void LiveSystems::try_for_rewards(u32 side, u32 horizon) {
  const auto has_room = [&](u32 lanes) {
    return !states_rewards(side) && context_.spent_share() < kTrialShare &&
           context_.steps_left() >= lanes && goes_on();
  };
  const std::vector<u32>& own = actions_.own[side];
  std::vector<u32> taken;
  for (u32 done = 0; done < kTrialEpisodes && has_room(1); done += taken.size()) {
    taken.assign(std::min(batch(side), kTrialEpisodes - done), 0);
    sides_[side].reset(taken.size());
    for (u32 step = 0; step <= horizon; ++step) {
      u32 running = 0;
      for (u32 i = 0; i < taken.size(); ++i) {
        if (taken[i] == Simulator::kIdle) continue;
        const TimeStep shown = sides_[side].latest(i);
        if (step > 0) encoder_.note_reward(side, shown.reward);
        taken[i] = shown.ending == Ending::kNone
                       ? own[hashed(context_.steps, running++) % own.size()] * moments_
                       : Simulator::kIdle;
      }
      if (running == 0 || step == horizon || !has_room(running)) break;
      context_.steps += running;
      sides_[side].step(taken);
    }
  }
}

void LiveSystems::observe_stated_rewards(u32 horizon) {
  is_without_critic_ = true;
  if (matching_.observe_rewards || matching_.ignore_rewards || has_rewardless_model_) return;
  try {
    try_for_rewards(0, horizon);
    if (states_rewards(0)) try_for_rewards(1, horizon);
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
  result.rewards_left_out =
      !matching_.ignore_rewards && !compares_rewards() && states_rewards(0) != states_rewards(1);

  const bool passes = result.verdict == Verdict::kUndetected || result.verdict == Verdict::kClose;
  if (passes && is_without_critic_ && compares_rewards() && !observes_rewards()) {
    result.verdict = Verdict::kUndecided;
    result.shortfall =
        "Both sides pay rewards, which came too late in the run to be compared. Give "
        "`observe_rewards` or `ignore_rewards`.";
  }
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

void LiveSystems::fail(const std::exception& error) {
  if (stopped() && dynamic_cast<const Abandoned*>(&error) != nullptr) return;
  // A simulator that gave up waiting because of an interrupt has not failed.
  if (context_.report()) failure_ = error.what();
  context_.interrupt();
}

}  // namespace tracegap::live

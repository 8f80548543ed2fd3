// `same_seed`: whether two simulators give the same episodes, under one seed and the same actions.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/api/runs.hpp"
#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/core/text.hpp"
#include "host/methods/same_seed/explorer.hpp"
#include "host/methods/same_seed/shrink.hpp"
#include "host/methods/tree/tree.hpp"
#include "host/stats/verdict.hpp"
#include "host/systems/live/player.hpp"
#include "tracegap/systems.hpp"

namespace tracegap {
namespace {

using same_seed::TwinEpisodes;

/// Shrinking takes as many steps as the verdict did, or this many.
constexpr u64 kLeastShrinkingSteps = 4000;
/// Where the sides are apart by rounding, that may tip a threshold. Their gap must then jump in so
/// many places, and in at least one for every so many episodes that part by degrees.
constexpr std::size_t kJumpsPastRounding = 3;
constexpr u64 kDriftsPerJump = 10;
/// Resets are held against each other under so many seeds, for at most so long.
constexpr u64 kResetsTried = 2;
constexpr double kSecondsForResets = 2;
/// Sides that took fewer within a time limit would be carried well past it.
constexpr u64 kStepsOfQuickSides = 400;

class SameSeedRun {
 public:
  explicit SameSeedRun(const PairJob& job)
      : job_(job), systems_(job.first, job.second, settings_, [this] { return report(); }) {
    if (!job.has_budget()) context_.most_steps = kDefaultSteps;
    coverage_.episode_limit = job.episode_limit().value_or(limits::kHorizon);
  }

  Comparison search() && {
    Agent agent = options_.agent;
    if (job_.policy != nullptr) agent = agent_for(std::get<Policy>(job_.policy->rule), job_.first);
    const Agent shared = [&] {
      return live::in_shared_terms(agent(), coverage_.episode_limit, systems_.side(0));
    };
    same_seed::Explorer explorer(twins_,
                                 {options_.seed, coverage_.episode_limit, agent ? shared : Agent(),
                                  job_.agent_only || job_.policy != nullptr});
    while (coverage_.pairs < job_.most_episodes() && context_.steps_left() >= 2) {
      if (!take(explorer.next(), kJumpsPastRounding)) break;
    }
    if (parted_ && is_past_rounding_) {
      TwinEpisodes& parted = *parted_;
      shrink(twins_, parted, [&] { return !can_confirm(parted) && can_play(parted); });
      confirm(parted);
      const u64 until = context_.steps + std::max(context_.steps, kLeastShrinkingSteps);
      shrink(twins_, parted, [&] { return context_.steps < until && can_play(parted); });
    }
    return std::move(*this).finish();
  }

  Comparison replay(const FirstDifference& difference) && {
    const live::RowLayout& layout = twins_.layout();
    const NameIndex listed(layout.listed_actions);
    same_seed::Route route{difference.seed};
    for (const auto& [name, numbers] : difference.actions) {
      const std::optional<u32> index = listed.find(name);
      require(index || (name.empty() && !numbers.empty() &&
                        numbers.size() == layout.action_ranges.size()),
              fmt::format("action {} of this first difference is none of these systems' actions.",
                          route.actions.size() + 1));
      route.actions.push_back(index ? same_seed::Action{as_double(*index)} : numbers);
    }
    require(2 * route.actions.size() <= context_.steps_left(),
            "`steps` is too few to take all the actions on both sides. Raise it.");
    coverage_.episode_limit = static_cast<u32>(route.actions.size());
    take(twins_.play(route), 1);
    if (parted_ && is_past_rounding_) confirm(*parted_);
    Comparison result = std::move(*this).finish();
    if (!systems_.stopped()) result.stopped = Stop::kVerdict;
    return result;
  }

 private:
  bool report() {
    const double share = std::max(context_.spent_share(),
                                  as_double(coverage_.pairs) / as_double(job_.most_episodes()));
    return !options_.on_progress ||
           options_.on_progress({coverage_.pairs, result_.p_value, false, context_.steps, share});
  }

  /// Returns whether the search is to go on.
  bool take(std::optional<TwinEpisodes> played, std::size_t least_jumps) {
    if (!played) return false;
    ++coverage_.pairs;
    coverage_.longest_episode =
        std::max(coverage_.longest_episode, static_cast<u32>(played->length()));
    for (u32 side = 0; side < 2; ++side) {
      const Ending ending = played->sides[side].moments.back().shown.ending;
      ++coverage_.endings[side][static_cast<std::size_t>(ending)];
    }
    if (!played->parting) return true;
    const same_seed::Parting& parting = *played->parting;
    if (!parting.is_abrupt()) {
      ++drifts_;
      earliest_drift_ = std::min(earliest_drift_, parting.step);
      if (jumps_.empty() && parting.step == earliest_drift_) parted_ = std::move(played);
      return true;
    }
    const std::vector<same_seed::Moment>& moments = played->sides[0].moments;
    jumps_.insert(hashed(moments[std::max(parting.step, 1U) - 1].view, moments.back().view));
    is_past_rounding_ = parting.gap_before == 0 ||
                        (jumps_.size() >= least_jumps && kDriftsPerJump * jumps_.size() >= drifts_);
    parted_ = std::move(played);
    return !is_past_rounding_;
  }

  [[nodiscard]] bool can_play(const TwinEpisodes& episodes, u64 times = 1) const {
    return !systems_.stopped() && 2 * times * episodes.length() <= context_.steps_left();
  }
  [[nodiscard]] bool can_confirm(const TwinEpisodes& parted) const {
    return can_play(parted, repeats_);
  }

  /// Were the sides equal in law, one would repeat its own episode with some chance p, and the
  /// other with at most 1 - p. So both do with a chance of at most 1/4.
  void confirm(const TwinEpisodes& parted) {
    if (!can_confirm(parted)) return;
    for (u32 done = 0; done < repeats_; ++done) {
      if (!twins_.repeat(parted)) return;
    }
    result_.verdict = Verdict::kDifferent;
    result_.p_value = std::pow(0.25, repeats_);
    result_.found_after = context_.steps;
  }

  [[nodiscard]] std::string doubt() const {
    if (coverage_.pairs == 0) return "No episode was played on both sides. Give a larger budget.";
    if (!parted_ || result_.verdict == Verdict::kDifferent) return "";
    if (is_past_rounding_) {
      return "The episodes parted, but the run ended before each side was seen to repeat itself. "
             "Give a larger budget.";
    }
    std::string doubt = "The episodes part, but rounding may be all that parts them.";
    if (drifts_ > 0) {
      doubt += fmt::format(
          " In {} of {}, a gap within tolerance grew past it by degrees, at step {} or later, as "
          "it does in a chaotic system.",
          grouped(drifts_), grouped(coverage_.pairs), grouped(earliest_drift_));
    }
    if (!jumps_.empty()) {
      doubt += fmt::format(
          " In {}, such a gap jumped, as it does where it tips a threshold, or at a rare fault.",
          grouped(jumps_.size()));
    }
    return doubt + " Leave `same_seed` out to judge single steps, or lower `horizon`.";
  }

  Comparison finish() && {
    result_.method = Method::kTransitions;
    result_.episodes = coverage_.pairs;
    result_.process_steps = context_.steps;
    result_.coverage = coverage_;
    if (parted_) result_.first_difference = twins_.describe(*parted_);
    result_.interrupted = systems_.interrupted();
    result_.stopped =
        result_.verdict == Verdict::kDifferent && !result_.interrupted
            ? Stop::kVerdict
            : context_.nearest_limit(as_double(coverage_.pairs) / as_double(job_.most_episodes()));
    if (const std::string reason = doubt(); !reason.empty()) {
      stats::withdraw_verdict(result_, reason);
    } else if (!parted_ && coverage_.endings[0][0] == coverage_.pairs &&
               coverage_.longest_episode < coverage_.episode_limit) {
      result_.shortfall = "No episode ran to its end. A larger budget goes further.";
    }
    systems_.describe(result_);
    if (const auto& failure = systems_.failure())
      stats::throw_failure(*failure, std::move(result_));
    return std::move(result_);
  }

  const PairJob& job_;
  const CompareOptions& options_ = job_.options;
  const live::StepSettings settings_ = job_.critic_settings();
  const u32 repeats_ = static_cast<u32>(std::ceil(-std::log2(options_.alpha) / 2));
  live::LiveSystems systems_;
  RunContext& context_ = systems_.context();
  same_seed::Twins twins_{systems_, settings_};
  Coverage coverage_;
  /// The latest that parted abruptly, or else the one that did soonest.
  std::optional<TwinEpisodes> parted_;
  bool is_past_rounding_ = false;
  /// Hashes of the transitions at which a gap jumped.
  std::set<u64> jumps_;
  u64 drifts_ = 0;
  u32 earliest_drift_ = ~u32{0};
  Comparison result_;
};

}  // namespace

Comparison run_same_seed(const PairJob& job, Plan& /*plan*/) {
  return SameSeedRun(job).search();
}

Comparison replay(const AnySystem& first, const AnySystem& second,
                  const FirstDifference& difference, const CompareOptions& options) {
  PairJob job{{options}, first, second};
  job.options.same_seed = true;
  // It refuses what `compare` would.
  const Plan plan(job);
  return SameSeedRun(job).replay(difference);
}

void suggest_same_seed(const PairJob& job, Comparison& result) {
  if (result.verdict == Verdict::kDifferent || result.interrupted || !result.coverage ||
      !job.first.simulator() || !job.second.simulator())
    return;
  // A pass is strong if the tree has seen most tests, or a restored side has predicted each step.
  if (result.verdict == Verdict::kUndetected &&
      (result.search.covered > 0.5 || result.coverage->step_gap))
    return;
  if (result.stopped == Stop::kTimeLimit && result.steps < kStepsOfQuickSides) return;
  live::StepSettings settings = job.critic_settings();
  settings.time_limit = kSecondsForResets;
  live::LiveSystems systems(job.first, job.second, settings, {});
  if (!systems.alphabet().reset_step) return;
  same_seed::Twins twins(systems, settings);
  for (u64 seed = 0; seed < kResetsTried; ++seed) {
    const std::optional<TwinEpisodes> resets = twins.play({seed});
    if (!resets || resets->parting) return;
  }
  result.notes.emplace_back(
      "Both sides reset alike under one seed. If they should give the very same episodes, "
      "`same_seed` would settle it: it finds faults too rare or too small for this test.");
}

}  // namespace tracegap

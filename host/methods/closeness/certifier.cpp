#include "host/methods/closeness/certifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/methods/closeness/spending.hpp"
#include "host/methods/tree/findings.hpp"

namespace tracegap::closeness {
namespace {

constexpr u64 kOpeningRound = 64;
/// The histories that are left out may take this share of the room between the bounds.
constexpr double kNeglectedShare = 1.0 / 16;
/// A run gives up only after this share of its budget, or else after so many episodes, so that it
/// still gives bounds of some use.
constexpr u64 kBudgetPerPatience = 16;
constexpr u64 kCheapPatience = 1'000'000;
constexpr u64 kLivePatience = 10'000;
/// Past this a budget is of no use to name.
constexpr double kMostNamedEpisodes = 1e15;

/// Bounds that cross have failed, as `alpha` allows. Those that were known then stand.
BoundPair narrowed(const BoundPair& known, const BoundPair& fresh) {
  const double low = std::clamp(fresh.low, known.low, known.high);
  return {low, std::clamp(fresh.high, low, known.high)};
}

class Certifier {
 public:
  Certifier(SystemPair& systems, const TreeSettings& settings, const Requirement& requirement,
            const kernels::Workers& workers, Script* script)
      : systems_(systems),
        settings_(settings),
        requirement_(requirement),
        workers_(workers),
        tree_(systems.tree_spec(settings.horizon, settings.tree_bytes()), script),
        bounds_(tree_, settings.gamma, requirement.risks),
        known_(requirement.known) {}

  Certificate run() && {
    bool gave_up = false;
    Aim target = Aim::kUpper;
    for (u64 round = kOpeningRound;;) {
      play(std::min({round, budget() - result_.episodes, kernels::kMaxRoundEpisodes}));
      if (verdict_for(known_, requirement_.within) != Verdict::kUndecided || result_.interrupted ||
          result_.episodes >= budget())
        break;
      const bool is_hopeless = cannot_get_below();
      const BoundPair& divergence = known_.divergence;
      const bool seems_above = is_divergence_open() && divergence.low > 0 &&
                               bounds_.at(kRoot).cautious > requirement_.within;
      gave_up = is_hopeless && !seems_above && requirement_.may_give_up &&
                2 * result_.episodes < budget();
      if (gave_up) break;
      target = seems_above && (is_hopeless || target == Aim::kUpper) ? Aim::kLower : Aim::kUpper;
      if (!is_divergence_open()) target = Aim::kVariation;

      const std::size_t levels = tree_.levels().size();
      // In the variation a history counts by its chance alone, so none has a small weight.
      const double room = is_divergence_open()
                              ? std::min(requirement_.within, divergence.high - divergence.low)
                              : 0;
      deepen(tree_, settings_.gamma, kNeglectedShare * room, workers_);
      // The tree gains one level a round, so rounds stay short while it does.
      if (tree_.levels().size() == levels)
        round = std::max(round, result_.episodes / (systems_.has_cheap_episodes() ? 2 : 4));
      aim(tree_, bounds_, target, as_double(round) / as_double(result_.episodes), workers_);
    }
    conclude(gave_up);
    return {std::move(result_), gave_up};
  }

 private:
  [[nodiscard]] u64 budget() const {
    return settings_.expected_episodes(result_.episodes, requirement_.spent_share);
  }

  void play(u64 episodes) {
    const u64 per_edge = tree_.is_scripted() ? kernels::kMaxCohort : episodes / tree_.edge_count();
    const PlayedRound played =
        play_round(systems_, tree_, {result_.episodes, episodes, cohort_near(per_edge / 4)},
                   [&](u64 done) { return settings_.goes_on({done, 1, false}); });
    result_.episodes += played.episodes;
    result_.interrupted = played.interrupted;
    result_.process_steps += tree_.absorb(played.counts, workers_);
    bounds_.update(tree_.is_scripted() ? one_worker() : workers_);
    const ValueBounds& root = bounds_.at(kRoot);
    known_ = {narrowed(known_.divergence, {root.lower, root.upper}),
              narrowed(known_.variation, root.variation)};
    const auto [low, high] = known_.divergence;
    result_.details.curve.push_back({result_.episodes, std::midpoint(low, high), (high - low) / 2});
  }

  [[nodiscard]] bool is_divergence_open() const {
    return known_.divergence.high >= requirement_.within;
  }

  /// The variation waits for the divergence, which may yet show the systems to be different.
  [[nodiscard]] bool falls_short(double episodes) const {
    const Aim target = is_divergence_open() ? Aim::kUpper : Aim::kVariation;
    return hoped_bound(tree_, bounds_, target, settings_.gamma, episodes) >=
           (is_divergence_open() ? requirement_.within : std::sqrt(requirement_.within));
  }

  [[nodiscard]] bool cannot_get_below() const {
    const u64 all = budget();
    const u64 patience = systems_.has_cheap_episodes() ? kCheapPatience : kLivePatience;
    return result_.episodes >= std::min(all / kBudgetPerPatience, patience) &&
           falls_short(as_double(all));
  }

  [[nodiscard]] std::string why_undecided(bool gave_up) const {
    if (result_.interrupted) return "";
    if (is_divergence_open()) return what_ran_out(gave_up);
    return "The divergence is below `within`, but the total variation was not shown to be below "
           "its square root. " +
           what_ran_out(gave_up) +
           " Where observations are many, pool them with `observations` or `reward_digits`.";
  }

  [[nodiscard]] std::string what_ran_out(bool gave_up) const {
    if (tree_.memory_limited()) {
      return "The tree of histories filled its memory. Raise `max_memory` or `within`, or lower "
             "`horizon`.";
    }
    if (!gave_up) {
      return "The budget ended with the threshold between the bounds. A larger one narrows them, "
             "and so does a lower `horizon`.";
    }
    double needed = as_double(budget());
    while (needed < kMostNamedEpisodes && falls_short(2 * needed)) needed *= 2;
    return fmt::format(
        "The budget cannot suffice to show closeness, so the run stopped early. That takes over "
        "{:.1e} episodes{}, and perhaps far more: the cost grows as the actions to the power of "
        "the horizon. Lower `horizon`, or raise `within` or the budget.",
        needed,
        requirement_.spent_share
            ? fmt::format(" or {:.1e} steps",
                          needed * as_double(result_.process_steps) / as_double(result_.episodes))
            : "");
  }

  void conclude(bool gave_up) {
    const ValueBounds& root = bounds_.at(kRoot);
    result_.verdict = verdict_for(known_, requirement_.within);
    const auto [low, high] = known_.divergence;
    result_.estimate = {std::clamp(root.estimate, low, high), low, high};
    result_.variation_bound = known_.variation.high;
    if (result_.verdict == Verdict::kUndecided) result_.shortfall = why_undecided(gave_up);
    fill_policy(
        tree_, [&](NodeId node) { return bounds_.best_edge(node); }, systems_.alphabet(), settings_,
        result_);
    Finding finding = root.lower > 0 && result_.verdict != Verdict::kClose
                          ? finding_at(bounds_.surest_gap(), tree_, systems_)
                          : finding_at(bounds_.best_edge(kRoot), tree_, systems_);
    fill_details(tree_, finding, result_.details);
    result_.witness = std::move(finding.witness);
  }

  SystemPair& systems_;
  const TreeSettings& settings_;
  const Requirement& requirement_;
  const kernels::Workers& workers_;
  Tree tree_;
  TreeBounds bounds_;
  /// Each bound holds at all times, so the best so far does too.
  KnownBounds known_;
  Comparison result_;
};

}  // namespace

Verdict verdict_for(const KnownBounds& known, double within) {
  const double most_variation = std::sqrt(within);
  if (known.divergence.low > within || known.variation.low > most_variation)
    return Verdict::kDifferent;
  return known.divergence.high < within && known.variation.high < most_variation
             ? Verdict::kClose
             : Verdict::kUndecided;
}

Certificate certify(SystemPair& systems, const TreeSettings& settings,
                    const Requirement& requirement, const kernels::Workers& workers,
                    Script* script) {
  return Certifier(systems, settings, requirement, workers, script).run();
}

}  // namespace tracegap::closeness

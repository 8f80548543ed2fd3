#include "host/methods/histories/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/heuristic.hpp"
#include "host/methods/tree/findings.hpp"

namespace tracegap::histories {
namespace {

Heuristic quick_opening{"learner", "opening"};
Heuristic long_rounds{"learner", "long-rounds"};
Heuristic small_tree{"learner", "small-tree"};
Heuristic deep_policy{"learner", "deep-policy"};
Heuristic selective_growth{"learner", "selective-growth"};

struct Pace {
  double of_spent;   ///< A round's share of the episodes so far.
  double of_budget;  ///< Its greatest share of the budget, so that late finds are followed up.
};

constexpr Pace kShortRounds{0.25, 0.05};
/// Bets learn only between rounds, and a run stops only there.
constexpr Pace kOpeningRounds{0.125, 0.05};
/// While values are being learned, longer rounds than these cost accuracy.
constexpr Pace kLearningRounds{0.5, 0.05};
/// With nothing found, the policy is close to uniform and has little to keep up with.
constexpr Pace kSearchingRounds{2, 0.6};
constexpr u64 kOpeningEpisodes = 10'000;
/// Up to here the tree is so small that short rounds cost nothing.
constexpr u64 kEpisodesInShortRounds = 30'000;
/// A round deepens the tree by one level, so a horizon beyond this needs all the rounds it can get.
constexpr u32 kMostHorizonForLongRounds = 16;
/// A round has at least so many testers, in all and for each action, to cover the policy.
constexpr u64 kLeastTesters = 256;
constexpr u64 kLeastTestersPerAction = 16;

/// With fewer, a new node's counts could show only the grossest of differences. In the opening
/// they need not, since the bets by context pool many nodes.
constexpr double kLeastVisits = 16;
constexpr double kOpeningVisits = 4;
// These were tuned together, for accuracy against the host's time. The first two divide the root of
// the episodes, and the third the episodes. So the tree and the host's work grow only as that root.
constexpr double kRootPerLeastVisit = 32;
constexpr double kRootPerAmpleVisit = 2;
constexpr double kEpisodesPerPromise = 1e4;
/// A history whose weight is below this share of the root's value cannot move it.
constexpr double kLeastWeightShare = 5e-4;
/// The share of the budget after which the best actions are settled enough to be followed deep.
constexpr double kShareBeforeFavour = 0.6;
/// That of a node with three actions and two observations. Such trees are quick at any useful size.
constexpr double kSmallNodeBytes = 600;
/// How the bars rise for larger nodes. Ample visits rise slowly, since they are what keeps a
/// second-best action's subtree growing.
constexpr double kPromiseSizeExponent = 1.25;
constexpr double kAmpleSizeExponent = 0.6;

/// A run of this many learning episodes, or fewer, affords trees of these sizes. A longer one
/// affords more by the root of its length, so that ten times the episodes take about three times as
/// long.
constexpr double kReferenceEpisodes = 7.5e6;
constexpr double kReferenceSearchingBytes = 24e6;
constexpr double kReferenceLearningBytes = 80e6;
/// A quarter of any allowance is free from the start, however long the run is planned to be.
constexpr double kLeastProgress = 1.0 / 16;

/// Whether a verdict may be so near that every episode counts.
bool is_opening(const Schedule& now) {
  return quick_opening && now.thorough && !now.different && now.spent < kOpeningEpisodes;
}

double visits_to_search(u64 spent) {
  return std::max(kLeastVisits, std::sqrt(as_double(spent)) / kRootPerLeastVisit);
}

}  // namespace

u64 Schedule::next_round() const {
  const auto at = [&](const Pace& pace) {
    return std::max(kFirstRound, static_cast<u64>(std::min(as_double(spent) * pace.of_spent,
                                                           as_double(budget) * pace.of_budget)));
  };
  if (is_opening(*this)) return at(kOpeningRounds);
  const u64 least = at(kShortRounds);
  if (!long_rounds || thorough || tree.spec().horizon > kMostHorizonForLongRounds ||
      spent < kEpisodesInShortRounds || budget - spent < 2 * least)
    return least;
  // The last round is a short one, to confirm what the long ones found.
  return std::min(at(different ? kLearningRounds : kSearchingRounds), budget - spent - least);
}

// While no difference is known, it pays to try more sequences of actions, each less often.
u64 Schedule::cohort(u64 round) const {
  const u64 size = round / std::max(kLeastTesters, kLeastTestersPerAction * tree.spec().actions);
  return different ? size : std::min(size, static_cast<u64>(visits_to_search(spent)));
}

// While no difference is known, any history could hold one, however rare. Once one is known, only
// those count that can move the root's value.
GrowthRule Schedule::growth_rule(const Learner& learner) const {
  if (is_opening(*this)) return {kOpeningVisits};
  if (!selective_growth || !different || tree.is_scripted()) return {visits_to_search(spent)};
  const double node_bytes = as_double(tree.bytes()) / tree.node_count();
  const double size = thorough || !small_tree ? 1 : std::max(node_bytes / kSmallNodeBytes, 1.0);
  std::vector<EdgeId> favoured;
  if (deep_policy && as_double(spent) >= kShareBeforeFavour * as_double(budget))
    favoured = edges_taken(tree, [&](NodeId node) { return learner.best_edge(node); });
  std::ranges::sort(favoured);
  return {
      .least_visits = kLeastVisits,
      .least_weight = learner.root().value * kLeastWeightShare,
      .least_promise =
          std::pow(size, kPromiseSizeExponent) * as_double(spent) / kEpisodesPerPromise,
      .ample_visits = std::pow(size, kAmpleSizeExponent) * std::sqrt(spent) / kRootPerAmpleVisit,
      .favoured = std::move(favoured)};
}

u64 Schedule::affordable_bytes(u64 until) const {
  if (thorough || !small_tree) return ~u64{0};
  const double length = as_double(until) / std::min(kReferenceEpisodes, as_double(budget));
  return static_cast<u64>((different ? kReferenceLearningBytes : kReferenceSearchingBytes) *
                          std::sqrt(std::max(length, kLeastProgress)));
}

u64 Schedule::paced_bytes(u64 until) const {
  const double progress = std::clamp(as_double(until) / as_double(budget), kLeastProgress, 1.0);
  return static_cast<u64>(as_double(tree.node_limit_bytes()) * std::sqrt(progress));
}

}  // namespace tracegap::histories

#include "host/methods/histories/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/methods/tree/counted_tree.hpp"

namespace tracegap::histories {
namespace {

struct Pace {
  double of_spent;   ///< A round's share of the episodes so far.
  double of_budget;  ///< Its greatest share of the budget, so that late finds are followed up.

  [[nodiscard]] u64 round_after(u64 spent, u64 budget) const {
    const double round = std::min(as_double(spent) * of_spent, as_double(budget) * of_budget);
    return std::max(Schedule::kFirstRound, static_cast<u64>(round));
  }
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

/// Rollouts run on one host thread, so they get a small share of a round, and a fixed most for each
/// short round that it is worth.
constexpr u64 kEpisodesPerRollout = 4096;
/// No bet is made on them, so the smallest rounds do not get one each.
constexpr u64 kLeastEpisodesPerRollout = 192;
constexpr u64 kMostRolloutsPerShortRound = 16;

/// A run of this many learning episodes, or fewer, affords trees of these sizes. A longer one
/// affords more by the root of its length, so that ten times the episodes take about three times as
/// long.
constexpr double kReferenceEpisodes = 7.5e6;
constexpr double kReferenceSearchingBytes = 24e6;
constexpr double kReferenceLearningBytes = 80e6;
/// That of a node with three actions and two observations. Such trees are quick at any useful size.
constexpr double kSmallNodeBytes = 600;
/// A quarter of any allowance is free from the start, however long the run is planned to be.
constexpr double kLeastProgress = 1.0 / 16;

}  // namespace

Schedule::Schedule(u64 budget, u32 horizon, bool thorough)
    : budget_(budget),
      thorough_(thorough),
      keeps_rounds_short_(thorough || horizon > kMostHorizonForLongRounds) {}

u64 Schedule::short_round_after(u64 spent) const {
  return kShortRounds.round_after(spent, budget_);
}

double Schedule::progress(u64 until) const {
  return std::clamp(as_double(until) / as_double(budget_), kLeastProgress, 1.0);
}

u64 Schedule::round_after(u64 spent, Knowledge knowledge) const {
  const u64 least = short_round_after(spent);
  const u64 left = budget_ - spent;
  if (is_opening(spent, knowledge)) return kOpeningRounds.round_after(spent, budget_);
  if (keeps_rounds_short_ || spent < kEpisodesInShortRounds || knowledge == Knowledge::kSuspected ||
      left < 2 * least) {
    return least;
  }
  // The last round is a short one, to confirm what the long ones found.
  const Pace& pace = knowledge == Knowledge::kCertain ? kLearningRounds : kSearchingRounds;
  return std::min(pace.round_after(spent, budget_), left - least);
}

u64 Schedule::rollouts_after(u64 spent, u64 round) const {
  if (round < kLeastEpisodesPerRollout) return spent % kLeastEpisodesPerRollout < round ? 1 : 0;
  const u64 short_rounds = std::max<u64>(round / short_round_after(spent), 1);
  return std::min(1 + round / kEpisodesPerRollout, kMostRolloutsPerShortRound * short_rounds);
}

bool Schedule::is_opening(u64 spent, Knowledge knowledge) const {
  return thorough_ && knowledge != Knowledge::kCertain && spent < kOpeningEpisodes;
}

u64 Schedule::affordable_bytes(u64 until, Knowledge knowledge) const {
  if (thorough_) return std::numeric_limits<u64>::max();
  const double reference =
      knowledge == Knowledge::kCertain ? kReferenceLearningBytes : kReferenceSearchingBytes;
  const double length = std::max({as_double(until) / kReferenceEpisodes,
                                  as_double(until) / as_double(budget_), kLeastProgress});
  return static_cast<u64>(reference * std::sqrt(length));
}

double Schedule::node_price(u64 bytes_per_node) const {
  return thorough_ ? 1 : std::max(as_double(bytes_per_node) / kSmallNodeBytes, 1.0);
}

u64 Schedule::paced_bytes(u64 until, u64 limit) const {
  return static_cast<u64>(as_double(limit) * std::sqrt(progress(until)));
}

}  // namespace tracegap::histories

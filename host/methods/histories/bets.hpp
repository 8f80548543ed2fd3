// The test on the tree's counts. Every bet tilts the observations of an edge for one round, and
// pays as `stats::log_tilted_payoff` does. The families differ in where they get their tilts.
// Counts are only ever compared within an edge, so a bet is fair however unlike the edges are.
#pragma once

#include <memory>
#include <span>

#include "host/methods/histories/advice.hpp"
#include "host/methods/histories/edge_summaries.hpp"

namespace tracegap::histories {

/// What a round brought.
struct PlayedCounts {
  const Tree& tree;  ///< As it was before the round.
  const kernels::Counts& counts;
  std::span<const EdgeId> edges;  ///< Its `touched_edges`.
  /// The bets by context read only so many of them: the oldest, which are the busiest.
  std::size_t most_pooled = ~std::size_t{0};
};

class BetFamily {
 public:
  BetFamily() = default;
  BetFamily(const BetFamily&) = delete;
  BetFamily& operator=(const BetFamily&) = delete;
  virtual ~BetFamily() = default;

  /// Returns the log of the e-value of all rounds so far. Its bets must keep the contract of
  /// host/stats/e_process.hpp.
  virtual double settle(const PlayedCounts& round) = 0;
  /// The first system's chance of the branch less the second's, as a share of their mean, as far
  /// as this family would bet on it.
  [[nodiscard]] virtual double tilt(const Tree& tree, const BranchId& branch) const = 0;
};

/// Bets at each edge on the gaps that it showed in earlier rounds. The summaries say where, so they
/// must never be ahead of the rounds. Both arguments must outlive the family.
std::unique_ptr<BetFamily> bets_by_edge(const EdgeSummaries& summaries,
                                        const kernels::Workers& workers);

/// What the edges of one context have in common.
enum class SharedContext { kAction, kObservationAndAction, kStepBefore };

/// One wrong entry of a model shows after many histories, at each too faintly to bet on. These bets
/// learn which way the systems lean in each context, and bet so at all of its edges.
std::unique_ptr<BetFamily> bets_by_context(SharedContext context, const TreeSpec& spec);

/// Bets by the models' own chances, which no bet can beat. The edges must outlive the family.
std::unique_ptr<BetFamily> bets_by_models(std::span<const KnownEdge> edges);

/// The log wealth that a gross difference would have won in the round, counted only up to `enough`.
double gross_evidence_in(const PlayedCounts& round, double enough);

}  // namespace tracegap::histories

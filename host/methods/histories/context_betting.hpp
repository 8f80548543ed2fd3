// The test that pools histories which end alike.
#pragma once

#include <optional>
#include <vector>

#include "host/methods/histories/edge_summaries.hpp"
#include "host/methods/histories/stakes.hpp"

namespace tracegap::histories {

/// What the edges of one context have in common.
enum class Context { kAction, kObservationAndAction, kStepBefore };

/// One wrong entry of a model shows after many histories, at each too faintly to bet on. This
/// gambler learns which way the systems lean in each context, and bets so at all of its edges.
/// Counts are only ever compared within an edge, so the bets are fair however unlike the edges are.
class ContextBetting final : public SequentialTest {
 public:
  /// The summaries and the workers must outlive the test.
  ContextBetting(Context context, const TreeSpec& spec, const EdgeSummaries& summaries,
                 const kernels::Workers& workers);

  /// Later rounds read only this many edges, the oldest, which are the busiest.
  void read_at_most(std::size_t edges) { most_edges_ = edges; }

  double update(const RoundData& round) override;
  [[nodiscard]] std::optional<Finding> finding(const CountedTree& tree,
                                               const SystemPair& systems) const override;

  /// The largest squared z-score of an observation in the edge's context.
  [[nodiscard]] float hint(const TreeShape& tree, EdgeId edge) const {
    return pools_[pool_of(tree, edge)].hint;
  }

 private:
  /// The sums of the Cochran-Mantel-Haenszel statistic, over edges and rounds.
  struct Tally {
    float excess = 0;  ///< The first system's count, less what equal systems would give it.
    float variance = 0;
    float seen = 0;
    /// The gap between the systems' chances that is bet on, as a share of their mean.
    float tilt = 0;

    [[nodiscard]] float squared_z() const { return excess * excess / (variance + 0.25F); }
  };

  struct Pool {
    std::vector<Tally> tallies;  ///< By folded observation.
    float hint = 0;
    std::optional<float> log_odds;
    double log_e_value = 0;  ///< Of the round that is being read.
    bool touched = false;
  };

  [[nodiscard]] u32 pool_of(const TreeShape& tree, EdgeId edge) const;
  void read(const RoundData& round, EdgeId edge);
  void revise(Pool& pool);

  Context context_;
  const EdgeSummaries& summaries_;
  const kernels::Workers& workers_;
  std::size_t most_edges_ = ~std::size_t{0};
  /// The observations below these numbers had turned up by now, and before this round.
  u32 numbered_ = 0;
  u32 numbered_before_ = 0;
  std::vector<Pool> pools_;
  std::vector<u32> touched_;
  std::vector<kernels::NovelCount> fresh_;
  Stakes stakes_;
};

}  // namespace tracegap::histories

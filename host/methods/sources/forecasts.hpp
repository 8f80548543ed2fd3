// What the two systems expect at the tree's nodes, worked out when a crowd first needs it.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "host/methods/sources/arena.hpp"
#include "host/methods/tree/tree_shape.hpp"
#include "host/systems/model/alias_table.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {

/// Both systems' chances of an edge's observations, likeliest first, as `kernels::Deal` takes them.
struct EdgeForecast {
  /// The observations come just before these.
  const double* both_tails;
  u32 outcomes;

  [[nodiscard]] const double* tails(u32 system) const {
    return both_tails + std::size_t{system} * (outcomes + 1);
  }
  [[nodiscard]] const u32* observations() const {
    return reinterpret_cast<const u32*>(both_tails) - outcomes;
  }

  /// Always inlined, or GCC drops the call as having no effect.
  [[gnu::always_inline]] void prefetch() const {
    constexpr std::size_t kLine = 64;
    const auto* end = reinterpret_cast<const char*>(tails(2)) + kLine;
    for (const auto* at = reinterpret_cast<const char*>(observations()); at < end; at += kLine)
      __builtin_prefetch(at);
  }
};

using BeliefPair = std::array<BeliefView, 2>;

/// Keeps what it has worked out while memory lasts, and then works it out each time. The answers
/// are the same either way. Workers may ask at once about different nodes of one depth.
class Forecasts {
 public:
  /// The filters must outlive the forecasts.
  Forecasts(const Predictors& filters, std::size_t workers, u64 max_bytes);

  /// Takes the tree, which has only grown since the last call.
  void follow(const TreeShape& tree);

  /// Whether the memory is used up. Just after `follow`, it does not depend on the order of the
  /// work.
  [[nodiscard]] bool is_full() const { return wanted_bytes_ > max_bytes_; }

  /// Valid until the worker asks about another node.
  BeliefPair beliefs(NodeId node, std::size_t worker);

  /// Valid until the worker's next `release`.
  EdgeForecast at(EdgeId edge, std::size_t worker) {
    const EdgeForecast& kept = forecasts_[edge];
    return kept.outcomes != 0 ? kept : work_out(edge, worker);
  }
  /// An alias table of a table's belief, whose targets are states. Valid as long as a forecast.
  std::span<const kernels::Column> states(NodeId node, u32 system, std::size_t worker);

  void release(std::size_t worker);

  [[gnu::always_inline]] void prefetch(NodeId node) const {
    __builtin_prefetch(&forecasts_[tree_->edge(node, 0)]);
    __builtin_prefetch(&forecasts_[tree_->edge(node, tree_->spec().actions - 1)]);
  }

 private:
  struct Kept {
    const Weighted* beliefs;  ///< The first system's, then the second's.
    std::array<u32, 2> sizes;
    std::array<const kernels::Column*, 2> states;
  };

  /// The last belief that a worker worked out at one depth.
  struct Passed {
    NodeId node = kRoot;
    std::array<Belief, 2> beliefs;
  };

  struct Chance {
    u32 observation;
    std::array<double, 2> of;
  };

  struct alignas(64) Scratch {
    Arena lasting;
    Arena passing;
    u64 unreported_bytes = 0;
    std::vector<Passed> path;
    std::vector<NodeId> missing;
    ChancePair chances;
    std::vector<Chance> merged;
    std::vector<u32> keys;
    AliasBuilder builder;
    std::vector<WeightedOutcome> outcomes;
  };

  [[nodiscard]] std::optional<BeliefPair> known_beliefs(NodeId node, const Scratch& scratch) const;
  EdgeForecast work_out(EdgeId edge, std::size_t worker);
  bool may_keep(std::size_t bytes, Scratch& scratch);

  const Predictors& filters_;
  const TreeShape* tree_ = nullptr;
  u64 max_bytes_;
  PagedBy<NodeId, Kept> kept_;
  PagedBy<EdgeId, EdgeForecast> forecasts_;
  std::vector<Scratch> scratch_;
  alignas(64) std::atomic<u64> wanted_bytes_ = 0;
};

}  // namespace tracegap

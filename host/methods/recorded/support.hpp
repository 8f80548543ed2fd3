// The divergence under the best tester that stays where the logs have episodes.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "host/methods/recorded/encoding.hpp"
#include "host/methods/recorded/settings.hpp"
#include "host/stats/reward.hpp"

namespace tracegap::recorded {

/// The histories that both sides reach often. One half of the episodes chooses the tester, and the
/// other half measures it, so that choosing the best of many noisy actions does not inflate the
/// value.
class Support {
 public:
  static constexpr u32 kNoNode = ~u32{0};

  struct Branch {
    Token seen;
    /// By half and side: counts, or a model's chance.
    std::array<std::array<double, 2>, 2> shown;
    u32 child = kNoNode;
  };

  Support(std::optional<u32> model_side, double gamma, bool reset_step)
      : model_side_(model_side), gamma_(gamma), reset_step_(reset_step) {}

  /// The root is node 0.
  u32 add_node() { return node_count_++; }
  /// Parents come before their children.
  void add_edge(u32 node, u32 level, u32 action, std::span<const Branch> branches);
  [[nodiscard]] u64 bytes() const {
    return edges_.capacity() * sizeof(Edge) + branches_.capacity() * sizeof(Branch);
  }

  /// Fills in the estimate and the policy. The verdict must be there.
  void conclude(const TokenEncoding& terms, const RecordedSettings& settings,
                Comparison& result) const;

 private:
  enum Half : std::size_t { kChoosing, kMeasuring };

  struct Edge {
    u32 node;
    u32 level;
    u32 action;
    u32 first;
    u32 count;
  };

  /// What one half of the episodes showed at an edge. It has no outcomes if they were too few.
  struct Sample {
    std::array<double, 2> draws{};
    double discount = 1;
    std::vector<stats::StepOutcome> outcomes{};
  };

  [[nodiscard]] std::span<const Branch> branches_of(const Edge& edge) const {
    return std::span(branches_).subspan(edge.first, edge.count);
  }
  [[nodiscard]] Sample sample_at(const Edge& edge, Half half,
                                 const std::vector<stats::TesterValue>& values) const;
  /// Each node's edge, or null where the tester stops.
  [[nodiscard]] std::vector<const Edge*> choose() const;
  [[nodiscard]] Policy policy_of(const std::vector<const Edge*>& chosen,
                                 const TokenEncoding& terms) const;

  std::optional<u32> model_side_;
  double gamma_;
  bool reset_step_;
  u32 node_count_ = 1;
  std::vector<Edge> edges_;
  std::vector<Branch> branches_;
};

}  // namespace tracegap::recorded

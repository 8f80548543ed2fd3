// The pairs of beliefs that histories lead to, with bounds on the value of each.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "host/belief/bounds/affinity.hpp"
#include "host/belief/bounds/collision_bound.hpp"
#include "host/systems/model/predictor.hpp"
#include "host/systems/policy/controller.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// Histories of one length that leave equal beliefs share a node. Nodes are added only where they
/// could move the root's bounds, and those of the last step are valued but not kept. The graph does
/// not depend on the number of threads, unless their own beliefs would crowd the memory.
class BeliefGraph {
 public:
  struct Branch {
    static constexpr u32 kUnexpanded = ~u32{0};

    u32 observation;
    /// A node of the next level; or where that would be the last, its best action.
    u32 child;
    double weight;  ///< As `Scoring` gives it.
    double upper;   ///< A bound known beforehand; or in the last level, the value.
  };

  struct Edge {
    u32 action;
    u32 branches_end;
    double reward;
    double upper = 0;
  };

  struct Situation {
    /// The two beliefs, then the given policy's memory.
    std::array<Belief, 3> beliefs{};
    double odds = 1;

    Belief& operator[](std::size_t part) { return beliefs[part]; }
    const Belief& operator[](std::size_t part) const { return beliefs[part]; }
  };

  struct Node {
    Situation situation;
    std::vector<Edge> edges{};
    std::vector<Branch> branches{};
    double lower = 0;
    double upper = 2;
    u32 best = 0;      ///< The edge that gives `lower`.
    double reach = 0;  ///< During a pass, the weight of the heaviest path here.

    [[nodiscard]] std::span<const Branch> branches_of(u32 edge) const {
      const u32 begin = edge == 0 ? 0 : edges[edge - 1].branches_end;
      return std::span(branches).subspan(begin, edges[edge].branches_end - begin);
    }
  };

  struct Setting {
    u32 steps;  ///< The horizon, plus 1 for a reset step.
    double gamma;
    const Controller* controller;  ///< Null seeks the best policy.
    u64 max_bytes;
    TraceMeasure measure = TraceMeasure::kDivergence;
  };

  /// If `keep_going` cuts the preparations short, unexpanded nodes have looser bounds.
  BeliefGraph(const Predictors& systems, const Setting& setting, const kernels::Workers& workers,
              const std::function<bool()>& keep_going);

  /// Expands each history that leaves a gap of more than a threshold between the root's bounds, and
  /// then halves that threshold. Returns false if memory or `keep_going` cut it short. The bounds
  /// hold either way.
  bool refine(const std::function<bool()>& keep_going);
  /// Halving the threshold much further would underflow.
  [[nodiscard]] bool can_refine() const { return threshold_ > 1e-290 && !out_of_memory(); }

  /// Brings every node's bounds up to date, which makes `lower` the value of the `best` edges.
  void settle();

  [[nodiscard]] const Node& node(u32 depth, u32 index) const { return levels_[depth].nodes[index]; }
  [[nodiscard]] const Node& root() const { return node(0, 0); }
  /// Whether the branches at this depth lead to the last step.
  [[nodiscard]] bool precedes_last(u32 depth) const { return depth + 2 == setting_.steps; }
  [[nodiscard]] const Scoring& scoring() const { return scoring_; }
  [[nodiscard]] u32 depth() const { return static_cast<u32>(levels_.size()); }
  [[nodiscard]] u64 expanded() const { return expanded_; }
  [[nodiscard]] bool out_of_memory() const { return bytes_ > setting_.max_bytes; }

 private:
  struct Level {
    std::deque<Node> nodes;
    std::unordered_multimap<u64, u32> by_hash;
    std::vector<u32> reached;
  };

  struct Request {
    Node* parent;
    u32 action;
    u32 branch;
    double reach;
  };

  [[nodiscard]] Situation follow(const Request& request) const;
  void expand(Node& node, u32 depth) const;
  void back_up(Node& node, u32 depth) const;
  [[nodiscard]] std::pair<double, double> bounds(const Branch& branch, u32 depth) const;
  void reach(u32 depth, u32 index, double weight);
  void serve(std::span<const Request> requests, u32 depth);
  bool pass(const std::function<bool()>& keep_going);
  bool refine_level(u32 depth, const std::function<bool()>& keep_going);

  const Predictors& systems_;
  Setting setting_;
  const kernels::Workers& workers_;
  Scoring scoring_;
  double most_a_step_;
  Affinity affinity_;
  CollisionBound collisions_;
  std::deque<Level> levels_;
  double threshold_ = 1;
  u64 bytes_ = 0;
  u64 expanded_ = 1;
};

}  // namespace tracegap

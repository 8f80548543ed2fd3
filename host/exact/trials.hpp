// A search for a good tester, which gives a certain lower bound.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory_resource>

#include "host/exact/best_tests.hpp"
#include "host/exact/lookahead.hpp"
#include "host/exact/scoring.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// Trials run down from the root with exact beliefs and rewards. A pass spreads its trials over the
/// observations by their weights, and over the actions by their promise, so it reaches the horizon
/// long before it has tried every action. The tree keeps values but no beliefs.
class Trials {
 public:
  Trials(const Predictors& systems, const Scoring& scoring, u32 steps, u64 max_bytes,
         const kernels::Workers& workers);

  /// Puts the histories of a trace in the tree, as far as the horizon.
  void seed(std::span<const IndexedStep> trace, const std::function<bool()>& keep_going);

  /// Runs passes, each of twice the effort of the last, while `keep_going` allows and there is
  /// something left to try. It calls that on this thread only. A pass that is cut short is resumed.
  void run(const std::function<bool()>& keep_going);

  /// The value of the best tester so far.
  [[nodiscard]] double lower() const { return root_.lower; }
  /// What the last two whole passes added to that, as a share of it.
  [[nodiscard]] double recent_gain() const;
  [[nodiscard]] bool can_go_on() const;
  [[nodiscard]] bool out_of_memory() const { return bytes_ > max_bytes_; }
  [[nodiscard]] u64 histories() const { return histories_; }
  [[nodiscard]] BestTests best_tests() const;

 private:
  struct Edge;
  struct Node {
    Node* sibling = nullptr;
    Edge* edges = nullptr;  ///< By action. Null until a trial has gone on from here.
    double weight = 1;
    double lower = 0;
    double estimate = 0;  ///< With a guess for what has not been tried.
    u32 observation = 0;
    u32 best : 31 = 0;  ///< The action that gives `lower`.
    bool is_valued : 1 = false;
  };
  struct Edge {
    Node* child = nullptr;
    double reward = 0;
    double lower = 0;
    double found = 0;    ///< The reward and the children's estimates.
    float open = 0;      ///< The weight of the branches that have no child.
    float heaviest = 0;  ///< Of the branches' weights.
    float richest = 0;   ///< Of the children's weights times their estimates.
    float tried = 0;     ///< The most effort that it has had.
  };
  struct Situation {
    std::array<Belief, 2> beliefs;
    double odds = 1;
  };
  /// A subtree that any thread may take.
  struct Task {
    Node* node;
    Situation situation;
    u32 depth;
    double effort;
  };
  class Walker;

  void back_up(Node& node, u32 depth) const;
  [[nodiscard]] u32 choices(u32 depth) const;
  /// The value that an untried history at this depth is taken to have.
  [[nodiscard]] double guess(u32 depth) const;
  [[nodiscard]] double estimate(const Edge& edge, u32 depth) const {
    return edge.found + edge.open * guess(depth + 1);
  }

  const Predictors& systems_;
  Scoring scoring_;
  u32 steps_;
  u64 max_bytes_;
  const kernels::Workers& workers_;
  std::array<Lookahead, 2> sides_;
  Situation start_;
  Node root_;
  std::deque<std::pmr::monotonic_buffer_resource> arenas_;  ///< By worker.
  std::atomic<u64> bytes_;
  std::atomic<u64> histories_ = 0;
  std::atomic<bool> stopped_ = false;
  double effort_ = 1;
  std::atomic<double> scale_ = kLeastReward;  ///< About the root's value.
  std::vector<double> after_pass_;
};

}  // namespace tracegap

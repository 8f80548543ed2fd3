// Value aggregation for the tree MDP, and the policy that explores it.
#pragma once

#include <vector>

#include "host/estimate/replies.hpp"
#include "host/estimate/tree.hpp"

namespace tracegap::estimate {

/// Its values lean towards 0 and towards lucky actions. They steer the search, and are never
/// reported.
class Learner {
 public:
  explicit Learner(double gamma) : gamma_(gamma) {}

  /// Backs values up through the nodes whose counts have grown enough to matter, and sets their
  /// policies. `episodes` of the `budget` for learning have been spent.
  void update(Tree& tree, u64 episodes, u64 budget, const kernels::Workers& workers);

  [[nodiscard]] double root_value() const { return beliefs_.empty() ? 0 : beliefs_[kRoot].value; }
  [[nodiscard]] double root_variance() const {
    return beliefs_.empty() ? 0 : beliefs_[kRoot].variance;
  }
  /// Whether the last `update` backed the node up.
  [[nodiscard]] bool is_fresh(u32 node) const {
    return node < reviews_.size() && reviews_[node].fresh;
  }
  [[nodiscard]] u32 best_action(u32 node) const {
    return node < beliefs_.size() ? beliefs_[node].action : 0;
  }

 private:
  struct Belief {
    double value = 0;
    double variance = 0;
    u32 action = 0;
  };
  struct Review {
    u64 visits = 0;   ///< When the node was last backed up.
    double lead = 0;  ///< How far the best action was surely ahead of the others' mean.
    bool fresh = false;
  };
  struct Scratch;

  [[nodiscard]] Belief judge_action(const Tree& tree, u32 node, u32 action) const;
  void update_node(Tree& tree, u32 node, Scratch& scratch);

  double gamma_;
  /// Follows the root's value, slowly, so that one noisy round cannot move it far.
  double scale_ = 1e-3;
  /// The size of reward that is expected at an edge before its counts are seen.
  double prior_ = 0;
  double uniform_share_ = 1;
  std::vector<Belief> beliefs_;
  std::vector<Review> reviews_;
  Replies replies_;
};

}  // namespace tracegap::estimate

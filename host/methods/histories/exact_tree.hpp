// What two models say of the few histories that good testers reach.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "host/systems/model/predictor.hpp"

namespace tracegap::histories {

class ExactTree {
 public:
  /// What a policy can be good for. They part ways on rare histories: the divergence weighs one by
  /// the square of its chance, and a test by its chance.
  enum Aim : std::size_t { kDivergence, kEvidence };

  struct Outcome {
    u32 observation;
    u32 child;  ///< 0 if it has none.
    std::array<double, 2> chances;
  };
  struct Choice {
    u32 first_outcome;
    u32 outcomes;
    double reward;
    /// By aim: the value from this history on; and about what an episode that heads here adds to
    /// the log e-value, at this step and all later ones.
    std::array<double, 2> worth;
  };
  struct Node {
    u32 depth;
    std::array<double, 2> reach;
    std::array<u32, 2> best{};  ///< By aim.
  };

  /// Holds the testers' histories, but for those that a model reaches with less than `least_reach`.
  ExactTree(const Predictors& models, std::span<const std::vector<Policy::Node>> testers,
            double gamma, double least_reach);

  [[nodiscard]] double worth(Aim aim, u32 node = 0) const {
    return choice(node, nodes_[node].best[aim]).worth[aim];
  }

  /// Parents come before their children.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const Choice& choice(u32 node, u32 action) const {
    return choices_[std::size_t{node} * actions_ + action];
  }
  /// By observation.
  [[nodiscard]] std::span<const Outcome> outcomes(const Choice& choice) const {
    return std::span(outcomes_).subspan(choice.first_outcome, choice.outcomes);
  }
  /// Null if neither model can show it.
  [[nodiscard]] const Outcome* find(const Choice& choice, u32 observation) const;

 private:
  void add(const Predictors& models, std::span<const Policy::Node> tester, double least_reach);
  void expand(const Predictors& models, const Node& node, const std::array<Belief, 2>& beliefs);
  void back_up(u32 node, double gamma);

  u32 actions_;
  std::vector<Node> nodes_;
  std::vector<Choice> choices_;
  std::vector<Outcome> outcomes_;
};

}  // namespace tracegap::histories

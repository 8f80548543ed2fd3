// What two models say of a few histories, worked out from their beliefs.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "host/estimate/compass.hpp"
#include "host/sources/filter.hpp"

namespace tracegap::estimate {

/// A small tree of histories with exact rewards. It grows by trials, each a variation on a trace
/// that has proved its worth. Exact rewards have no noise, so the faintest shows the way.
class Lookahead {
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
    /// What an episode that heads here adds to the log e-value at this step, roughly.
    double evidence;
    /// By aim: the value from this history on, and the evidence of this and all later steps.
    std::array<double, 2> worth;
  };
  struct Node {
    u32 parent;
    u32 action;  ///< The one that led here.
    u32 depth;
    std::array<double, 2> reach;
    std::array<Belief, 2> beliefs;
    std::array<u32, 2> best{};  ///< By aim.
  };

  struct Limits {
    u32 steps;  ///< The horizon, plus 1 for a reset step.
    double gamma;
    double least_reach;
    u64 max_bytes;
    u64 seed;
  };

  /// The models must outlive it.
  Lookahead(const Predictors& models, const Limits& limits);

  /// From now on, some trials go by the compass.
  void take(std::optional<Compass> compass) { compass_ = std::move(compass); }
  /// Adds a trace, as far as both models can follow it.
  void add(std::span<const IndexedStep> trace);
  /// Runs trials until `work` has reached `until`. Returns false once there is no room or nothing
  /// left to try.
  bool search(u64 until);

  /// In nanoseconds, reckoned from the models alone.
  [[nodiscard]] u64 work() const { return work_; }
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

 private:
  [[nodiscard]] bool is_full() const { return bytes_ > limits_.max_bytes; }
  [[nodiscard]] u32 choices_at(u32 node) const;
  [[nodiscard]] bool may_follow(u32 node, const Outcome& outcome) const;
  [[nodiscard]] double future(Aim aim, const Outcome& outcome) const;
  [[nodiscard]] const Outcome* find(u32 node, const IndexedStep& step) const;
  void expand(Node node);
  u32 follow(u32 node, u32 action, const Outcome& outcome);
  void rank_choices(u32 node);
  void back_up(u32 node);

  u32 below(std::size_t count);
  /// An index in proportion to its weight, or `count` if all are 0.
  template <class Weight>
  u32 draw(u32 count, Weight weight);
  std::vector<IndexedStep> draw_worthy_trace(Aim aim);
  void vary(std::vector<IndexedStep>& trace);
  IndexedStep step_by_compass(u32 node);
  void run_trial(Aim aim, u64 until);

  const Predictors& models_;
  Limits limits_;
  u32 actions_;
  std::array<Filter, 2> filters_;
  std::array<Filter::Costs, 2> costs_;
  std::optional<Compass> compass_;
  std::vector<Node> nodes_;
  std::vector<Choice> choices_;
  std::vector<Outcome> outcomes_;
  ChancePair chances_;
  u64 work_ = 0;
  u64 bytes_ = 0;
  u64 draws_ = 0;
  u32 repeated_actions_ = 0;
  u32 idle_trials_ = 0;
};

}  // namespace tracegap::estimate

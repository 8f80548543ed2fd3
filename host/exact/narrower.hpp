// Narrows the bounds on a value with two searches, and gives more time to the one that gains.
#pragma once

#include <optional>

#include "host/base/stopwatch.hpp"
#include "host/exact/trials.hpp"

namespace tracegap {

class Narrower {
 public:
  /// `keep_going` is called on this thread, many times a second.
  Narrower(const Predictors& systems, const BeliefGraph::Setting& setting, double longest_turn,
           const kernels::Workers& workers, std::function<bool()> keep_going);

  /// Gives the trials a test that is known to show something.
  void seed(std::span<const IndexedStep> trace) { trials_.seed(trace, keep_going_); }
  /// Each search has a turn. Turns double in length.
  void take_turns();

  [[nodiscard]] double lower() const;
  [[nodiscard]] double upper() const;
  /// The same, widened for rounding.
  [[nodiscard]] Estimate bounds() const;
  [[nodiscard]] bool can_go_on() const { return graph_can_go_on() || trials_.can_go_on(); }
  [[nodiscard]] bool out_of_memory() const;
  /// Whether `lower` is theirs.
  [[nodiscard]] bool trials_lead() const;
  /// The histories that the trials value in a second.
  [[nodiscard]] double trial_rate() const;
  /// Those of the search that leads.
  [[nodiscard]] BestTests best_tests();

 private:
  [[nodiscard]] bool graph_can_go_on() const;
  [[nodiscard]] std::function<bool()> for_seconds(double seconds) const;

  const Predictors& systems_;
  BeliefGraph::Setting setting_;
  Scoring scoring_;
  double longest_turn_;
  const kernels::Workers& workers_;
  std::function<bool()> keep_going_;
  Trials trials_;
  std::optional<BeliefGraph> graph_;  ///< Made in its first turn.
  double threshold_ = 1;
  double turn_;
  double trial_seconds_ = 0;
};

}  // namespace tracegap

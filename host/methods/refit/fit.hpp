#pragma once

#include "host/methods/refit/change.hpp"

namespace tracegap::refit {

struct RecordedStep {
  const Episode* episode;
  u32 step;

  /// Before an episode's first step, all is 0.
  [[nodiscard]] live::TransitionView back(u32 steps) const {
    return (*episode)[step - std::min(step, steps)];
  }
};

/// Some recorded steps, and how well a changed reference predicts them.
class Fit {
 public:
  Fit(Reference& reference, std::vector<RecordedStep> steps);

  /// In usual misses.
  [[nodiscard]] Rows residuals(const Changes& changes) const {
    return residuals(changes, wired_actions(changes));
  }
  [[nodiscard]] Rows residuals(const Changes& changes, const Rows& wired) const;
  [[nodiscard]] Rows wired_actions(const Changes& changes) const;
  [[nodiscard]] double loss(const Changes& changes) const;

  /// A column for each change: how the residuals move with a unit of its number.
  [[nodiscard]] Eigen::MatrixXd slopes(const Changes& changes, const Rows& here,
                                       std::size_t first = 0) const;
  /// With their numbers fitted by Gauss-Newton steps.
  [[nodiscard]] Changes refined(Changes changes, int iterations) const;
  /// For a number that has no slope, as a threshold has none: the range in which it fits best.
  [[nodiscard]] Interval best_range(Changes changes, std::size_t which) const;

  [[nodiscard]] Reference& reference() const { return *reference_; }
  [[nodiscard]] const std::vector<RecordedStep>& steps() const { return steps_; }
  /// On the steps whose states the reference can be put in.
  [[nodiscard]] Fit predictable() const;
  /// On so many of the steps that these changes predict worst.
  [[nodiscard]] Fit worst(const Changes& changes, std::size_t count) const;

 private:
  [[nodiscard]] transitions::StepRows rows_back(u32 steps) const;

  Reference* reference_;
  std::vector<RecordedStep> steps_;
  transitions::StepRows rows_;
};

/// For each step. It grows as the log of a residual, so that predicting some fields exactly counts
/// for more than coming near in all.
Eigen::ArrayXd losses_of(const Rows& residuals);

/// The move along the slopes that leaves the least absolute residuals. With one slope, that is the
/// median of what each residual asks for.
Eigen::VectorXd robust_move(const Eigen::MatrixXd& slopes, const Rows& residuals);

}  // namespace tracegap::refit

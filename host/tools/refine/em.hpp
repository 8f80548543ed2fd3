// Expectation maximisation of the free rows.
#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "host/tools/refine/smoother.hpp"
#include "kernels/workers.hpp"

namespace tracegap::refining {

/// Thrown when the caller asks to stop.
struct Interrupted : std::exception {};

/// Tables with the counts that episodes give them.
struct Fit {
  Tables tables;
  double log_likelihood = 0;
};

/// Passes over episodes, and how much work they have been. Work stands in for time, so that a
/// limit on it leaves the answer the same everywhere.
class Estimator {
 public:
  /// It reads every `stride`th episode. `check` is called now and then, and may throw. All must
  /// outlive this.
  Estimator(const Episodes& episodes, std::size_t stride, const kernels::Workers& workers,
            const std::function<void()>& check)
      : episodes_(episodes), stride_(stride), workers_(workers), check_(check) {}

  [[nodiscard]] std::size_t size() const { return (episodes_.size() + stride_ - 1) / stride_; }
  [[nodiscard]] double work() const { return work_; }
  /// Of the latest pass.
  [[nodiscard]] double work_of_a_pass() const { return work_of_a_pass_; }

  /// The E step.
  Fit counted(Tables tables);
  /// Stops after about `passes`, or once it has converged or is plainly not going to reach `aim`.
  Fit improved(Fit fit, int passes, double aim = -HUGE_VAL);

  /// A pass for another purpose, over at most the latest `most` episodes. `end` follows each.
  template <class Visit, class End>
  void smooth(const Operators& operators, std::size_t most, Visit visit, End end) {
    Smoother smoother(operators);
    const std::size_t first = size() - std::min(most, size());
    for (std::size_t i = first; i < size(); ++i) {
      if (i % kEpisodesBetweenChecks == 0) check_();
      smoother.run(episodes_[i * stride_], visit);
      end();
    }
    work_ += kPassesInASurvey * work_of_a_pass_ * static_cast<double>(size() - first) /
             static_cast<double>(size());
  }

 private:
  static constexpr std::size_t kEpisodesBetweenChecks = 16;
  static constexpr double kPassesInASurvey = 4;

  const Episodes& episodes_;
  std::size_t stride_;
  const kernels::Workers& workers_;
  const std::function<void()>& check_;
  double work_ = 0;
  double work_of_a_pass_ = 0;
};

}  // namespace tracegap::refining

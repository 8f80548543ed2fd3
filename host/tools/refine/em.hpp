// Expectation maximisation of the free rows.
#pragma once

#include <exception>
#include <functional>
#include <utility>

#include "host/tools/refine/smoother.hpp"
#include "kernels/workers.hpp"

namespace tracegap::refining {

/// Thrown when the caller asks to stop.
struct Interrupted : std::exception {};

/// Tables with the counts that the episodes give them.
struct Fitted {
  Tables tables;
  double log_likelihood = 0;
};

/// Passes over the episodes.
class BaumWelch {
 public:
  /// The episodes must outlive this. Each pass throws `Interrupted` once `keep_going` is false.
  BaumWelch(const EpisodeTraces& episodes, unsigned threads, std::function<bool()> keep_going)
      : episodes_(episodes), workers_(threads), keep_going_(std::move(keep_going)) {}

  [[nodiscard]] std::size_t episodes() const { return std::min(episodes_.size(), most_episodes_); }
  /// From now on, passes read only the first `most` episodes.
  void read_only(std::size_t most = ~std::size_t{0}) { most_episodes_ = most; }
  /// Work stands in for time, so that a limit on it leaves the answer the same everywhere.
  [[nodiscard]] double work() const { return work_; }
  [[nodiscard]] double work_of_latest_pass() const { return work_of_a_pass_; }

  /// The E step.
  Fitted counted(Tables tables);
  /// Stops after `passes`, or once it has converged or will plainly not reach the log-likelihood
  /// `aim`.
  Fitted fitted(Tables tables, int passes, double aim = -HUGE_VAL);

  /// A pass for another purpose, over at most the latest `most` episodes.
  void survey(const Operators& operators, const std::function<void(const Posterior&)>& visit,
              std::size_t most = ~std::size_t{0});

 private:
  void check(std::size_t episode) const;

  const EpisodeTraces& episodes_;
  kernels::Workers workers_;
  std::function<bool()> keep_going_;
  std::size_t most_episodes_ = ~std::size_t{0};
  double work_ = 0;
  double work_of_a_pass_ = 0;
};

}  // namespace tracegap::refining

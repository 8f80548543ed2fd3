// Whether a log and a simulator have one time limit. No other test sees a truncation, since a log
// may stop anywhere.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/methods/recorded/encoding.hpp"
#include "host/stats/ledger.hpp"

namespace tracegap::recorded {

/// Where some episodes were truncated, and how far each is known to have gone on.
class Truncations {
 public:
  Truncations() = default;
  Truncations(const EpisodeStore& log, const TokenEncoding& encoding);

  /// An episode of the simulator's, by its last step.
  void add(u32 step, Ending ending, const TokenEncoding& encoding);

  /// The step at which they gather, if no episode gets past it.
  [[nodiscard]] std::optional<u32> limit() const;
  [[nodiscard]] bool is_empty() const { return truncated_.empty(); }
  [[nodiscard]] u64 at(u32 step) const;
  [[nodiscard]] u64 past(u32 step) const;

 private:
  std::map<u32, u64> truncated_;
  /// By the last step that did not end them.
  std::map<u32, u64> gone_on_;
};

class TimeLimitTest {
 public:
  /// Of the run's alpha.
  static constexpr double kShare = 0.05;

  /// `played` is the simulator's own episodes, as they come. It must outlive this.
  TimeLimitTest(const EpisodeStore& log, u32 log_side, const TokenEncoding& encoding,
                const Truncations& played, std::optional<u32> horizon, double alpha);

  /// The logged episodes that a restored simulator should follow, the most telling first.
  [[nodiscard]] std::vector<u32> episodes_to_follow() const;
  /// Returns whether another is wanted.
  bool add_followed(u32 step, Ending ending);

  /// Makes the result `kDifferent` if the simulator's limit is plainly not the log's.
  void add_answer(Comparison& result) const;
  /// Why the run cannot pass. Empty if it can.
  [[nodiscard]] std::string doubt() const;

 private:
  /// The simulator's limit, if the log goes on past it.
  [[nodiscard]] std::optional<u32> overrun(const Truncations& simulator) const;
  /// The log's limit, if the simulator goes on past it.
  [[nodiscard]] std::optional<u32> early_stop() const;
  [[nodiscard]] double p_value(const Truncations& simulator) const;
  [[nodiscard]] const Truncations& simulator() const { return followed_ ? *followed_ : played_; }

  const EpisodeStore& log_;
  u32 log_side_;
  const TokenEncoding& encoding_;
  Truncations logged_;
  const Truncations& played_;
  std::optional<Truncations> followed_;
  u32 horizon_;
  stats::Ledger alpha_;
};

}  // namespace tracegap::recorded

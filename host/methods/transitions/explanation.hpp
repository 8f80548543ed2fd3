#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/methods/transitions/panel.hpp"
#include "host/methods/transitions/rule_check.hpp"
#include "host/methods/transitions/sample.hpp"
#include "host/systems/live/recorder.hpp"

namespace tracegap::transitions {

/// A few rival rules for why the bets are won, and how each fares on the pairs that come after.
/// It speaks for the best that is confirmed, or else for the best.
class Explanation {
 public:
  /// `attempt` counts from 1. Each one raises the bar, as it is one more chance to pass by luck.
  Explanation(Panel& panel, u32 attempt, u64 seed, const kernels::Workers& workers);

  /// Nothing else may be called if so.
  [[nodiscard]] bool is_empty() const { return rivals_.empty(); }
  [[nodiscard]] std::vector<std::shared_ptr<const Tester>> testers() const;

  void read(const Described& pairs);
  /// From now on any rule that is confirmed will do.
  void stop_waiting() { is_waiting_ = false; }

  [[nodiscard]] u64 fresh_pairs() const { return rivals_[0].check.pairs(); }
  [[nodiscard]] bool is_confirmed() const { return confirms(chosen()); }
  /// Whether it is confirmed, or is a good guess that has not yet had its chance.
  [[nodiscard]] bool is_credible() const;
  /// Whether it is confirmed, and no better rule is still worth waiting for.
  [[nodiscard]] bool is_final() const;
  /// Whether the difference is no more than the tolerance. Only the first attempt is believed
  /// before it is confirmed, so that wrong guesses cannot hold a verdict back for long.
  [[nodiscard]] bool is_tolerated() const {
    return chosen().is_tolerated && (attempt_ == 1 || is_confirmed());
  }
  [[nodiscard]] std::vector<u32> tolerated_fields() const;

  [[nodiscard]] TransitionFinding finding(const live::Recorder& recorder) const;
  [[nodiscard]] std::optional<Witness> witness(const live::Recorder& recorder,
                                               Matching matching) const;

 private:
  struct Rival {
    RuleCheck check;
    bool is_tolerated;
    double worth;
  };

  [[nodiscard]] double p_value(const Rival& rival) const;
  [[nodiscard]] bool confirms(const Rival& rival) const;
  [[nodiscard]] const Rival& chosen() const;

  u32 attempt_;
  u64 seed_;
  Sample sample_;
  std::vector<Rival> rivals_;
  bool is_waiting_ = true;
};

}  // namespace tracegap::transitions

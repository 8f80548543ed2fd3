#pragma once

#include <string>
#include <utility>

#include "tracegap/simulator.hpp"

namespace tracegap::stats {

/// Makes a result `kUndecided`. Its witness and its finding stay, to show what was in doubt.
inline void withdraw_verdict(Comparison& result, std::string reason) {
  result.verdict = Verdict::kUndecided;
  result.shortfall = std::move(reason);
  result.found_after.reset();
  if (result.estimate) result.estimate->low = 0;
}

/// A system that fails has not passed, however far it got.
[[noreturn]] inline void throw_failure(const std::string& message, Comparison so_far) {
  if (so_far.verdict != Verdict::kDifferent)
    withdraw_verdict(so_far, "The run ended with an error.");
  throw SimulatorError(message, std::move(so_far));
}

}  // namespace tracegap::stats

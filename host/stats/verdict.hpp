#pragma once

#include <string>
#include <utility>

#include "tracegap/compare.hpp"

namespace tracegap::stats {

/// Makes a result `kUndecided`. Its witness and its finding stay, to show what was in doubt.
inline void withdraw_verdict(Comparison& result, std::string reason) {
  result.verdict = Verdict::kUndecided;
  result.shortfall = std::move(reason);
  result.found_after.reset();
  if (result.estimate) result.estimate->low = 0;
}

}  // namespace tracegap::stats

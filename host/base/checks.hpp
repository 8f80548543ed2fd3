// Checks on input. Each throws `Error`.
#pragma once

#include <string>

#include "host/base/options.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

void require(bool holds, const std::string& message);

void check_reward_options(bool observe_rewards, bool ignore_rewards);

/// Their ranges, and the rules that join several.
void check_options(const CompareOptions& options);

}  // namespace tracegap

// The checks on options that several commands share. Each throws an `Error` that names the option.
#pragma once

#include <cstdint>
#include <string>

#include "tracegap/compare.hpp"

namespace tracegap {

void require(bool holds, const std::string& message);
void check_horizon(std::uint32_t horizon, double gamma);
void check_tolerance(double tolerance);
void check_memory(std::uint64_t bytes);
void check_options(const CompareOptions& options);

}  // namespace tracegap

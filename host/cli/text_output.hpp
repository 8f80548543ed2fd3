// Results for people.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace tracegap::cli {

/// 1234567 as "1,234,567".
std::string grouped(std::uint64_t number);

std::string as_text(const Comparison& result, const Model& first, const Model& second,
                    const CompareOptions& options);
std::string as_text(const Model& model);
std::string as_text(const std::vector<BackendCheck>& checks);

}  // namespace tracegap::cli

#pragma once

#include <filesystem>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap::formats {

/// The trace in the JSON of a result, or of just its witness. Throws `InputError`.
std::vector<Step> read_witness(const std::filesystem::path& path);

}  // namespace tracegap::formats

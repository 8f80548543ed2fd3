#pragma once

#include <string_view>

#include "kernels/portability.hpp"

namespace tracegap::formats {

/// `ModelData::lost_digits` of a text in any format.
u64 lost_digits(std::string_view text);

}  // namespace tracegap::formats

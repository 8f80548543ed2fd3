// Storm's explicit format.
#pragma once

#include <string>
#include <string_view>

#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

bool looks_like_drn(std::string_view text);

/// Throws `InputError`.
ModelData read_drn(std::string_view text, const std::string& name, const ReadOptions& options);

}  // namespace tracegap::formats

#pragma once

#include <string>
#include <string_view>

namespace tracegap::formats {

bool is_tar(std::string_view bytes);

/// The one file in the archive. Throws `InputError` if there are more, or none.
std::string_view untar(std::string_view bytes, const std::string& name);

}  // namespace tracegap::formats

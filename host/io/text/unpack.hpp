#pragma once

#include "host/core/files.hpp"
#include "host/core/location.hpp"

namespace tracegap::formats {

inline constexpr std::string_view kDamagedGzip =
    "this gzip file is damaged or cut off. Fetch or compress it again.";

/// What a gzip file holds, or the one file in a tar archive, or both. Anything else stays as it is.
FileBytes unpacked(FileBytes file, const Location& where);

}  // namespace tracegap::formats

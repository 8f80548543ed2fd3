#pragma once

#include <string>
#include <string_view>

namespace tracegap::formats {

inline bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b");
}

/// Throws `InputError`.
std::string gunzip(std::string_view bytes, const std::string& name);

}  // namespace tracegap::formats

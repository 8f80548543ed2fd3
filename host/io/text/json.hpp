#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace tracegap::formats {

using Json = nlohmann::ordered_json;

/// One line. Names come from users' files, so bytes that are not UTF-8 are replaced, not refused.
inline std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tracegap::formats

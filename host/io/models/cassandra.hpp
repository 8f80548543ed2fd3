// What the reader and the writer of Cassandra's POMDP format share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tracegap/model.hpp"

namespace tracegap::formats {

/// Written for a model without rewards, since pomdp-solve fails on a file with no R line.
inline constexpr std::string_view kLineForNoRewards =
    "R: * : * : * : * 0.0 # tracegap: the model states no rewards";

/// The format allows few names. A comment that begins with this keeps the real ones, so that a
/// converted model still matches its original.
inline constexpr std::string_view kNamesComment = R"(# {"format": "tracegap-names")";

/// Only in forms that pomdp-solve accepts. What had to change for that is added to `notes`.
std::string write_cassandra(const Model& given, std::vector<std::string>& notes);

}  // namespace tracegap::formats

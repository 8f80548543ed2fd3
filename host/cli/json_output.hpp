// Results for programs. Fields may be added, but never renamed or removed.
#pragma once

#include <string>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace tracegap::cli {

std::string as_json(const Comparison& result, const CompareOptions& options);
std::string as_json(const Model& model);
std::string as_json(const std::vector<BackendCheck>& checks);

}  // namespace tracegap::cli

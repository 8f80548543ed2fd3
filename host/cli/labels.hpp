// The words that text and JSON share.
#pragma once

#include <algorithm>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace tracegap::cli {

inline const char* label(Device device) {
  return device == Device::kCuda ? "cuda" : "cpu";
}

inline const char* label(BackendCheck::Status status) {
  if (status == BackendCheck::Status::kSkipped) return "skipped";
  return status == BackendCheck::Status::kPassed ? "passed" : "failed";
}

inline bool none_failed(const std::vector<BackendCheck>& checks) {
  return std::ranges::count(checks, BackendCheck::Status::kFailed, &BackendCheck::status) == 0;
}

}  // namespace tracegap::cli

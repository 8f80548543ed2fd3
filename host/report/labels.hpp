// The words that text and JSON share.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace tracegap::report {

/// A system in a ranking.
template <class Result>
struct Candidate {
  std::string name;
  Result result;
};

inline std::optional<double> divergence_of(const Comparison& result) {
  return result.estimate ? std::optional(result.estimate->divergence) : std::nullopt;
}

inline std::optional<double> divergence_of(const Bounds& result) {
  return result.divergence;
}

inline const char* label(Verdict verdict) {
  return std::array{"undetected", "different", "equivalent"}[static_cast<std::size_t>(verdict)];
}

inline const char* label(Bounds::Stop stop) {
  return std::array{"tolerance", "time-limit", "max-memory",
                    "interrupted"}[static_cast<std::size_t>(stop)];
}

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

}  // namespace tracegap::report

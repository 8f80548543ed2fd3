// The words that text and JSON share.
#pragma once

#include <array>

#include "tracegap/output.hpp"

namespace tracegap::report {

inline const char* label(Verdict verdict) {
  return std::array{"undetected", "different", "equivalent", "close",
                    "undecided"}[static_cast<std::size_t>(verdict)];
}

inline const char* verdict_of(const BatchRow& row) {
  return row.verdict ? label(*row.verdict) : "error";
}

inline const char* label(Stop stop) {
  return std::array{
      "tolerance", "time-limit", "max-memory", "interrupted", "episodes",
      "steps",     "verdict",    "end-of-log", "histories"}[static_cast<std::size_t>(stop)];
}

inline const char* label(TraceMeasure measure) {
  return std::array{"divergence", "tv", "kl"}[static_cast<std::size_t>(measure)];
}

inline const char* label(DiffMethod method) {
  return std::array{"proof", "belief-search", "trials", "episodes",
                    "transitions"}[static_cast<std::size_t>(method)];
}

inline const char* label(ChangedEntry::Table table) {
  return std::array{"start", "transition", "observation"}[static_cast<std::size_t>(table)];
}

inline const char* label(Device device) {
  return device == Device::kCuda ? "cuda" : "cpu";
}

inline const char* label(BackendCheck::Status status) {
  if (status == BackendCheck::Status::kSkipped) return "skipped";
  return status == BackendCheck::Status::kPassed ? "passed" : "failed";
}

}  // namespace tracegap::report

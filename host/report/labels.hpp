// The words that text and JSON share.
#pragma once

#include <algorithm>
#include <array>

#include "tracegap/output.hpp"

namespace tracegap::report {

inline const char* label(Verdict verdict) {
  return std::array{"undetected", "different", "equivalent", "close",
                    "undecided"}[static_cast<std::size_t>(verdict)];
}

/// The rows with no verdict are those that failed.
inline std::size_t rows_with(const BatchResult& result, std::optional<Verdict> verdict) {
  return static_cast<std::size_t>(std::ranges::count(result.rows, verdict, &BatchRow::verdict));
}

/// Whether the verdict's difference is one that the estimate of the divergence did not see. Half of
/// the episodes measure that, within the horizon, while the verdict has all steps of them all.
inline bool is_unmeasured(const Comparison& result) {
  return result.verdict == Verdict::kDifferent && !result.paper && result.estimate &&
         result.estimate->divergence <= 0;
}

inline const char* label(Stop stop) {
  return std::array{
      "tolerance", "time-limit", "max-memory", "interrupted", "episodes",
      "steps",     "verdict",    "end-of-log", "histories"}[static_cast<std::size_t>(stop)];
}

inline const char* label(Refinement::Stop stop) {
  return std::array{"no-difference", "episodes", "max-memory",
                    "interrupted",   "failed",   "time-limit"}[static_cast<std::size_t>(stop)];
}

inline const char* label(Machine::End end) {
  return std::array{"closed", "depth", "size"}[static_cast<std::size_t>(end)];
}

inline const char* label(TraceMeasure measure) {
  return std::array{"divergence", "tv", "kl"}[static_cast<std::size_t>(measure)];
}

/// As a heading.
inline const char* measure_name(TraceMeasure measure) {
  return std::array{"Divergence", "TV", "KL"}[static_cast<std::size_t>(measure)];
}

inline const char* label(Sampler sampler) {
  return sampler == Sampler::kCrowds ? "crowds" : "episodes";
}

inline const char* label(DiffMethod method) {
  return std::array{"proof",       "belief-search", "trials", "episodes",
                    "transitions", "same-seed",     "tokens"}[static_cast<std::size_t>(method)];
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

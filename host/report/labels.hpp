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

inline const char* verdict_of(const BatchRow& row) {
  return row.verdict ? label(*row.verdict) : "error";
}

/// The rows with no verdict are those that failed.
inline std::size_t rows_with(const BatchResult& result, std::optional<Verdict> verdict) {
  return static_cast<std::size_t>(std::ranges::count(result.rows, verdict, &BatchRow::verdict));
}

inline const char* label(Stop stop) {
  return std::array{
      "tolerance", "time-limit", "max-memory", "interrupted", "episodes",
      "steps",     "verdict",    "end-of-log", "histories"}[static_cast<std::size_t>(stop)];
}

inline const char* label(TraceMeasure measure) {
  return std::array{"divergence", "tv", "kl"}[static_cast<std::size_t>(measure)];
}

/// As a heading.
inline const char* measure_name(TraceMeasure measure) {
  return std::array{"Divergence", "TV", "KL"}[static_cast<std::size_t>(measure)];
}

inline TraceMeasure measure_labelled(std::string_view text) {
  using enum TraceMeasure;
  return text == "tv" ? kTotalVariation : text == "kl" ? kKullbackLeibler : kDivergence;
}

inline const char* label(Sampler sampler) {
  return sampler == Sampler::kCrowds ? "crowds" : "episodes";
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

#pragma once

#include <string>
#include <vector>

namespace tracegap {

struct BackendCheck {
  enum class Status { kPassed, kFailed, kSkipped };

  std::string backend;
  Status status;
  std::string detail;
};

/// Checks that every back end on this machine gives the same counts as the plain episode.
std::vector<BackendCheck> selftest();

bool none_failed(const std::vector<BackendCheck>& checks);

}  // namespace tracegap

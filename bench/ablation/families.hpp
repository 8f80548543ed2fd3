#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tracegap::ablation {

/// Problems of one shape, each made afresh from a seed.
struct Family {
  /// That of the heuristics which it judges.
  std::string part;
  std::string name;
  /// Makes the seed's problem and solves it. The cost is positive, and less is better: the steps to
  /// a verdict, say, or the divergence that is left. It is counted, never timed.
  std::function<double(std::uint64_t seed)> cost;
};

inline std::vector<Family>& families() {
  static std::vector<Family> all;
  return all;
}

/// Declare one at namespace scope.
struct Enrolled {
  Enrolled(std::initializer_list<Family> more) { families().insert(families().end(), more); }
};

}  // namespace tracegap::ablation

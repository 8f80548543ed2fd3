#pragma once

#include <string_view>
#include <vector>

namespace tracegap {

/// A mechanism that no guarantee rests on, and that is there only to find more or sooner. Declare
/// one at namespace scope, and ask it before using the mechanism. It is always on, except while
/// bench/ablation measures whether it earns its place.
struct Heuristic {
  /// The part is one that the benchmark has families of problems for.
  Heuristic(std::string_view its_part, std::string_view its_name) noexcept
      : part(its_part), name(its_name) {
    all().push_back(this);
  }

  static std::vector<Heuristic*>& all() {
    static std::vector<Heuristic*> declared;
    return declared;
  }

  explicit operator bool() const { return is_on; }

  std::string_view part;
  std::string_view name;
  bool is_on = true;
};

}  // namespace tracegap

#pragma once

#include <functional>

#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// What a method on the tree of histories is told. Each means what the option of its name does.
struct TreeSettings {
  u32 horizon;
  double gamma;
  u64 episodes;
  double alpha;
  u64 seed;
  bool early_stop;
  u64 max_memory;
  std::function<bool(const Progress&)> on_progress;
};

}  // namespace tracegap

// Logs and samplers of simulated worlds, recorded without the engine.
#pragma once

#include <cstdint>

#include "tests/support/models.hpp"
#include "tests/support/worlds.hpp"

namespace tracegap::test {

struct Recording {
  enum class Policy { kNone, kUniform, kReacting, kHeavyTailed };

  int episodes = 300;
  int length = 3;
  Policy policy = Policy::kNone;
  /// The chance after each step that the record stops there.
  double stopping = 0;
  bool has_rewards = false;
  /// By what the episodes show.
  bool is_sorted = false;
  /// Whether every symbol and action has another name.
  bool is_renamed = false;
  bool is_complete = false;
};

Log record(const Physics& physics, const Recording& how, std::uint64_t seed);
AnySystem sampler_of(const Physics& physics, const Recording& how);

/// A whole number below `count`, whose chance falls as one over itself.
double heavy_tailed(const World& world, double count);

Physics physics_of(const DenseModel& model);

}  // namespace tracegap::test

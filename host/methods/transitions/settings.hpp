#pragma once

#include "host/systems/live/settings.hpp"

namespace tracegap::transitions {

/// What the test of transitions is told.
struct CriticSettings : live::StepSettings {
  double alpha;
  bool early_stop;
  bool independent;
  /// The most steps of an episode. With none, it runs to its own end.
  std::optional<u32> episode_limit;
};

}  // namespace tracegap::transitions

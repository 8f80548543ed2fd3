#pragma once

#include <string>
#include <vector>

#include "host/model/dynamics.hpp"
#include "tracegap/model.hpp"

namespace tracegap {

/// The index of a reward row's last entry, which holds for every observation that has none.
inline constexpr u32 kAnyObservation = ~u32{0};

struct ModelData {
  std::string name;
  Symbols states;
  Symbols actions;
  Symbols observations;
  Dynamics dynamics;
  Rows<Weighted> rewards;  ///< Each row gives the reward by observation.
  std::vector<std::string> notes;

  [[nodiscard]] double reward(const Transition& transition, u32 observation) const;
};

}  // namespace tracegap

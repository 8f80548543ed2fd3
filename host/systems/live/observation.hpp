#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// A time step in terms that both systems share. The tree branches on these.
struct Observation {
  std::string symbol;
  /// A 0 or 1 for each action, or empty.
  std::vector<std::uint8_t> mask{};
  Ending ending = Ending::kNone;
  /// Where rewards are observed.
  std::optional<double> reward{};
};

/// A total order, in which a reward that is NaN equals another.
bool operator<(const Observation& first, const Observation& second);
bool operator==(const Observation& first, const Observation& second);

/// To this many significant decimal digits. There is one zero, and one NaN.
double rounded_reward(double reward, unsigned digits);

}  // namespace tracegap::live

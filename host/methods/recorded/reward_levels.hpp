#pragma once

#include <optional>
#include <vector>

#include "host/systems/live/field_reader.hpp"

namespace tracegap::recorded {

/// Makes symbols of rewards. Those within the tolerance of each other are one. Where there are very
/// many, each that is common stays apart, and the rest fall into bands by their quantiles.
class RewardLevels {
 public:
  struct Level {
    double low;
    double high = 0;
    double count = 0;
  };

  /// `sample` holds rewards of both sides, pooled. `others` came too, or can. With `is_exact`
  /// there are no bands.
  RewardLevels(std::vector<double> sample, const std::vector<double>& others, bool is_exact,
               live::Tolerance tolerance);

  /// The lowest reward of the nearest level. One that is not finite is a level of its own.
  [[nodiscard]] double level_of(double reward) const;
  /// Empty unless its level is a band.
  [[nodiscard]] std::optional<Level> band_of(double reward) const;

 private:
  [[nodiscard]] bool are_alike(double low, double high) const;

  live::Tolerance tolerance_;
  std::vector<Level> levels_;
};

}  // namespace tracegap::recorded

#pragma once

#include <string>
#include <vector>

#include "host/systems/logs/series.hpp"
#include "tracegap/log.hpp"

namespace tracegap {

/// Rows, an episode after another. An episode's first row is its reset, if the log shows those.
struct LogData {
  [[nodiscard]] u32 episodes() const { return static_cast<u32>(starts.size() - 1); }
  [[nodiscard]] double reward(u64 row) const;

  std::string name;
  std::vector<std::string> notes;
  logs::Series actions;
  logs::Series observations;
  logs::Series rewards;
  /// The value of each of `rewards.names`.
  std::vector<double> reward_values;
  /// The first row of each episode, and then the end.
  std::vector<u32> starts{0};
  logs::Dictionary ids;
  std::vector<bool> terminated;
  bool has_endings = false;
  /// Whether it was declared that every episode ran to its end.
  bool is_complete = false;
  bool observed_at_reset = false;
};

namespace logs {

/// A log of these episodes, in this order.
Log part_of(const Log& log, std::span<const u32> episodes);

}  // namespace logs
}  // namespace tracegap

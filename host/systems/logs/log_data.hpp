#pragma once

#include <string>
#include <utility>
#include <vector>

#include "host/systems/logs/dictionary.hpp"
#include "host/systems/logs/packed_column.hpp"
#include "host/systems/logs/spelling.hpp"
#include "tracegap/log.hpp"

namespace tracegap {
namespace logs {

/// The actions, observations or rewards of a log. Each row has a symbol, or real numbers.
struct LogSeries {
  [[nodiscard]] bool is_real() const { return !numbers.empty(); }
  [[nodiscard]] bool is_absent() const { return !is_real() && names.size() == 0; }
  [[nodiscard]] u32 symbol(u64 row) const { return codes.index_at(row) - 1; }
  [[nodiscard]] bool is_blank(u64 row) const { return codes[row] == 0; }
  [[nodiscard]] std::string text_at(u64 row) const;
  [[nodiscard]] u64 bytes() const;
  void select(const PackedColumn& rows);

  Symbols names;
  /// One more than the symbol, or 1 for numbers; 0 is an empty cell.
  PackedColumn codes;
  std::vector<PackedColumn> numbers;
};

/// A log of these episodes, in this order.
Log part_of(const Log& log, std::span<const u32> episodes);

}  // namespace logs

/// Rows, an episode after another. An episode's first row is its reset, if the log shows those.
struct LogData {
  [[nodiscard]] u32 episodes() const { return static_cast<u32>(starts.size() - 1); }
  [[nodiscard]] double reward(u64 row) const;
  /// The steps of its shortest episode, and of its longest.
  [[nodiscard]] std::pair<u32, u32> lengths() const;

  std::string name;
  std::vector<std::string> notes;
  /// Those that were read, as the option would name them.
  std::vector<std::string> columns;
  logs::LogSeries actions;
  logs::LogSeries observations;
  logs::LogSeries rewards;
  /// The value of each of `rewards.names`.
  std::vector<double> reward_values;
  /// The first row of each episode, and then the end.
  std::vector<u32> starts{0};
  logs::Dictionary ids;
  std::vector<bool> terminated;
  /// Terminated, or truncated.
  std::vector<bool> ended;
  /// The step at which a flag that may mark a time limit is first set, or 0. Empty without one.
  std::vector<u32> truncated_at;
  bool has_endings = false;
  /// Whether `terminated` came from a flag that is also set at a time limit.
  bool merges_endings = false;
  /// Whether it was declared that every episode ran to its end.
  bool is_complete = false;
  bool observed_at_reset = false;
  bool shows_last_observations = true;
  /// Whether it is a file of text, which a slip of the hand may have changed.
  bool is_typed = false;
  /// Whether an event's transition, such as "start", is part of its name, and whether any shows.
  enum class Lifecycle { kUnread, kAllComplete, kVaried } lifecycle = Lifecycle::kUnread;
  /// If it is a log of completions. Its rows are then their tokens, or their words.
  std::vector<Completion> completions{};
};

}  // namespace tracegap

#pragma once

#include <set>
#include <string>
#include <vector>

#include "host/io/logs/columns.hpp"
#include "host/io/text/csv.hpp"

namespace tracegap::logs {

/// The columns that have no role. Their names and first cells show whether one could have.
class SpareColumns {
 public:
  /// Whether it would look at another row.
  [[nodiscard]] bool is_sampling() const { return rows_ < kMostRows && cells_ < kMostCells; }
  void see(u32 episode, formats::Cells cells, const std::vector<bool>& is_used);
  void note_times(u32 column) { times_.insert(column); }

  /// Throws `InputError` if one could, with the `columns` that would settle it.
  void check(std::span<const std::string> header, const Roles& roles, const ColumnNames& names,
             bool is_event_log, const Location& where) const;

 private:
  /// It follows the first episodes far, since the rows of each may lie anywhere.
  static constexpr u32 kEpisodes = 256;
  static constexpr u64 kMostRows = 200'000;
  static constexpr u64 kMostCells = 200'000;

  /// By column: the cells that are not empty, each with its episode.
  std::vector<std::vector<std::pair<u32, std::string>>> samples_;
  std::set<u32> times_;
  u64 rows_ = 0;
  u64 cells_ = 0;
};

}  // namespace tracegap::logs

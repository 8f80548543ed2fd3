#pragma once

#include <csv.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/core/location.hpp"

namespace tracegap::formats {

/// A row's cells. The views last for one call.
using Cells = std::span<const std::string_view>;

/// The rows that have a cell, without the empty ones at their ends. It has cache lines of its own,
/// so that one thread may read it while another splits.
class alignas(64) CsvRows {
 public:
  /// `take` is given each row's cells and its first line.
  template <class Take>
  void for_each(Take take) const {
    std::vector<std::string_view> cells;
    const u32* bound = bounds_.data();
    for (const auto& [width, line] : rows_) {
      cells.resize(width);
      for (std::string_view& cell : cells) {
        cell = {text_.data() + bound[0], bound[1] - bound[0]};
        ++bound;
      }
      take(Cells(cells), line);
    }
  }

  /// If not, no cell spans lines.
  bool has_line_in_quotes = false;

 private:
  friend class CsvSplitter;

  struct Extent {
    std::size_t width;
    u64 line;
  };

  /// The cells end to end, and then room for more.
  std::string text_;
  std::vector<u32> bounds_{0};
  std::vector<Extent> rows_;
};

/// Splits text into rows as it comes, with libcsv.
class CsvSplitter {
 public:
  CsvSplitter(std::string_view name, char separator);
  CsvSplitter(const CsvSplitter&) = delete;
  CsvSplitter& operator=(const CsvSplitter&) = delete;
  ~CsvSplitter();

  /// By default, spaces round a cell are dropped unless they are in quotes.
  void keep_spaces() { keeps_spaces_ = true; }

  /// These throw `InputError`. The rows must be handed over between pieces of a large text.
  void feed(std::string_view text);
  void finish();
  /// Replaces the rows with those that have ended since the last call.
  void hand_over(CsvRows& rows);

  /// Whether the lines that were fed end inside a row, as they do inside quotes.
  [[nodiscard]] bool is_in_a_row(u64 lines_fed) const { return row_.line <= lines_fed; }

 private:
  static constexpr std::string_view kOpenQuote =
      "a quote in this row is never closed. Close it, or remove it.";

  static void end_cell(void* text, std::size_t size, void* self);
  static void end_row(int terminator, void* self);

  CsvRows held_;
  /// Among the bounds, where the row that has not ended begins.
  std::size_t open_row_ = 0;
  Location row_;
  csv_parser parser_{};
  u64 lines_in_quotes_ = 0;
  bool after_return_ = false;
  bool keeps_spaces_ = false;
};

/// The cells of one line. A quote that is left open gives none.
std::vector<std::string> cells_of(std::string_view line, char separator);

}  // namespace tracegap::formats

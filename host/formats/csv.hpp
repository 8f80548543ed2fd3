#pragma once

#include <csv.h>

#include <exception>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::formats {

/// A row's cells. The views last for one call.
using Cells = std::span<const std::string_view>;

/// Splits text into rows as it comes, with libcsv.
class CsvSplitter {
 public:
  /// It is given each row that has a cell, without the empty ones at its end, and its first line.
  using TakeRow = std::function<void(Cells cells, u64 line)>;

  CsvSplitter(std::string name, char separator, TakeRow take);
  CsvSplitter(const CsvSplitter&) = delete;
  CsvSplitter& operator=(const CsvSplitter&) = delete;
  ~CsvSplitter();

  /// Throws `InputError`, or what `take` does.
  void feed(std::string_view text);
  void finish();

  /// Whether the lines that were fed end inside a row, as they do inside quotes.
  [[nodiscard]] bool is_in_a_row(u64 lines_fed) const { return line_ <= lines_fed; }

 private:
  static void end_cell(void* text, std::size_t size, void* self);
  static void end_row(int terminator, void* self);
  [[noreturn]] void fail_on_quote() const;

  std::string name_;
  TakeRow take_;
  csv_parser parser_{};
  /// The row's cells, end to end, in the first `used_` bytes.
  std::string text_;
  std::size_t used_ = 0;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> cells_;
  u64 line_ = 1;
  u64 lines_in_quotes_ = 0;
  bool after_return_ = false;
  /// It may not pass through the library's C.
  std::exception_ptr failure_;
};

/// The cells of one line. A quote that is left open gives none.
std::vector<std::string> cells_of(std::string_view line, char separator);

}  // namespace tracegap::formats

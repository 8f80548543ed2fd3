#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "host/core/location.hpp"
#include "host/systems/logs/log_data.hpp"

namespace tracegap::logs {

/// Takes a column's cells for symbols, until they turn out to be real numbers.
class SeriesWriter {
 public:
  /// `what` names it in messages.
  explicit SeriesWriter(std::string_view what, bool is_a_number = false)
      : what_(what), is_a_number_(is_a_number) {}

  void add(std::string_view text, const Location& row);
  void select(const PackedColumn& rows) { series_.select(rows); }
  [[nodiscard]] bool is_blank(u64 row) const { return series_.is_blank(row); }
  [[nodiscard]] u64 bytes() const;
  LogSeries finish(const Location& file) &&;

 private:
  void learn(std::string_view text, const Location& row);
  void add_numbers(std::string_view text, const Location& row);
  [[nodiscard]] bool looks_real() const { return are_numbers_ && (has_fractions_ || is_a_number_); }
  [[nodiscard]] bool fractions_seldom_recur() const;
  void become_real(const Location& where);
  /// These watch for spellings that would be read as other numbers than were meant.
  void see_notation(std::string_view text);
  void check_notation(const Location& file) const;

  std::string_view what_;
  bool is_a_number_;
  LogSeries series_;
  /// The texts as they are written, the code of each, and the symbols that they stand for.
  Dictionary texts_;
  std::vector<u32> code_of_text_;
  Dictionary symbols_;
  /// The codes of recent short texts. Looking each cell up would add a quarter to the time of
  /// reading.
  static constexpr int kRecentBits = 9;
  std::array<std::pair<std::array<u64, 3>, u32>, 1 << kRecentBits> recent_{};
  /// The count of numbers in every symbol so far, if they all have the same.
  std::size_t width_ = 0;
  bool are_numbers_ = true;
  bool has_fractions_ = false;
  std::vector<double> scratch_;
  /// The first number that was spelt in each way.
  std::string bracketed_;
  std::string with_point_;
  std::string with_comma_;
  /// Whether a comma stood where none that groups thousands would.
  bool has_decimal_comma_ = false;
};

}  // namespace tracegap::logs

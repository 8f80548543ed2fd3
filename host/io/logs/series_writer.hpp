#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/logs/notation.hpp"
#include "host/systems/logs/log_data.hpp"

namespace tracegap::logs {

using Renaming = std::function<std::string(u32 symbol)>;
/// Gives each row the symbol that has the new name of its own. Returns the names that are in use.
Dictionary rename_symbols(PackedColumn& codes, std::size_t symbols, const Renaming& renamed);

/// Takes a column's cells for symbols, until they turn out to be real numbers.
class SeriesWriter {
 public:
  /// `what` names it in messages.
  explicit SeriesWriter(std::string_view what, bool is_a_number = false)
      : what_(what), is_a_number_(is_a_number) {}

  void add(std::string_view text, const Location& row);
  void select(const PackedColumn& rows) { series_.select(rows); }
  /// Frees the symbols that no row has any more.
  void prune();
  [[nodiscard]] bool is_blank(u64 row) const { return series_.is_blank(row); }
  [[nodiscard]] bool are_alike(u64 row, u64 other) const {
    return !series_.is_real() && series_.codes[row] == series_.codes[other];
  }
  [[nodiscard]] u64 bytes() const;
  LogSeries finish(const Location& file) &&;

 private:
  void learn(std::string_view text, const Location& row);
  void add_numbers(std::string_view text, const Location& row);
  [[nodiscard]] bool looks_real() const { return are_numbers_ && (has_fractions_ || is_a_number_); }
  [[nodiscard]] bool fractions_seldom_recur() const;
  void become_real(const Location& where);
  void rename(const Renaming& renamed);

  std::string_view what_;
  bool is_a_number_;
  LogSeries series_;
  /// As they are written, until the end.
  Dictionary symbols_;
  /// The codes of recent short texts. Looking each cell up would add a quarter to the time of
  /// reading.
  static constexpr int kRecentBits = 9;
  std::array<std::pair<std::array<u64, 3>, u32>, 1 << kRecentBits> recent_{};
  /// The count of numbers in every symbol so far, if they all have the same.
  std::size_t width_ = 0;
  bool are_numbers_ = true;
  /// If not, the first that is not, and its line.
  std::pair<std::string, u64> first_word_;
  bool has_fractions_ = false;
  std::vector<double> scratch_;
  Notation notation_;
  /// Whether every symbol is a lone number, perhaps with its thousands marked.
  bool are_figures_ = true;
};

}  // namespace tracegap::logs

// One quantity of a log: its actions, its observations or its rewards.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "host/systems/logs/dictionary.hpp"
#include "host/systems/logs/numbers.hpp"
#include "host/systems/logs/packed_column.hpp"
#include "host/systems/logs/recent_texts.hpp"
#include "tracegap/model.hpp"

namespace tracegap::logs {

/// What is wrong with a row. Whoever knows its file and line makes it an `InputError`.
class RowFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value for each row: a symbol, or real numbers.
struct Series {
  /// The symbol of an empty cell.
  static constexpr u32 kBlank = ~u32{0};

  [[nodiscard]] bool is_real() const { return !numbers.empty(); }
  [[nodiscard]] bool is_absent() const { return !is_real() && names.size() == 0; }
  [[nodiscard]] u32 symbol(u64 row) const { return codes.index_at(row) - 1; }
  [[nodiscard]] bool is_blank(u64 row) const { return codes[row] == 0; }
  [[nodiscard]] u64 bytes() const;
  void select(const PackedColumn& rows);

  Symbols names;
  /// One more than the symbol, or 1 for numbers; 0 is an empty cell.
  PackedColumn codes;
  std::vector<PackedColumn> numbers;
};

/// Takes values for symbols, until they turn out to be real numbers.
class SeriesWriter {
 public:
  /// `what` names it in messages.
  explicit SeriesWriter(std::string what, bool is_a_number = false);

  /// Throws `RowFault`.
  void add(std::string_view text);
  void select(const PackedColumn& rows) { series_.select(rows); }
  [[nodiscard]] bool is_blank(u64 row) const { return series_.is_blank(row); }
  [[nodiscard]] u64 bytes() const;
  Series finish() &&;

 private:
  void learn(std::string_view text);
  void add_numbers(std::string_view text);
  [[nodiscard]] bool looks_real() const;
  [[nodiscard]] bool fractions_seldom_recur() const;
  void become_real();

  std::string what_;
  bool is_a_number_;
  Series series_;
  /// The texts as they are written, the code of each, and the symbols that they stand for.
  Dictionary texts_;
  std::vector<u32> code_of_text_;
  Dictionary symbols_;
  RecentTexts recent_;
  /// The count of numbers in every symbol so far, if they all have the same.
  std::size_t width_ = 0;
  bool are_numbers_ = true;
  bool has_fractions_ = false;
  Notation notation_;
  std::vector<double> scratch_;
};

}  // namespace tracegap::logs

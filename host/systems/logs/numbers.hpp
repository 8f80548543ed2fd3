// The numbers in a log's cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracegap::logs {

/// Reads "1.5", "1,5" or a list such as "[1.5, 2]". False if the text is anything else.
bool read_numbers(std::string_view text, std::vector<double>& numbers);

/// Watches a column for spellings that would be read as other numbers than were meant.
class Notation {
 public:
  /// `text` is a single number to `read_numbers`.
  void see(std::string_view text);
  /// What is unclear about the column, with the remedy. It is empty if nothing is.
  [[nodiscard]] std::string doubt() const;

 private:
  /// The first of each kind.
  std::string bracketed_;
  std::string with_point_;
  std::string with_comma_;
  /// Whether a comma stood where none that groups thousands would.
  bool has_decimal_comma_ = false;
};

}  // namespace tracegap::logs

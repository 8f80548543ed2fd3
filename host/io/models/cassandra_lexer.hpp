// Splits Cassandra's format into tokens.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "host/core/plain_text.hpp"

namespace tracegap::formats {

struct Token {
  std::string_view text;  ///< Empty at the end of the file.
  u32 line = 0;

  [[nodiscard]] bool is_end() const { return text.empty(); }
  [[nodiscard]] bool is_colon() const { return text == ":"; }
  /// Ignores case.
  [[nodiscard]] bool is(std::string_view keyword) const;
  [[nodiscard]] std::optional<double> number() const { return to_number(text); }
  [[nodiscard]] std::optional<u64> integer() const { return to_count(text); }
  /// A number, or one with a decimal comma.
  [[nodiscard]] bool is_numeral() const;
  /// For messages: the text in quotes, or "the end of the file".
  [[nodiscard]] std::string quoted() const;
};

/// Blanks, commas and semicolons separate tokens, `:` is a token, and `#` starts a comment. A
/// name may still hold those signs, as in `Cell(0,1)`: pomdp-py forbids only blanks.
class Lexer {
 public:
  Lexer(std::string_view text, std::string file);

  /// `ahead` is at most 2.
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const { return window_[ahead]; }
  Token take();
  /// Takes the next token if it is a colon.
  bool take_colon();
  /// Takes a number, with the sign before it if that stands apart.
  std::optional<double> take_number();
  void skip_line();

  [[noreturn]] void fail(u32 line, const std::string& message) const;

 private:
  Token scan();
  void skip_separators();
  void find_signed_names();
  [[nodiscard]] std::size_t word_end(std::size_t at) const;

  std::string_view text_;
  std::string file_;
  /// Names with signs outside any brackets.
  std::unordered_set<std::string_view> signed_names_;
  std::size_t position_ = 0;
  u32 line_ = 1;
  u32 last_token_line_ = 1;
  std::array<Token, 3> window_{};
};

}  // namespace tracegap::formats

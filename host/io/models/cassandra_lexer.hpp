// Splits Cassandra's format into tokens.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "host/core/location.hpp"

namespace tracegap::formats {

struct CassandraToken : Location {
  std::string_view text;  ///< Empty at the end of the file.

  [[nodiscard]] bool is_end() const { return text.empty(); }
  [[nodiscard]] bool is(std::string_view keyword) const { return same_but_for_case(text, keyword); }
  [[nodiscard]] std::optional<double> number() const { return to_number(text); }
  [[nodiscard]] std::optional<u64> integer() const { return to_count(text); }
  [[nodiscard]] bool has_decimal_comma() const {
    return text.find(',') != std::string_view::npos &&
           text.find_first_not_of("0123456789,+-eE") == std::string_view::npos;
  }
  [[nodiscard]] bool is_numeral() const { return number() || has_decimal_comma(); }
  /// For messages.
  [[nodiscard]] std::string quoted() const {
    return is_end() ? "the end of the file"
                    : fmt::format("'{:.40}{}'", text, text.size() > 40 ? "..." : "");
  }
};

/// Blanks, commas and semicolons separate tokens, `:` is a token, and `#` starts a comment. A
/// name may still hold those signs, as in `Cell(0,1)`: pomdp-py forbids only blanks.
class CassandraLexer {
 public:
  CassandraLexer(std::string_view text, std::string_view file) : text_(text), last_token_{file, 1} {
    find_names_with_signs();
    for (CassandraToken& token : window_) token = scan();
  }

  /// `ahead` is at most 2.
  [[nodiscard]] const CassandraToken& peek(std::size_t ahead = 0) const { return window_[ahead]; }
  [[nodiscard]] bool is_colon(std::size_t ahead) const { return peek(ahead).text == ":"; }

  CassandraToken take() {
    return std::exchange(window_[0], std::exchange(window_[1], std::exchange(window_[2], scan())));
  }

  /// Takes the next token if it is a colon.
  bool take_colon() { return is_colon(0) && !take().is_end(); }

  /// Takes a number, with the sign before it if that stands apart.
  std::optional<double> take_number() {
    const bool signed_apart = peek().text == "-" || peek().text == "+";
    const CassandraToken& digits = peek(signed_apart ? 1 : 0);
    const std::optional<double> value = digits.number();
    if (!value) {
      digits.check(!digits.has_decimal_comma(),
                   "'{:.40}' has a decimal comma. Write a decimal point instead, or put a space "
                   "after the comma if these are two numbers.",
                   digits.text);
      return std::nullopt;
    }
    const bool negated = signed_apart && take().text == "-";
    take();
    return negated ? -*value : *value;
  }

  void skip_line() {
    for (const u64 line = peek().line; !peek().is_end() && peek().line == line;) take();
  }

 private:
  /// Bounds the search for the end of a name with signs in it.
  static constexpr std::size_t kLongestName = 1000;

  static bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }
  static bool is_separator(char c) { return is_blank(c) || c == ',' || c == ';'; }
  static bool ends_word(char c) { return is_separator(c) || c == ':' || c == '#'; }
  static bool opens_bracket(char c) { return c == '(' || c == '[' || c == '{'; }

  /// The place of the bracket that closes the one which the text begins with, or 0. A blank may
  /// come before it only after a comma.
  static std::size_t closing_bracket(std::string_view text) {
    for (std::size_t at = 0, depth = 0; at < std::min(text.size(), kLongestName); ++at) {
      const char c = text[at];
      if (is_blank(c) && (c != ' ' || text[at - 1] != ',')) break;
      if (opens_bracket(c)) ++depth;
      if ((c == ')' || c == ']' || c == '}') && --depth == 0) return at;
    }
    return 0;
  }

  /// In a declaration, "a,b" may be two names. It is one if a table's header uses it whole.
  void find_names_with_signs() {
    std::unordered_set<std::string_view> declared;
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view line = take_line(rest);
      const CassandraToken keyword{{}, trimmed(line.substr(0, line.find(':')))};
      if (keyword.is("states") || keyword.is("actions") || keyword.is("observations")) {
        for (const std::string_view word : split(line.substr(line.find(':') + 1))) {
          if (word.size() > 1 && std::ranges::any_of(word, ends_word)) declared.insert(word);
        }
      } else if (keyword.is("t") || keyword.is("o") || keyword.is("r")) {
        if (declared.empty()) return;
        const std::vector<std::string_view> words = split(line);
        for (std::size_t i = 1; i < words.size(); ++i) {
          if (words[i - 1].ends_with(':') && declared.erase(words[i]) > 0)
            names_with_signs_.insert(words[i]);
        }
      }
    }
  }

  [[nodiscard]] std::size_t word_end(std::size_t at) const {
    for (; at < text_.size() && !ends_word(text_[at]); ++at) {
      if (opens_bracket(text_[at])) at += closing_bracket(text_.substr(at));
    }
    return at;
  }

  [[nodiscard]] std::size_t token_end(std::size_t begin) const {
    if (!names_with_signs_.empty()) {
      std::string_view word = text_.substr(begin, kLongestName);
      word = word.substr(0, word.find_first_of(" \t\r\n"));
      if (names_with_signs_.contains(word)) return begin + word.size();
    }
    const auto comma_then_digit = [&](std::size_t at) {
      return at + 1 < text_.size() && text_[at] == ',' && text_[at + 1] >= '0' &&
             text_[at + 1] <= '9';
    };
    const std::size_t end = text_[begin] == ':' ? begin + 1 : word_end(begin);
    // "0,85" stays one token, to be refused as a number. In "1,0,0" or "0,0.5" commas only
    // separate.
    if (!comma_then_digit(end) || (begin > 0 && text_[begin - 1] == ',')) return end;
    const std::size_t further = word_end(end + 1);
    const CassandraToken whole{{}, text_.substr(begin, further - begin)};
    return whole.has_decimal_comma() && !comma_then_digit(further) ? further : end;
  }

  CassandraToken scan() {
    for (bool in_comment = false; position_ < text_.size(); ++position_) {
      const char c = text_[position_];
      if (c == '\n' || (c == '\r' && text_.substr(position_ + 1, 1) != "\n")) {
        ++line_;
        in_comment = false;
      } else if (c == '#') {
        in_comment = true;
      } else if (!in_comment && !is_separator(c)) {
        const std::size_t begin = std::exchange(position_, token_end(position_));
        last_token_.line = line_;
        return {last_token_, text_.substr(begin, position_ - begin)};
      }
    }
    return {last_token_, {}};
  }

  std::string_view text_;
  Location last_token_;
  /// Those whose signs lie outside any brackets.
  std::unordered_set<std::string_view> names_with_signs_;
  std::size_t position_ = 0;
  u64 line_ = 1;
  std::array<CassandraToken, 3> window_{};
};

}  // namespace tracegap::formats

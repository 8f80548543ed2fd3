#include "host/io/models/cassandra_lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_separator(char c) {
  return static_cast<unsigned char>(c) <= ' ' || c == ',' || c == ';';
}

bool ends_word(char c) {
  return is_separator(c) || c == ':' || c == '#';
}

/// Bounds the search for the end of a name with signs in it.
constexpr std::size_t kLongestName = 1000;

/// The place of the bracket that closes the one which the text begins with, or 0. A blank may come
/// before it only after a comma.
std::size_t closing_bracket(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < std::min(text.size(), kLongestName); ++at) {
    const char c = text[at];
    if (static_cast<unsigned char>(c) <= ' ' && (c != ' ' || text[at - 1] != ',')) break;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth == 0) return at;
  }
  return 0;
}

}  // namespace

bool Token::is(std::string_view keyword) const {
  return same_but_for_case(text, keyword);
}

bool Token::is_numeral() const {
  return number() || (text.find(',') != std::string_view::npos &&
                      text.find_first_not_of("0123456789,+-eE") == std::string_view::npos);
}

std::string Token::quoted() const {
  constexpr std::size_t kShown = 40;
  if (is_end()) return "the end of the file";
  return fmt::format("'{}{}'", text.substr(0, kShown), text.size() > kShown ? "..." : "");
}

Lexer::Lexer(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {
  find_signed_names();
  for (Token& token : window_) token = scan();
}

// In a declaration, "a,b" may be two names. It is one if a table's header uses it whole.
void Lexer::find_signed_names() {
  std::unordered_set<std::string_view> declared;
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view line = take_line(rest);
    const Token keyword{trimmed(line.substr(0, line.find(':'))), 0};
    if (keyword.is("states") || keyword.is("actions") || keyword.is("observations")) {
      for (const std::string_view word : split(line.substr(line.find(':') + 1))) {
        if (word.size() > 1 && std::ranges::any_of(word, ends_word)) declared.insert(word);
      }
    } else if (keyword.is("t") || keyword.is("o") || keyword.is("r")) {
      if (declared.empty()) return;
      const std::vector<std::string_view> words = split(line);
      for (std::size_t i = 1; i < words.size(); ++i) {
        if (words[i - 1].ends_with(':') && declared.erase(words[i]) > 0)
          signed_names_.insert(words[i]);
      }
    }
  }
}

std::size_t Lexer::word_end(std::size_t at) const {
  for (; at < text_.size() && !ends_word(text_[at]); ++at) {
    const char c = text_[at];
    if (c == '(' || c == '[' || c == '{') at += closing_bracket(text_.substr(at));
  }
  return at;
}

Token Lexer::take() {
  return std::exchange(window_[0], std::exchange(window_[1], std::exchange(window_[2], scan())));
}

bool Lexer::take_colon() {
  if (!peek().is_colon()) return false;
  take();
  return true;
}

std::optional<double> Lexer::take_number() {
  const bool signed_apart = peek().text == "-" || peek().text == "+";
  const Token& digits = peek(signed_apart ? 1 : 0);
  const std::optional<double> value = digits.number();
  if (!value) {
    if (digits.is_numeral()) {
      fail(digits.line, fmt::format("{} has a decimal comma. Write a decimal point instead, or put "
                                    "a space after the comma if these are two numbers.",
                                    digits.quoted()));
    }
    return std::nullopt;
  }
  const bool negated = signed_apart && take().text == "-";
  take();
  return negated ? -*value : *value;
}

void Lexer::skip_line() {
  const u32 line = peek().line;
  while (!peek().is_end() && peek().line == line) take();
}

void Lexer::fail(u32 line, const std::string& message) const {
  throw InputError(file_, line, message);
}

void Lexer::skip_separators() {
  for (bool in_comment = false; position_ < text_.size(); ++position_) {
    const char c = text_[position_];
    if (c == '\n' || (c == '\r' && text_.substr(position_ + 1, 1) != "\n")) {
      ++line_;
      in_comment = false;
    } else if (c == '#') {
      in_comment = true;
    } else if (!in_comment && !is_separator(c)) {
      return;
    }
  }
}

Token Lexer::scan() {
  skip_separators();
  if (position_ == text_.size()) return {{}, last_token_line_};
  const std::size_t begin = position_;
  last_token_line_ = line_;
  if (!signed_names_.empty()) {
    std::string_view word = text_.substr(begin, kLongestName);
    word = word.substr(0, word.find_first_of(" \t\r\n"));
    if (signed_names_.contains(word)) {
      position_ += word.size();
      return {word, line_};
    }
  }
  const auto comma_then_digit = [&](std::size_t at) {
    return at + 1 < text_.size() && text_[at] == ',' && is_digit(text_[at + 1]);
  };
  position_ = text_[begin] == ':' ? begin + 1 : word_end(begin);

  // "0,85" stays one token, to be refused as a number. In "1,0,0" or "0,0.5" commas only separate.
  if (comma_then_digit(position_) && (begin == 0 || text_[begin - 1] != ',')) {
    const std::size_t end = word_end(position_ + 1);
    const std::string_view whole = text_.substr(begin, end - begin);
    if (whole.find_first_not_of("0123456789,+-eE") == std::string_view::npos &&
        !comma_then_digit(end)) {
      position_ = end;
    }
  }
  return {text_.substr(begin, position_ - begin), line_};
}

}  // namespace tracegap::formats

#include "host/formats/cassandra_lexer.hpp"

#include <fmt/format.h>

#include <utility>

#include "host/model/names.hpp"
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

}  // namespace

bool Token::is(std::string_view keyword) const {
  return same_but_for_case(text, keyword);
}

std::string Token::quoted() const {
  constexpr std::size_t kShown = 40;
  if (is_end()) return "the end of the file";
  return fmt::format("'{}{}'", text.substr(0, kShown), text.size() > kShown ? "..." : "");
}

Lexer::Lexer(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {
  for (Token& token : window_) token = scan();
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
    if (digits.text.find(',') != std::string_view::npos) {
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
  const auto skip_word = [&](std::size_t at) {
    while (at < text_.size() && !ends_word(text_[at])) ++at;
    return at;
  };
  const auto comma_then_digit = [&](std::size_t at) {
    return at + 1 < text_.size() && text_[at] == ',' && is_digit(text_[at + 1]);
  };
  position_ = text_[begin] == ':' ? begin + 1 : skip_word(begin);

  // "0,85" stays one token, to be refused as a number. In "1,0,0" or "0,0.5" commas only separate.
  if (comma_then_digit(position_) && (begin == 0 || text_[begin - 1] != ',')) {
    const std::size_t end = skip_word(position_ + 1);
    const std::string_view whole = text_.substr(begin, end - begin);
    if (whole.find_first_not_of("0123456789,+-eE") == std::string_view::npos &&
        !comma_then_digit(end)) {
      position_ = end;
    }
  }
  last_token_line_ = line_;
  return {text_.substr(begin, position_ - begin), line_};
}

}  // namespace tracegap::formats

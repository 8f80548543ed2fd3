#include "host/io/logs/series_writer.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <cstring>
#include <utility>

#include "host/core/limits.hpp"
#include "host/systems/logs/spelling.hpp"

namespace tracegap::logs {
namespace {

/// With more values than these, numbers with fractions are not symbols. Nor are they with more
/// than the few, if most of those come only once.
constexpr u32 kMostNumbersAsSymbols = 1024;
constexpr u32 kFewNumbers = 16;

/// The size and the two ends of a text, which hold all of it if it has one to two words.
template <class Word>
std::array<u64, 3> ends_of(std::string_view text) {
  std::array<Word, 2> ends{};
  std::memcpy(&ends.front(), text.begin(), sizeof(Word));
  std::memcpy(&ends.back(), text.end() - sizeof(Word), sizeof(Word));
  return {text.size(), ends[0], ends[1]};
}

/// `numbers` are those that the text spells.
bool has_fraction(std::string_view text, const std::vector<double>& numbers) {
  // "3,4" may be a place on a grid.
  const bool may_be_a_pair = numbers.size() == 1 && text.size() - text.find(',') <= 3;
  return !may_be_a_pair && std::ranges::any_of(numbers, [](double number) {
    return std::isfinite(number) && number != std::floor(number);
  });
}

}  // namespace

void SeriesWriter::see_notation(std::string_view text) {
  const auto keep = [&](std::string& first) {
    if (first.empty()) first = text.substr(0, 40);
  };
  const std::size_t comma = text.find(',');
  if (text.starts_with('(') && comma == std::string_view::npos) keep(bracketed_);
  if (text.starts_with('(') || text.starts_with('[')) return;
  if (text.find('.') != std::string_view::npos) keep(with_point_);
  if (comma == std::string_view::npos) return;
  keep(with_comma_);
  const std::size_t first = text.find_first_not_of("+-");
  const bool may_group =
      text.size() - comma == 4 && comma > first && comma - first <= 3 && text[first] != '0';
  has_decimal_comma_ = has_decimal_comma_ || !may_group;
}

void SeriesWriter::check_notation(const Location& file) const {
  file.check(bracketed_.empty(), "the {} '{}' may be negative. Write it without brackets.", what_,
             bracketed_);
  file.check(with_comma_.empty() || (has_decimal_comma_ && with_point_.empty()),
             "the {} '{}'{} may have its thousands marked. Save the numbers without such marks.",
             what_, with_comma_, has_decimal_comma_ ? " or '" + with_point_ + "'" : "");
}

void SeriesWriter::add(std::string_view text, const Location& row) {
  if (series_.is_real()) return add_numbers(text, row);
  if (text.empty()) return series_.codes.add(0);
  const auto key = text.size() >= 8   ? ends_of<u64>(text)
                   : text.size() >= 4 ? ends_of<u32>(text)
                   : text.size() >= 2 ? ends_of<std::uint16_t>(text)
                                      : ends_of<std::uint8_t>(text);
  constexpr u64 kOdd = 0x9e3779b97f4a7c15;
  auto& [known, code] = recent_[((key[1] * kOdd) ^ key[2] ^ key[0]) * kOdd >> (64 - kRecentBits)];
  if (text.size() <= 16 && key[0] == known[0] && key[1] == known[1] && key[2] == known[2])
    return series_.codes.add(code);
  const u32 index = texts_.intern(text);
  const bool is_new = index == code_of_text_.size();
  if (is_new) learn(text, row);
  known = key;
  series_.codes.add(code = code_of_text_[index]);
  if (is_new && symbols_.size() > kMostNumbersAsSymbols && looks_real()) become_real(row);
}

void SeriesWriter::learn(std::string_view text, const Location& row) {
  if (boost::locale::conv::utf_to_utf<char>(text.begin(), text.end()) != text)
    row.fail("the {} '{}' is not in UTF-8. Save the file as UTF-8.", what_,
             printable(text.substr(0, 40)));
  code_of_text_.push_back(symbols_.intern(canonical(text)) + 1);
  if (!are_numbers_) return;
  are_numbers_ = read_numbers(text, scratch_) && (width_ == 0 || width_ == scratch_.size());
  width_ = scratch_.size();
  if (is_a_number_ && (!are_numbers_ || width_ != 1))
    row.fail("the {} {}", what_, not_a_number(text));
  if (are_numbers_ && width_ == 1) see_notation(text);
  has_fractions_ = has_fractions_ || has_fraction(text, scratch_);
}

// Whole numbers have no say, since real data are often mostly 0. A value that is held for several
// rows in a row has still come only once.
bool SeriesWriter::fractions_seldom_recur() const {
  std::vector<bool> is_fraction(symbols_.size() + 1);
  std::vector<double> numbers;
  for (u32 i = 0; i < symbols_.size(); ++i)
    is_fraction[i + 1] = read_numbers(symbols_[i], numbers) && has_fraction(symbols_[i], numbers);
  const auto fractions = static_cast<u32>(std::count(is_fraction.begin(), is_fraction.end(), true));
  if (fractions <= kFewNumbers) return false;
  std::vector<u64> runs(is_fraction.size());
  u32 recurring = 0;
  u32 last = 0;
  for (u64 row = 0; row < series_.codes.size() && 2 * recurring < fractions; ++row) {
    const u32 code = series_.codes.index_at(row);
    if (code != std::exchange(last, code) && is_fraction[code] && ++runs[code] == 2) ++recurring;
  }
  return 2 * recurring < fractions;
}

void SeriesWriter::become_real(const Location& where) {
  where.check_limit(width_, limits::kRecordedNumbers, "real numbers in a value", "Log fewer");
  const PackedColumn codes = std::exchange(series_.codes, {});
  series_.numbers.resize(width_);
  for (u64 row = 0; row < codes.size(); ++row)
    add_numbers(codes[row] == 0 ? std::string_view() : symbols_[codes.index_at(row) - 1], where);
  texts_ = {};
  symbols_ = {};
  code_of_text_ = {};
}

void SeriesWriter::add_numbers(std::string_view text, const Location& row) {
  if (text.empty()) {
    scratch_.assign(width_, 0);
  } else if (!read_numbers(text, scratch_) || scratch_.size() != width_) {
    row.fail("the {} '{}' is not {} number(s), as those above it are. Mend it.", what_,
             printable(text.substr(0, 40)), width_);
  }
  if (width_ == 1) see_notation(text);
  series_.codes.add(text.empty() ? 0 : 1);
  for (std::size_t i = 0; i < width_; ++i) series_.numbers[i].add(scratch_[i]);
}

u64 SeriesWriter::bytes() const {
  // Each symbol becomes a string at the end.
  return series_.bytes() + texts_.bytes() + 2 * symbols_.bytes() +
         symbols_.size() * sizeof(std::string);
}

LogSeries SeriesWriter::finish(const Location& file) && {
  const u64 count = symbols_.size();
  if (count > kFewNumbers && looks_real() &&
      (2 * count > series_.codes.size() || fractions_seldom_recur()))
    become_real(file);
  if (is_a_number_ || series_.is_real()) check_notation(file);
  series_.names = Symbols(symbols_.names());
  return std::move(series_);
}

}  // namespace tracegap::logs

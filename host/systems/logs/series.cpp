#include "host/systems/logs/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cmath>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/core/text.hpp"
#include "host/systems/logs/spelling.hpp"

namespace tracegap::logs {
namespace {

/// With more values than these, numbers with fractions are not symbols. Nor are they with more
/// than the few, if most of those come only once.
constexpr u32 kMostNumbersAsSymbols = 1024;
constexpr u32 kFewNumbers = 16;

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* at = text.begin(); at != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text.end()))) return false;
  }
  return true;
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

u64 Series::bytes() const {
  u64 total = codes.bytes();
  for (const PackedColumn& column : numbers) total += column.bytes();
  return total;
}

void Series::select(const PackedColumn& rows) {
  codes.select(rows);
  for (PackedColumn& column : numbers) column.select(rows);
}

SeriesWriter::SeriesWriter(std::string what, bool is_a_number)
    : what_(std::move(what)), is_a_number_(is_a_number) {}

void SeriesWriter::add(std::string_view text) {
  if (series_.is_real()) return add_numbers(text);
  if (text.empty()) return series_.codes.add(0);
  bool is_new = false;
  series_.codes.add(recent_.code_of(text, [&] {
    const u32 index = texts_.intern(text);
    is_new = index == code_of_text_.size();
    if (is_new) learn(text);
    return code_of_text_[index];
  }));
  if (is_new && symbols_.size() > kMostNumbersAsSymbols && looks_real()) become_real();
}

void SeriesWriter::learn(std::string_view text) {
  if (!is_utf8(text)) {
    throw RowFault(fmt::format("the {} '{}' is not in UTF-8. Save the file as UTF-8.", what_,
                               printable(text.substr(0, 40))));
  }
  code_of_text_.push_back(symbols_.intern(canonical(text)) + 1);
  if (!are_numbers_) return;
  are_numbers_ = read_numbers(text, scratch_) && (width_ == 0 || width_ == scratch_.size());
  width_ = scratch_.size();
  if (is_a_number_ && (!are_numbers_ || width_ != 1))
    throw RowFault(fmt::format("the {} {}", what_, not_a_number(text)));
  if (are_numbers_ && width_ == 1) notation_.see(text);
  has_fractions_ = has_fractions_ || has_fraction(text, scratch_);
}

bool SeriesWriter::looks_real() const {
  return are_numbers_ && (has_fractions_ || is_a_number_);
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

void SeriesWriter::become_real() {
  if (width_ > limits::kRecordedNumbers) {
    throw RowFault(fmt::format("an {} has {} real numbers, and the limit is {}. Log fewer.", what_,
                               width_, limits::kRecordedNumbers));
  }
  const PackedColumn codes = std::exchange(series_.codes, {});
  series_.numbers.resize(width_);
  for (u64 row = 0; row < codes.size(); ++row)
    add_numbers(codes[row] == 0 ? std::string_view() : symbols_[codes.index_at(row) - 1]);
  texts_ = {};
  symbols_ = {};
  code_of_text_ = {};
}

void SeriesWriter::add_numbers(std::string_view text) {
  if (text.empty()) {
    scratch_.assign(width_, 0);
  } else if (!read_numbers(text, scratch_) || scratch_.size() != width_) {
    throw RowFault(fmt::format("the {} '{}' is not {} number(s), as those above it are. Mend it.",
                               what_, printable(text.substr(0, 40)), width_));
  }
  if (width_ == 1) notation_.see(text);
  series_.codes.add(text.empty() ? 0 : 1);
  for (std::size_t i = 0; i < width_; ++i) series_.numbers[i].add(scratch_[i]);
}

u64 SeriesWriter::bytes() const {
  // Each symbol becomes a string at the end.
  return series_.bytes() + texts_.bytes() + 2 * symbols_.bytes() +
         symbols_.size() * sizeof(std::string);
}

Series SeriesWriter::finish() && {
  const u64 count = symbols_.size();
  if (count > kFewNumbers && looks_real() &&
      (2 * count > series_.codes.size() || fractions_seldom_recur()))
    become_real();
  if (const std::string doubt = notation_.doubt();
      !doubt.empty() && (is_a_number_ || series_.is_real()))
    throw RowFault(fmt::format("the {} {}", what_, doubt));
  std::vector<std::string> names;
  names.reserve(symbols_.size());
  for (u32 i = 0; i < symbols_.size(); ++i) names.emplace_back(symbols_[i]);
  series_.names = Symbols(std::move(names));
  return std::move(series_);
}

}  // namespace tracegap::logs

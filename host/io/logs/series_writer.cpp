#include "host/io/logs/series_writer.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <cstring>
#include <utility>

#include "host/core/limits.hpp"

namespace tracegap::logs {
namespace {

/// With more values than these, numbers with fractions are not symbols. Nor are they with more
/// than the few, if most of those come only once.
constexpr u32 kMostNumbersAsSymbols = 1024;
constexpr u32 kFewNumbers = 16;
/// Each becomes a string, and is looked up among the other side's.
constexpr u64 kWorkBytesPerSymbol = 32;

/// The size and the two ends of a text, which hold all of it if it has one to two words.
template <class Word>
std::array<u64, 3> ends_of(std::string_view text) {
  std::array<Word, 2> ends{};
  std::memcpy(&ends.front(), text.begin(), sizeof(Word));
  std::memcpy(&ends.back(), text.end() - sizeof(Word), sizeof(Word));
  return {text.size(), ends[0], ends[1]};
}

bool has_fraction(const std::vector<double>& numbers) {
  return std::ranges::any_of(
      numbers, [](double number) { return std::isfinite(number) && number != std::floor(number); });
}

}  // namespace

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
  const u32 count = symbols_.size();
  known = key;
  series_.codes.add(code = symbols_.intern(text) + 1);
  if (code <= count) return;
  learn(text, row);
  if (count >= kMostNumbersAsSymbols && looks_real()) become_real(row);
}

void SeriesWriter::learn(std::string_view text, const Location& row) {
  if (boost::locale::conv::utf_to_utf<char>(text.begin(), text.end()) != text)
    row.fail("the {} '{}' is not in UTF-8. Give the file's own, as in `encoding=cp1252`.", what_,
             printable(text.substr(0, 40)));
  row.check(!text.starts_with('[') || text.find(" ... ") == std::string_view::npos,
            "this {} was printed in part, with '...' for the rest. Save it as a list.", what_);
  if (!are_numbers_ && !are_figures_) return;
  const bool is_read = read_numbers(text, scratch_);
  are_figures_ =
      (notation_.see(trimmed(text)) || (is_read && scratch_.size() == 1)) && are_figures_;
  const bool fits = is_read && (width_ == 0 || width_ == scratch_.size());
  if (are_numbers_ && !fits) {
    are_numbers_ = false;
    first_word_ = {std::string(text.substr(0, 40)), row.line};
  }
  width_ = scratch_.size();
  if (is_a_number_ && !are_figures_) row.fail("the {} {}", what_, not_a_number(text));
  has_fractions_ = has_fractions_ || has_fraction(scratch_);
}

// Whole numbers have no say, since real data are often mostly 0. A value that is held for several
// rows in a row has still come only once.
bool SeriesWriter::fractions_seldom_recur() const {
  std::vector<bool> is_fraction(symbols_.size() + 1);
  std::vector<double> numbers;
  for (u32 i = 0; i < symbols_.size(); ++i)
    is_fraction[i + 1] = read_numbers(symbols_[i], numbers) && has_fraction(numbers);
  const auto fractions = static_cast<u32>(std::count(is_fraction.begin(), is_fraction.end(), true));
  if (fractions <= kFewNumbers || (!are_numbers_ && 2 * fractions < symbols_.size())) return false;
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
  symbols_ = {};
}

void SeriesWriter::add_numbers(std::string_view text, const Location& row) {
  if (text.empty()) {
    scratch_.assign(width_, 0);
  } else if (!read_numbers(text, scratch_) || scratch_.size() != width_) {
    row.fail("the {} '{}' is not {} number(s), as those above it are. Mend it.", what_,
             printable(text.substr(0, 40)), width_);
  }
  if (width_ == 1 && !text.empty()) notation_.see(trimmed(text));
  series_.codes.add(text.empty() ? 0 : 1);
  for (std::size_t i = 0; i < width_; ++i) series_.numbers[i].add(scratch_[i]);
}

u64 SeriesWriter::bytes() const {
  return series_.bytes() + 2 * symbols_.bytes() + symbols_.size() * kWorkBytesPerSymbol;
}

Dictionary rename_symbols(PackedColumn& codes, std::size_t symbols, const Renaming& renamed) {
  Dictionary kept;
  std::vector<u32> new_codes(symbols + 1);
  const PackedColumn old_codes = std::exchange(codes, {});
  for (u64 row = 0; row < old_codes.size(); ++row) {
    const u32 old = old_codes.index_at(row);
    if (old != 0 && new_codes[old] == 0) new_codes[old] = kept.intern(renamed(old - 1)) + 1;
    codes.add(new_codes[old]);
  }
  return kept;
}

void SeriesWriter::rename(const Renaming& renamed) {
  symbols_ = rename_symbols(series_.codes, symbols_.size(), renamed);
  recent_ = {};
}

void SeriesWriter::prune() {
  if (!series_.is_real()) rename([&](u32 symbol) { return std::string(symbols_[symbol]); });
}

LogSeries SeriesWriter::finish(const Location& file) && {
  if (are_figures_) notation_.check(file, what_);
  const u32 count = symbols_.size();
  if (count > kFewNumbers && looks_real() &&
      (u64{2} * count > series_.codes.size() || fractions_seldom_recur()))
    become_real(file);
  if (!are_numbers_ && fractions_seldom_recur()) {
    file.at(first_word_.second)
        .fail("the {} '{}' is not like the real numbers round it. Mend it, or write nan.", what_,
              printable(first_word_.first));
  }
  symbols_.close();
  bool is_respelt = false;
  Dictionary with_commas;
  for (u32 i = 0; i < symbols_.size(); ++i) {
    const std::string name = canonical(symbols_[i]);
    is_respelt = is_respelt || name != symbols_[i];
    if (is_a_number_ || symbols_[i].find(',') == std::string_view::npos || !to_number(name))
      continue;
    const u32 known = with_commas.size();
    file.check(with_commas.intern(name) == known,
               "the {} '{}' may be one number or two. Write a decimal point, or put a pair in "
               "brackets.",
               what_, symbols_[i]);
  }
  if (is_respelt) rename([&](u32 symbol) { return canonical(symbols_[symbol]); });
  series_.names = Symbols(symbols_.names());
  return std::move(series_);
}

}  // namespace tracegap::logs

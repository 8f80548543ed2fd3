#include "host/io/text/csv.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "host/core/limits.hpp"

namespace tracegap::formats {
namespace {

bool may_pad_a_cell(std::string_view text, char separator) {
  const auto is_edge = [&](std::size_t at) {
    return at >= text.size() || text[at] == separator || text[at] == '\n' || text[at] == '\r';
  };
  for (std::size_t at = 0; (at = text.find(' ', at)) != std::string_view::npos; ++at) {
    if (is_edge(at - 1) || is_edge(at + 1)) return true;
  }
  return separator != '\t' && text.find('\t') != std::string_view::npos;
}

}  // namespace

CsvSplitter::CsvSplitter(std::string_view name, char separator) : row_{name, 1} {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  // A cell's buffer grows by this much at a time.
  csv_set_blk_size(&parser_, std::size_t{1} << 16);
}

CsvSplitter::~CsvSplitter() {
  csv_free(&parser_);
}

void CsvSplitter::end_cell(void* text, std::size_t size, void* self) {
  auto& splitter = *static_cast<CsvSplitter*>(self);
  CsvRows& held = splitter.held_;
  const auto* begin = static_cast<const char*>(text);
  const std::size_t used = held.bounds_.back();
  if (used + size > held.text_.size()) held.text_.resize(2 * (used + size));
  if (size > 0) std::memcpy(held.text_.data() + used, begin, size);
  if (splitter.parser_.quoted != 0)
    splitter.lines_in_quotes_ += std::count(begin, begin + size, '\n');
  held.bounds_.push_back(static_cast<u32>(used + size));
}

void CsvSplitter::end_row(int terminator, void* self) {
  auto& splitter = *static_cast<CsvSplitter*>(self);
  std::vector<u32>& bounds = splitter.held_.bounds_;
  const auto width = [&] { return bounds.size() - 1 - splitter.open_row_; };
  const bool ends_crlf = splitter.after_return_ && terminator == '\n' && width() == 0;
  splitter.after_return_ = terminator == '\r';
  if (ends_crlf) return;
  while (width() > 0 && bounds.back() == bounds[bounds.size() - 2]) bounds.pop_back();
  if (width() > 0) splitter.held_.rows_.push_back({width(), splitter.row_.line});
  if (splitter.lines_in_quotes_ > 0) splitter.held_.has_line_in_quotes = true;
  splitter.row_.line += 1 + std::exchange(splitter.lines_in_quotes_, 0);
  splitter.open_row_ = bounds.size() - 1;
}

void CsvSplitter::hand_over(CsvRows& rows) {
  rows.rows_.clear();
  if (held_.rows_.empty()) return;
  std::swap(rows, held_);
  const auto open = std::span(rows.bounds_).subspan(std::exchange(open_row_, 0));
  held_.bounds_.clear();
  for (const u32 bound : open) held_.bounds_.push_back(bound - open.front());
  const std::size_t size = held_.bounds_.back();
  held_.text_.replace(0, size, rows.text_, open.front(), size);
}

void CsvSplitter::feed(std::string_view text) {
  // The library calls this for each byte, which would add a tenth to the time of any text.
  const auto is_space = [](unsigned char) { return 0; };
  const bool is_needed =
      keeps_spaces_ && may_pad_a_cell(text, static_cast<char>(parser_.delim_char));
  csv_set_space_func(&parser_, is_needed ? +is_space : nullptr);
  const std::size_t taken = csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this);
  if (taken < text.size()) throw std::bad_alloc();
  row_.check(csv_get_buffer_size(&parser_) <= limits::kLogLineBytes / 16, kOpenQuote);
  const auto open = std::span(held_.bounds_).subspan(open_row_);
  if (open.back() - open.front() + open.size() * sizeof(std::string_view) > limits::kLogLineBytes)
    row_.fail("this row passes the limit of 256 MiB. Check its line ends.");
}

void CsvSplitter::finish() {
  csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  row_.check(csv_fini(&parser_, end_cell, end_row, this) == 0, kOpenQuote);
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> found;
  CsvSplitter splitter("", separator);
  splitter.feed(line);
  splitter.feed("\n");
  CsvRows rows;
  splitter.hand_over(rows);
  rows.for_each([&](Cells cells, u64) { found.assign(cells.begin(), cells.end()); });
  return found;
}

}  // namespace tracegap::formats

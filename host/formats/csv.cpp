#include "host/formats/csv.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "host/base/limits.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {

CsvSplitter::CsvSplitter(std::string name, char separator, TakeRow take)
    : name_(std::move(name)), take_(std::move(take)) {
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
  const auto* begin = static_cast<const char*>(text);
  const std::size_t end = splitter.used_ + size;
  if (end > splitter.text_.size()) splitter.text_.resize(2 * end);
  if (size > 0) std::memcpy(splitter.text_.data() + splitter.used_, begin, size);
  if (splitter.parser_.quoted != 0)
    splitter.lines_in_quotes_ += std::count(begin, begin + size, '\n');
  splitter.ends_.push_back(splitter.used_ = end);
}

void CsvSplitter::end_row(int terminator, void* self) {
  auto& splitter = *static_cast<CsvSplitter*>(self);
  const bool ends_crlf = splitter.after_return_ && terminator == '\n' && splitter.ends_.empty();
  splitter.after_return_ = terminator == '\r';
  if (ends_crlf) return;
  std::vector<std::string_view>& cells = splitter.cells_;
  cells.clear();
  std::size_t begin = 0;
  for (const std::size_t end : splitter.ends_) {
    cells.emplace_back(splitter.text_.data() + begin, end - begin);
    begin = end;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  try {
    if (!cells.empty() && !splitter.failure_) splitter.take_(cells, splitter.line_);
  } catch (...) {
    splitter.failure_ = std::current_exception();
  }
  splitter.line_ += 1 + std::exchange(splitter.lines_in_quotes_, 0);
  splitter.used_ = 0;
  splitter.ends_.clear();
}

void CsvSplitter::fail_on_quote() const {
  throw InputError(name_, line_, "a quote in this row is never closed. Close it, or remove it.");
}

void CsvSplitter::feed(std::string_view text) {
  const std::size_t taken = csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this);
  if (failure_) std::rethrow_exception(failure_);
  if (taken < text.size()) throw std::bad_alloc();
  if (csv_get_buffer_size(&parser_) > limits::kLogLineBytes / 16) fail_on_quote();
  if (used_ + ends_.size() * sizeof(std::string_view) > limits::kLogLineBytes)
    throw InputError(name_, line_, "this row passes the limit of 256 MiB. Check its line ends.");
}

void CsvSplitter::finish() {
  csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser_, end_cell, end_row, this) != 0) fail_on_quote();
  if (failure_) std::rethrow_exception(failure_);
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> found;
  CsvSplitter splitter("", separator,
                       [&](Cells cells, u64) { found.assign(cells.begin(), cells.end()); });
  splitter.feed(line);
  splitter.feed("\n");
  return found;
}

}  // namespace tracegap::formats

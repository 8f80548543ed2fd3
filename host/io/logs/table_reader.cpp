// CSV and TSV, with a row for each step.

#include <algorithm>
#include <utility>

#include "host/io/logs/read_ahead.hpp"
#include "host/io/logs/rows.hpp"

namespace tracegap::logs {
namespace {

constexpr u64 kMostTitleLines = 40;

struct TableHeader {
  std::vector<std::string> cells;
  char separator = ',';
  u64 line = 1;
  /// The text under it.
  std::string_view rest;
  /// The columns at its end that have no name.
  std::size_t unnamed = 0;
  Roles roles;
  /// Whether it has spaces round its separators. If so, the rows' are no part of their cells.
  bool is_padded = false;

  /// A title may have one of the names by chance. With none, the widest line is the best guess.
  [[nodiscard]] auto merit() const {
    const auto found = std::ranges::count_if(roles, [](const auto& each) { return !each.empty(); });
    return std::pair(found > 1 ? found : 0, cells.size());
  }
  [[nodiscard]] bool is_whole() const {
    return !roles[kObservation].empty() && !roles[kEpisode].empty();
  }
};

TableHeader find_header(std::string_view text, const ColumnNames& names) {
  TableHeader best;
  for (u64 line = 1; line <= kMostTitleLines && !text.empty() && !best.is_whole(); ++line) {
    const std::string_view row = take_line(text);
    for (const char separator : {',', '\t', ';', '|'}) {
      TableHeader header{formats::cells_of(row, separator), separator, line, text, 0, {}};
      header.unnamed = row.size() - (row.find_last_not_of(separator) + 1);
      header.is_padded = std::ranges::any_of(split(row, {&separator, 1}),
                                             [](auto cell) { return cell != trimmed(cell); });
      for (std::string& cell : header.cells) cell = std::string(trimmed(cell));
      header.roles = names.find_in(header.cells);
      if (header.merit() > best.merit()) best = std::move(header);
    }
  }
  return best;
}

}  // namespace

bool has_log_header(std::string_view text, const ColumnNames& names) {
  return find_header(text, names).is_whole();
}

void read_table(std::string_view first, const NextPiece& next, RowReader& rows) {
  const TableHeader header = find_header(first, rows.names());
  rows.set_header(header.cells, header.line);
  const std::size_t width = header.cells.size();
  const auto swallowed_rows = [&](formats::Cells cells) {
    for (u32 column = 0; column < std::min(cells.size(), width); ++column) {
      const std::string_view cell = cells[column];
      if (cell.size() > width && cell.find('\n') != std::string_view::npos &&
          rows.is_used(column) && cell.find_first_of("[(") != 0 &&
          std::cmp_greater_equal(std::ranges::count(cell, header.separator), width - 1)) {
        return true;
      }
    }
    return false;
  };
  formats::CsvRows ready;
  bool has_unnamed_cells = false;
  const auto take = [&](formats::Cells cells, u64 line) {
    const bool is_comment = cells.size() == 1 && cells[0].starts_with('#');
    const bool is_blank = (cells[0].empty() || cells[0][0] <= ' ') &&
                          std::ranges::all_of(cells, &std::string_view::empty, trimmed);
    if (is_comment || is_blank || std::ranges::equal(cells, header.cells)) return;
    if (ready.has_line_in_quotes && swallowed_rows(cells))
      rows.at(line).fail("a quote in this row is never closed. Close it.");
    if (cells.size() > width && !std::exchange(has_unnamed_cells, true))
      rows.note(rows.at(line).note("a column with no name is not read."));
    rows.at(line).check(cells.size() <= width + header.unnamed,
                        "this row has {} cells, and the header has {}. Put quotes round a value "
                        "that has a separator in it.",
                        cells.size(), width);
    rows.take_row(cells, line);
  };

  formats::CsvSplitter splitter(rows.at(0).file, header.separator);
  if (!header.is_padded) splitter.keep_spaces();
  // Returns whether there was any.
  const auto split = [&](std::string_view piece) {
    piece.empty() ? splitter.finish() : splitter.feed(piece);
    return !piece.empty();
  };
  splitter.feed(std::string(header.line, '\n'));
  std::string_view rest = header.rest;
  // Splitting takes longer than all the rest.
  read_ahead([&] { return split(rest.empty() ? next() : std::exchange(rest, {})); },
             [&] { splitter.hand_over(ready); },
             [&] {
               rows.check_in();
               ready.for_each(take);
             });
}

}  // namespace tracegap::logs

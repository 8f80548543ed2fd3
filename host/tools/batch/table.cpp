#include "host/tools/batch/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/text/csv.hpp"

namespace tracegap::batching {
namespace {

template <class Cells>
std::vector<std::string> tidied(const Cells& cells) {
  std::vector<std::string> tidy;
  tidy.reserve(cells.size());
  for (const auto& cell : cells) tidy.emplace_back(trimmed(cell));
  while (!tidy.empty() && tidy.back().empty()) tidy.pop_back();
  return tidy;
}

}  // namespace

Table parse_table(std::string_view text, const std::string& name,
                  const std::vector<std::string>& columns) {
  Table table{};
  const auto is_header = [&](std::string_view row, char separator) {
    table.header.cells = tidied(formats::cells_of(row, table.separator = separator));
    return std::ranges::all_of(columns, [&](const std::string& column) {
      return std::ranges::any_of(table.header.cells, [&](const std::string& cell) {
        return same_but_for_case(cell, column);
      });
    });
  };
  for (bool found = false; !found; ++table.header.line) {
    Location{name, 1}.check(!text.empty(),
                            "no row names the columns '{}'. Add that header, with commas, "
                            "semicolons or tabs between its cells.",
                            fmt::join(columns, "' and '"));
    const std::string_view row = take_line(text);
    found = is_header(row, '\t') || is_header(row, ';') || is_header(row, ',');
  }
  const auto take = [&](formats::Cells cells, u64 line) {
    TableRow row{static_cast<u32>(line), tidied(cells)};
    if (row.cells.empty() || row.cells == table.header.cells) return;
    Location{name, line}.check_limit(table.rows.size() + 1, limits::kManifestRows, "rows",
                                     "Split the table");
    table.rows.push_back(std::move(row));
  };
  formats::CsvSplitter splitter(name, table.separator);
  formats::CsvRows rows;
  // Line by line, since a comment's quotes are not the table's.
  splitter.feed(std::string(table.header.line, '\n'));
  for (u64 fed = table.header.line; !text.empty(); ++fed) {
    const std::string_view line = take_line(text);
    if (splitter.is_in_a_row(fed) || !line.starts_with('#')) splitter.feed(line);
    splitter.feed("\n");
    splitter.hand_over(rows);
    rows.for_each(take);
  }
  splitter.finish();
  return table;
}

}  // namespace tracegap::batching

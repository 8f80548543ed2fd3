#include "host/batch/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/base/limits.hpp"
#include "host/formats/text.hpp"
#include "host/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap::batching {
namespace {

/// Takes a row off the text, and counts its lines in `line`. False if a quote is left open.
bool take_row(std::string_view& text, char separator, u32& line, std::vector<std::string>& cells) {
  cells.assign(1, "");
  bool quoted = false;
  bool blank = true;
  do {
    if (quoted) cells.back() += '\n';
    ++line;
    const std::string_view part = formats::take_line(text);
    for (std::size_t at = 0; at < part.size(); ++at) {
      const char c = part[at];
      if (c == '"' && quoted && part.substr(at + 1).starts_with('"')) {
        cells.back() += part[++at];
      } else if (c == '"' && (quoted || blank)) {
        quoted = !quoted;
      } else if (c == separator && !quoted) {
        cells.emplace_back();
        blank = true;
      } else {
        cells.back() += c;
        blank = blank && c == ' ';
      }
    }
  } while (quoted && !text.empty());
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return !quoted;
}

}  // namespace

Table parse_table(std::string_view text, const std::string& name,
                  const std::vector<std::string>& columns) {
  Table table{};
  u32 line = 0;
  const auto is_header = [&](std::string_view row, char separator) {
    u32 lines = 0;
    take_row(row, table.separator = separator, lines, table.header.cells);
    return std::ranges::all_of(columns, [&](const std::string& column) {
      return std::ranges::any_of(table.header.cells, [&](const std::string& cell) {
        return same_but_for_case(cell, column);
      });
    });
  };
  for (bool found = false; !found; table.header.line = ++line) {
    if (text.empty()) {
      throw InputError(name, 1,
                       fmt::format("no row names the columns '{}'. Add that header, with commas, "
                                   "semicolons or tabs between its cells.",
                                   fmt::join(columns, "' and '")));
    }
    const std::string_view row = formats::take_line(text);
    found = is_header(row, '\t') || is_header(row, ';') || is_header(row, ',');
  }
  while (!text.empty()) {
    TableRow row{line + 1, {}};
    if (trimmed(text.substr(0, 1)) == "#") {
      formats::take_line(text);
      ++line;
    } else if (!take_row(text, table.separator, line, row.cells)) {
      throw InputError(name, row.line,
                       "a quote in this row is never closed. Close it, or remove it.");
    }
    if (row.cells.empty() || row.cells == table.header.cells) continue;
    if (table.rows.size() == limits::kManifestRows)
      throw InputError(
          name, row.line,
          fmt::format("this passes the limit of {} rows. Split the table.", limits::kManifestRows));
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace tracegap::batching

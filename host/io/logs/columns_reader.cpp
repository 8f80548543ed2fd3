// A table in memory, by its columns.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "host/io/logs/rows.hpp"

namespace tracegap {
namespace logs {
namespace {

using Digits = std::array<char, 32>;

std::size_t length_of(const LogColumn& column) {
  return std::max(column.values.size(), column.ticks.size());
}

std::string_view cell_of(const LogColumn& column, std::size_t row, Digits& digits,
                         const Location& where) {
  const auto spelt = [&](auto number) {
    return std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  };
  if (!column.ticks.empty())
    return column.ticks[row] == std::numeric_limits<std::int64_t>::min() ? ""
                                                                         : spelt(column.ticks[row]);
  const double value = column.values[row];
  if (std::isnan(value)) return "";
  if (column.names.empty()) {
    const auto whole = static_cast<std::int64_t>(std::abs(value) < 0x1p53 ? value : 0);
    return value == static_cast<double>(whole) ? spelt(whole) : spelt(value);
  }
  where.check(value >= 0 && value < static_cast<double>(column.names.size()),
              "'{}' has no name {}.", column.name, value);
  return column.names[static_cast<std::size_t>(value)];
}

/// `line` counts the rows of all batches.
void read_batch(const std::vector<LogColumn>& columns, RowReader& rows, u64& line) {
  std::vector<std::string> header(columns.size());
  std::ranges::transform(columns, header.begin(), &LogColumn::name);
  if (line == 0) rows.set_header(header, 0);
  rows.at(line).check(header == rows.header(),
                      "the vectors of a column differ in length. Pad them.");
  const std::size_t count = length_of(columns[rows.column_for(kObservation).value_or(0)]);
  std::vector<u32> used;
  std::vector<u32> all;
  for (u32 i = 0; i < columns.size(); ++i) {
    const bool fits = length_of(columns[i]) == count;
    rows.at(0).check(fits || !rows.is_used(i),
                     "its columns differ in length. Give each a value for every row.");
    if (fits) all.push_back(i);
    if (rows.is_used(i)) used.push_back(i);
    if (!columns[i].ticks.empty()) rows.spare().note_times(i);
  }
  std::vector<Digits> digits(columns.size());
  std::vector<std::string_view> cells(columns.size());
  for (std::size_t row = 0; row < count; ++row) {
    const Location where = rows.at(++line);
    for (const u32 i : rows.spare().is_sampling() ? all : used)
      cells[i] = cell_of(columns[i], row, digits[i], where);
    rows.take_row(cells, line);
  }
}

}  // namespace
}  // namespace logs

Log log_from_batches(const std::function<std::vector<LogColumn>()>& next, const std::string& name,
                     const LogOptions& options) {
  logs::RowReader rows(name, options);
  u64 line = 0;
  for (std::vector<LogColumn> columns = next(); !columns.empty(); columns = next())
    logs::read_batch(columns, rows, line);
  return std::move(rows).finish();
}

Log log_from_columns(const std::vector<LogColumn>& columns, const std::string& name,
                     const LogOptions& options) {
  return log_from_batches([left = columns]() mutable { return std::exchange(left, {}); }, name,
                          options);
}

}  // namespace tracegap

// Tables as spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::batching {

struct TableRow {
  u32 line;
  std::vector<std::string> cells;  ///< Trimmed, and without the empty ones at the end.
};

struct Table {
  char separator;
  TableRow header;
  std::vector<TableRow> rows;  ///< Without blank ones.
};

/// The header is the first row that has all of `columns`, in any letter case, between commas,
/// semicolons or tabs. Throws `InputError`.
Table parse_table(std::string_view text, const std::string& name,
                  const std::vector<std::string>& columns);

}  // namespace tracegap::batching

// A reader for each format of log. Each throws `InputError`.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "host/io/logs/rows.hpp"

namespace tracegap::logs {

/// Text in pieces, each valid until the next is asked for. The first is large enough to hold any
/// header, and an empty one is the end.
using NextPiece = std::function<std::string_view()>;

/// Whether a line near the top of the text names a log's episodes and observations.
bool has_log_header(std::string_view text, const ColumnNames& names);

void read_table(std::string_view first, const NextPiece& next, RowReader& rows);
void read_json_lines(std::string_view first, const NextPiece& next, RowReader& rows);
void read_xes(std::string_view first, const NextPiece& next, RowReader& rows);

}  // namespace tracegap::logs

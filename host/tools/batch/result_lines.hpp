// A row's result as one line of JSON.
#pragma once

#include <string>

#include "host/io/text/json.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap::batching {

inline constexpr const char* kOutOfMemory = "out of memory. Lower `max_memory` or `jobs`.";

/// Writes the files that a row asks for, and returns the fields of its result. Output is the
/// business of the layer above.
using FinishRow = formats::Json (*)(const Task& task, const std::variant<Comparison, Diff>& result);

std::string result_line(const BatchPlan& plan, std::size_t task, formats::Json fields);
std::string error_line(const BatchPlan& plan, std::size_t task, const std::string& error);

/// A line from an earlier run, with this row's number and other columns.
std::string renewed_line(const BatchPlan& plan, std::size_t task, const std::string& line);

struct ReadLine {
  BatchRow row;
  std::string fingerprint;  ///< Empty for a row that failed.
};

/// Throws `InputError` if it is not such a line.
ReadLine read_line(std::string_view line, const std::string& file, std::size_t number);
/// Of a line that this run has made, with its line end.
BatchRow row_in(std::string_view line);

}  // namespace tracegap::batching

// A batch's results, as lines of JSON.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "host/tools/batch/task.hpp"

namespace tracegap::batching {

/// A result's fields, or those of an earlier line, with the task's own number and columns.
std::string result_line(const BatchPlan& plan, std::size_t index, formats::Json fields);
/// Of a line that this run has made, with its line end.
BatchRow row_in(std::string_view line);

/// Where the results go that no row asks for any more. Empty if `output` is.
std::filesystem::path superseded_path(const std::filesystem::path& output);

/// The output of a batch. Whatever happens, it holds whole lines and at most one torn one, last.
class ResultsFile {
 public:
  /// Locks it against other batches. All of these throw `Error`.
  explicit ResultsFile(std::filesystem::path path);
  ResultsFile(const ResultsFile&) = delete;
  ResultsFile& operator=(const ResultsFile&) = delete;
  ~ResultsFile();

  /// Returns the line for each task that has one, or else an empty string, and leaves just those in
  /// the file. Results that no row asks for any more are moved to a file beside it, unless a row
  /// of the same models cannot run just now.
  std::vector<std::string> resume(const BatchPlan& plan, std::vector<std::string>& notes);

  /// Appends a task's line, unless the file keeps an earlier result in its place.
  void add(std::size_t task, std::string_view line);

 private:
  void append(std::string_view lines);
  void open_and_lock();

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::set<std::size_t> held_;
};

}  // namespace tracegap::batching

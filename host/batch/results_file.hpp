#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/batch/task.hpp"

namespace tracegap::batching {

/// The output of a batch. Whatever happens, it holds whole lines and at most one torn one, last.
class ResultsFile {
 public:
  /// Locks it against other batches. All of these throw `Error`.
  explicit ResultsFile(std::filesystem::path path);
  ResultsFile(const ResultsFile&) = delete;
  ResultsFile& operator=(const ResultsFile&) = delete;
  ~ResultsFile();

  /// Returns the line for each task that has one, or else an empty string, and leaves just those in
  /// the file. Results that no row asks for any more are moved to a file beside it.
  std::vector<std::string> resume(const Plan& plan, std::vector<std::string>& notes);

  void append(std::string_view lines);

 private:
  void open_and_lock();

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace tracegap::batching

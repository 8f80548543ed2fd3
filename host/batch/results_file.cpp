#include "host/batch/results_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <utility>

#include "host/base/files.hpp"
#include "host/batch/result_lines.hpp"
#include "host/formats/text.hpp"
#include "tracegap/error.hpp"

namespace tracegap::batching {

ResultsFile::ResultsFile(std::filesystem::path path) : path_(std::move(path)) {
  open_and_lock();
}

ResultsFile::~ResultsFile() {
  fsync(descriptor_);
  close(descriptor_);
}

void ResultsFile::open_and_lock() {
  const int opened = open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (opened < 0)
    throw Error(fmt::format("{}: cannot write it ({}). Check the folder.", path_.string(),
                            std::strerror(errno)));
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  // Some network file systems have no locks, and that is no reason to refuse.
  if (std::filesystem::is_regular_file(path_) && flock(opened, LOCK_EX | LOCK_NB) != 0 &&
      errno == EWOULDBLOCK) {
    close(opened);
    throw Error(fmt::format(
        "{}: another batch is writing it. Wait for that one, or give `output` another name.",
        path_.string()));
  }
  descriptor_ = opened;
}

std::vector<std::string> ResultsFile::resume(const Plan& plan, std::vector<std::string>& notes) {
  std::vector<std::string> lines(plan.tasks.size());
  if (!std::filesystem::is_regular_file(path_)) return lines;
  std::multimap<std::string, std::size_t> wanted;
  for (std::size_t task = 0; task < lines.size(); ++task)
    wanted.emplace(plan.tasks[task].fingerprint, task);
  std::ifstream file(path_);
  if (!file) throw Error(fmt::format("{}: cannot read it. Check its permissions.", path_.string()));
  std::string kept;
  std::string superseded;
  bool changed = false;
  std::size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    constexpr std::string_view kOpening = R"({"format":"tracegap-result")";
    const bool is_torn =
        file.eof() && kOpening.starts_with(std::string_view(line).substr(0, kOpening.size()));
    const std::string fingerprint =
        is_torn || trimmed(line).empty() ? "" : read_line(line, path_.string(), number).fingerprint;
    const auto task = wanted.lower_bound(fingerprint);
    if (fingerprint.empty() || task == wanted.end() || task->first != fingerprint) {
      if (!fingerprint.empty()) superseded += line + '\n';
      changed = true;
      continue;
    }
    kept += lines[task->second] = renewed_line(plan, task->second, line);
    changed = changed || file.eof() || lines[task->second] != line + '\n';
    wanted.erase(task);
  }
  if (!superseded.empty()) {
    const std::string aside = path_.string() + ".superseded";
    ResultsFile(aside).append(superseded);
    notes.push_back(
        fmt::format("Results for rows that have changed or gone were moved to {}.", aside));
  }
  if (changed) {
    write_file(path_, kept);
    open_and_lock();
  }
  return lines;
}

void ResultsFile::append(std::string_view lines) {
  const off_t before = lseek(descriptor_, 0, SEEK_END);
  while (!lines.empty()) {
    const ssize_t written = write(descriptor_, lines.data(), lines.size());
    if (written < 0 && errno != EINTR) {
      const std::string cause = std::strerror(errno);
      // If this fails too, the next run drops the torn line.
      [[maybe_unused]] const int trimmed = ftruncate(descriptor_, before);
      throw Error(
          fmt::format("{}: cannot write it ({}). The finished rows are kept: free some space, and "
                      "run this again.",
                      path_.string(), cause));
    }
    lines.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

}  // namespace tracegap::batching

#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace tracegap {

/// Finds out before a run, not after it, that an output would overwrite an input or another output.
/// Links and other names for one file count as that file. An empty path, a device and a pipe pass.
class OutputGuard {
 public:
  /// Give all inputs before any output.
  void reads(const std::filesystem::path& path);
  /// `writer` begins a sentence, as "`report`" does. Throws `Error`.
  void writes(const std::string& writer, const std::filesystem::path& path);

 private:
  /// By the file's identity: its writer, or nothing for an input.
  std::map<std::string, std::string> uses_;
};

/// Throws `Error` unless the path is empty or could be written.
void check_writable(const std::string& writer, const std::filesystem::path& path);

}  // namespace tracegap

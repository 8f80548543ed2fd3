#include "host/core/output_guard.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracegap/error.hpp"

namespace tracegap {
namespace {

namespace fs = std::filesystem;

/// Empty where nothing could be lost.
std::string identity_of(const fs::path& path) {
  if (path.empty()) return "";
  if (struct stat found{}; stat(path.c_str(), &found) == 0)
    return S_ISREG(found.st_mode) ? fmt::format("{}:{}", found.st_dev, found.st_ino) : "";
  std::error_code unresolved;
  return fs::weakly_canonical(fs::absolute(path), unresolved).string();
}

}  // namespace

void OutputGuard::reads(const fs::path& path) {
  uses_.try_emplace(identity_of(path));
}

void OutputGuard::writes(const std::string& writer, const fs::path& path) {
  const auto [use, fresh] = uses_.try_emplace(identity_of(path), writer);
  if (fresh || use->first.empty()) return;
  if (use->second.empty()) {
    throw Error(
        fmt::format("{} would overwrite the input {}. Name another file.", writer, path.string()));
  }
  throw Error(fmt::format("{} and {} would both write {}. Give each a file of its own.",
                          use->second, writer, path.string()));
}

void check_writable(const std::string& writer, const fs::path& path) {
  if (path.empty()) return;
  std::error_code missing;
  const fs::path folder = fs::absolute(path).parent_path();
  const bool has_folder = fs::is_directory(folder, missing) && access(folder.c_str(), W_OK) == 0;
  if (fs::is_directory(path, missing) || !(has_folder || fs::is_other(path, missing))) {
    throw Error(
        fmt::format("{} cannot write {}. Name a file in a folder that exists and is writable.",
                    writer, path.string()));
  }
}

}  // namespace tracegap

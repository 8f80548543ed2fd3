#include "host/cli/command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "tracegap/error.hpp"

namespace tracegap::cli {

bool Command::was_given(const std::string& option) const {
  return std::ranges::count(given, option) != 0;
}

ExitStatus status_of(Verdict verdict) {
  return verdict == Verdict::kDifferent ? kDifferent : kNoDifference;
}

void print_result(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write the result ({}).", std::strerror(errno)));
  }
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) fmt::print(stderr, "note: {}\n", note);
}

void add_reading_notes(std::vector<std::string>& notes, const std::vector<Model>& models) {
  for (auto model = models.rbegin(); model != models.rend(); ++model) {
    notes.insert(notes.begin(), model->notes().begin(), model->notes().end());
  }
}

void check_destination(const std::string& option, const std::string& path,
                       const std::vector<std::string>& inputs) {
  namespace fs = std::filesystem;
  if (path.empty()) return;
  std::error_code missing;
  for (const std::string& input : inputs) {
    if (!fs::equivalent(path, input, missing)) continue;
    throw Error(fmt::format("{} would overwrite the input {}. Name another file.", option, path));
  }
  const fs::path folder = fs::absolute(path).parent_path();
  const bool has_folder = fs::is_directory(folder, missing) && access(folder.c_str(), W_OK) == 0;
  if (fs::is_directory(path, missing) || !(has_folder || fs::is_other(path, missing))) {
    throw Error(fmt::format(
        "{} cannot write {}. Name a file in a folder that exists and is writable.", option, path));
  }
}

}  // namespace tracegap::cli

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <new>

#include "host/cli/arguments.hpp"
#include "host/cli/json_output.hpp"
#include "host/cli/labels.hpp"
#include "host/cli/text_output.hpp"
#include "host/cli/watch.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::cli {
namespace {

namespace fs = std::filesystem;

enum ExitStatus { kNoDifference = 0, kDifferent = 1, kTrouble = 2 };

void print_result(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write the result ({}).", std::strerror(errno)));
  }
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) fmt::print(stderr, "note: {}\n", note);
}

/// Finds out before a long run, not after it.
void check_policy_destination(const CompareCommand& command) {
  const fs::path path = fs::absolute(command.policy_out);
  std::error_code missing;
  if (fs::equivalent(path, command.first, missing) ||
      fs::equivalent(path, command.second, missing)) {
    throw Error(fmt::format("--policy-out would overwrite the model {}. Name another file.",
                            command.policy_out));
  }
  const fs::path folder = path.parent_path();
  const bool has_folder = fs::is_directory(folder, missing) && access(folder.c_str(), W_OK) == 0;
  if (fs::is_directory(path, missing) || !(has_folder || fs::is_other(path, missing))) {
    throw Error(
        fmt::format("--policy-out cannot write {}. Name a file in a folder that exists and "
                    "is writable.",
                    command.policy_out));
  }
}

Comparison compare_under_watch(const Model& first, const Model& second, CompareOptions options) {
  Watch watch(options);
  options.on_progress = [&](const Progress& progress) { return watch.update(progress); };
  return compare(first, second, options);
}

ExitStatus run(const CompareCommand& command) {
  const auto began = std::chrono::steady_clock::now();
  if (!command.policy_out.empty()) check_policy_destination(command);
  const Model first = read_model(command.first);
  const Model second = read_model(command.second);
  Comparison result = compare_under_watch(first, second, command.options);
  // A user of the command waits for the files to be read, too.
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  for (const Model* model : {&second, &first}) {
    result.notes.insert(result.notes.begin(), model->notes().begin(), model->notes().end());
  }
  print_notes(result.notes);
  print_result(command.json ? as_json(result, command.options)
                            : as_text(result, first, second, command.options));
  if (!command.policy_out.empty()) write_policy(result.policy, command.policy_out);
  return result.verdict == Verdict::kDifferent ? kDifferent : kNoDifference;
}

ExitStatus run(const InfoCommand& command) {
  const Model model = read_model(command.model);
  print_notes(model.notes());
  print_result(command.json ? as_json(model) : as_text(model));
  return kNoDifference;
}

ExitStatus run(const SelftestCommand& command) {
  const std::vector<BackendCheck> checks = selftest();
  print_result(command.json ? as_json(checks) : as_text(checks));
  return none_failed(checks) ? kNoDifference : kTrouble;
}

ExitStatus run(const PrintCommand& command) {
  print_result(command.text);
  return kNoDifference;
}

}  // namespace
}  // namespace tracegap::cli

int main(int argc, char** argv) {
  using namespace tracegap::cli;
  try {
    return std::visit([](const auto& command) { return run(command); },
                      parse_arguments(argc, argv));
  } catch (const std::bad_alloc&) {
    std::fputs("tracegap: out of memory. Lower --max-memory, or use a smaller model.\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracegap: %s\n", error.what());
  }
  return kTrouble;
}

// Commands on a terminal.
#include "host/cli/program.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "host/cli/arguments.hpp"
#include "host/core/stopwatch.hpp"
#include "host/core/text.hpp"

namespace tracegap::cli {
namespace {

std::atomic<bool> stop_requested = false;

// It stays installed, since tools such as `timeout` deliver one signal twice.
void request_stop(int /*signal*/) {
  stop_requested = true;
}

void print_result(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write the result ({}).", std::strerror(errno)));
  }
}

/// Shows progress if standard error is a terminal. Once a command reports progress, Ctrl-C and
/// SIGTERM become a request to stop.
class Terminal {
 public:
  ~Terminal() { clear_progress(); }

  bool update(const std::function<std::string()>& line) {
    if (!std::exchange(catches_signals_, true)) {
      std::signal(SIGINT, request_stop);
      std::signal(SIGTERM, request_stop);
    }
    if (line && on_terminal_ && since_shown_.seconds() >= 0.2) {
      fmt::print(stderr, "{}{}", kClearLine, line());
      shown_ = true;
      since_shown_ = {};
    }
    return !stop_requested;
  }

  void show(const commands::Output& output, bool json) {
    clear_progress();
    for (const std::string& note : output.notes) fmt::print(stderr, "note: {}\n", printable(note));
    if (!json) return print_result(output.text());
    print_result(printable(trimmed(output.batch != nullptr ? report::as_json(*output.batch)
                                                           : report::json_line(output.fields()))) +
                 '\n');
  }

 private:
  static constexpr const char* kClearLine = "\r\x1b[K";

  void clear_progress() {
    if (std::exchange(shown_, false)) std::fputs(kClearLine, stderr);
  }

  bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  bool catches_signals_ = false;
  bool shown_ = false;
  Stopwatch since_shown_;
};

int run_command(const std::vector<std::string>& arguments) {
  try {
    const commands::CommandEntry& entry = chosen_command(arguments);
    Terminal terminal;
    bool json = false;
    commands::Command command(
        entry.name,
        {Spelling::kFlag, [&](auto& syntax) { return parse_arguments(arguments, syntax, json); },
         [&](const auto& line) { return terminal.update(line); },
         [&](const auto& output) { terminal.show(output, json); }});
    return entry.run(command);
  } catch (const HelpWanted& help) {
    print_result(commands::respelled(help.what(), Spelling::kFlag));
    return commands::kNoDifference;
  }
}

}  // namespace

int run_program(const std::vector<std::string>& arguments) {
  // A limit on file size then fails a write, like a full disk, instead of ending the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run_command(arguments);
  } catch (const std::bad_alloc&) {
    std::fputs("tracegap: out of memory. Lower --max-memory, or use a smaller model.\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracegap: %s\n",
                 printable(commands::respelled(error.what(), Spelling::kFlag)).c_str());
  }
  return commands::kTrouble;
}

}  // namespace tracegap::cli

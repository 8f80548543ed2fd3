#include "host/cli/watch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

#include "host/report/words.hpp"

namespace tracegap::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

std::atomic<bool> stop_requested = false;

// It stays installed, since tools such as `timeout` deliver one interrupt twice.
void request_stop(int /*signal*/) {
  stop_requested = true;
}

}  // namespace

Watch::Watch() : on_terminal_(isatty(STDERR_FILENO) == 1) {
  std::signal(SIGINT, request_stop);
}

Watch::~Watch() {
  if (shown_) std::fputs(kClearLine, stderr);
}

bool Watch::update(const std::function<std::string()>& line) {
  if (on_terminal_ && stopwatch_.seconds() - last_shown_ >= 0.2) {
    fmt::print(stderr, "{}{}", kClearLine, line());
    shown_ = true;
    last_shown_ = stopwatch_.seconds();
  }
  return !stop_requested;
}

std::string Watch::with_time_left(double done, const std::string& text) const {
  if (done <= 0) return "  0%  " + text;
  return fmt::format("{:3.0f}%  {}, {:.0f} s left", 100 * done, text,
                     stopwatch_.seconds() * (1 - done) / done);
}

CompareOptions Watch::watching(CompareOptions options) {
  options.on_progress = [this, budget = options.episodes,
                         alpha = options.alpha](const Progress& progress) {
    return update([&] {
      return with_time_left(
          static_cast<double>(progress.episodes) / static_cast<double>(budget),
          fmt::format("{} episodes, {}, {}", report::grouped(progress.episodes),
                      progress.evaluating ? "evaluating" : "learning",
                      progress.p_value <= alpha ? "different" : "undetected so far"));
    });
  };
  return options;
}

ExactOptions Watch::watching(ExactOptions options) {
  options.on_progress = [this](const ExactProgress& progress) {
    return update([&] {
      return fmt::format("between {:.6g} and {:.6g}, after {} histories and {:.0f} s", progress.low,
                         progress.high, report::grouped(progress.histories), stopwatch_.seconds());
    });
  };
  return options;
}

}  // namespace tracegap::cli

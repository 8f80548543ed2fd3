#include "host/cli/watch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

#include "host/cli/text_output.hpp"

namespace tracegap::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

std::atomic<bool> stop_requested = false;

// It stays installed, since tools such as `timeout` deliver one interrupt twice.
void request_stop(int /*signal*/) {
  stop_requested = true;
}

}  // namespace

Watch::Watch(const CompareOptions& options)
    : budget_(options.episodes), alpha_(options.alpha), on_terminal_(isatty(STDERR_FILENO) == 1) {
  std::signal(SIGINT, request_stop);
}

Watch::~Watch() {
  if (shown_) std::fputs(kClearLine, stderr);
}

bool Watch::update(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (on_terminal_ && now - last_shown_ >= std::chrono::milliseconds(200)) {
    const double done = static_cast<double>(progress.episodes) / static_cast<double>(budget_);
    const double elapsed = std::chrono::duration<double>(now - began_).count();
    fmt::print(stderr, "{}{:3.0f}%  {} episodes, {}, {}, {:.0f} s left", kClearLine, 100 * done,
               grouped(progress.episodes), progress.evaluating ? "evaluating" : "learning",
               progress.p_value <= alpha_ ? "different" : "undetected so far",
               elapsed * (1 - done) / done);
    shown_ = true;
    last_shown_ = now;
  }
  return !stop_requested;
}

}  // namespace tracegap::cli

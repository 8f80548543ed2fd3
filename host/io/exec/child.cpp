#include "host/io/exec/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "host/core/text.hpp"

namespace tracegap::live {
namespace {

/// Time for an interpreter to shut down, and not so long that a stuck one holds up the result.
constexpr double kSecondsToExit = 1;
/// `waitid` has no timeout. This adds nothing to an exit that one would notice.
constexpr useconds_t kMicrosecondsBetweenLooks = 1000;
/// Soon enough that Ctrl-C seems immediate.
constexpr int kMillisecondsBetweenAsking = 20;
/// An answer may take this long though its run has ended, which leaves the program fit for another.
constexpr double kSecondsOfGrace = 0.5;
/// One that has by then taken this many times as long as any before it is not slow, but stuck.
constexpr double kStuckFactor = 10;
/// What a Linux pipe holds, so that one read empties it.
constexpr std::size_t kPipeBytes = 65536;
/// A thousand bytes for each episode of the largest batch. More is output that never ends its line.
constexpr std::size_t kLongestLine = std::size_t{64} << 20;

}  // namespace

Child::Child(const std::string& command, ProcessOptions options)
    : name_("exec:" + command), options_(std::move(options)) {
  if (pipe2(input_.ends.data(), O_CLOEXEC) != 0 || pipe2(output_.ends.data(), O_CLOEXEC) != 0)
    fail("could not be given a pipe ({}).", std::strerror(errno));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input_.ends[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output_.ends[1], STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::array<std::string, 3> words{"sh", "-c", command};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  const int error = posix_spawn(&id_, "/bin/sh", &files, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) fail("could not be started ({}).", std::strerror(error));
  output_.close_writer();
  fcntl(input_.ends[1], F_SETFL, O_NONBLOCK);
}

Child::~Child() {
  input_.close_writer();
  static_cast<void>(ending_within(is_abandoned_ ? 0 : kSecondsToExit));
  kill(-id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::string Child::ending_within(double seconds) const {
  for (const Stopwatch stopwatch;; usleep(kMicrosecondsBetweenLooks)) {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        info.si_pid != 0) {
      return info.si_code == CLD_EXITED
                 ? fmt::format("exited with status {}", info.si_status)
                 : fmt::format("died of signal {} ({})", info.si_status, strsignal(info.si_status));
    }
    if (stopwatch.seconds() >= seconds) return "";
  }
}

void Child::check_patience(double waited) {
  if (waited * 1000 < kMillisecondsBetweenAsking) return;
  is_abandoned_ = true;
  if (waited > options_.timeout)
    fail("gave no answer within {:g} s. Flush its output after each answer, or raise `timeout`.",
         options_.timeout);
  if (options_.keep_waiting && !options_.keep_waiting()) fail<Abandoned>("was interrupted.");
  if (run_goes_on_ && !run_goes_on_() && waited > kSecondsOfGrace) {
    if (waited < kStuckFactor * longest_wait_) fail<Abandoned>("was still at work.");
    fail(
        "had given no answer for {:.1f} s when the `time_limit` came. Flush its output after each "
        "answer, or raise that limit.",
        waited);
  }
  is_abandoned_ = false;
}

void Child::transfer(std::string_view& unsent, const Stopwatch& waited) {
  const auto fail_as_gone = [&](const std::string& ending) {
    fail("{} before it answered. Run it by hand to see why.",
         ending.empty() ? "closed its output" : ending);
  };
  check_patience(waited.seconds());
  std::array<pollfd, 2> ends{
      {{output_.ends[0], POLLIN, 0}, {unsent.empty() ? -1 : input_.ends[1], POLLOUT, 0}}};
  if (poll(ends.data(), ends.size(), kMillisecondsBetweenAsking) <= 0) {
    // Something that it started may keep its output open.
    if (const std::string ending = ending_within(0);
        !ending.empty() && poll(ends.data(), 1, 0) == 0)
      fail_as_gone(ending);
    return;
  }
  if (ends[1].revents != 0)
    unsent.remove_prefix(std::max<ssize_t>(write(input_.ends[1], unsent.data(), unsent.size()), 0));
  if (ends[0].revents == 0) return;
  std::array<char, kPipeBytes> buffer;
  const ssize_t size = read(output_.ends[0], buffer.data(), buffer.size());
  if (size == 0) fail_as_gone(ending_within(kSecondsToExit));
  if (size > 0) received_.append(buffer.data(), size);
}

std::string Child::exchange(std::string_view text) {
  if (is_abandoned_) fail<Abandoned>("still owes an answer to an earlier run.");
  const Stopwatch waited;
  for (std::size_t searched = 0;;) {
    if (const std::size_t end = received_.find('\n', searched);
        end != std::string::npos && text.empty()) {
      std::string line(trimmed(std::string_view(received_).substr(0, end)));
      received_.erase(0, end + 1);
      // The greeting waits for the program to start, and says nothing of its pace.
      if (run_goes_on_ && !line.empty()) longest_wait_ = std::max(longest_wait_, waited.seconds());
      if (!line.empty()) return line;
      searched = 0;
      continue;
    }
    if (text.empty()) searched = received_.size();
    if (received_.size() > kLongestLine)
      fail("wrote more than 64 MiB for one answer. End each answer with a newline.");
    transfer(text, waited);
  }
}

std::string Child::receive(std::size_t bytes) {
  const Stopwatch waited;
  received_.reserve(bytes);
  for (std::string_view nothing; received_.size() < bytes;) transfer(nothing, waited);
  std::string taken = std::exchange(received_, received_.substr(bytes));
  taken.resize(bytes);
  return taken;
}

}  // namespace tracegap::live

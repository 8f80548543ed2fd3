#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "host/core/stopwatch.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// A shell command in a process group of its own, spoken to a line at a time. Failures throw an
/// `Error` that names it.
class Child {
 public:
  Child(const std::string& command, ProcessOptions options);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Closes its input, gives it a moment to leave, and then kills the group.
  ~Child();

  [[nodiscard]] const std::string& name() const { return name_; }

  /// It gives up waiting soon after this says false, and can then no longer be spoken to.
  void wait_while(const std::function<bool()>& run_goes_on) { run_goes_on_ = run_goes_on; }

  /// Sends the text, and returns the next line that is not blank.
  std::string exchange(std::string_view text);
  /// The bytes that follow the last line.
  std::string receive(std::size_t bytes);

 private:
  struct Pipe {
    ~Pipe() {
      for (const int end : ends) close(end);
    }
    void close_writer() { close(std::exchange(ends[1], -1)); }

    /// For reading, and for writing.
    std::array<int, 2> ends{-1, -1};
  };

  template <class Failure = Error, class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> fault, Args&&... args) const {
    throw Failure(name_ + " " + fmt::format(fault, std::forward<Args>(args)...));
  }

  /// How it ended, or empty if it is still running after this long. It is not reaped.
  [[nodiscard]] std::string ending_within(double seconds) const;

  void check_patience(double waited);
  /// Waits a moment, writes what it can of `unsent`, and reads what has come.
  void transfer(std::string_view& unsent, const Stopwatch& waited);

  std::string name_;
  ProcessOptions options_;
  std::function<bool()> run_goes_on_;
  double longest_wait_ = 0;
  bool is_abandoned_ = false;
  /// Its reading end stays open here too, so a write never raises SIGPIPE.
  Pipe input_;
  Pipe output_;
  pid_t id_ = 0;
  std::string received_;
};

}  // namespace tracegap::live

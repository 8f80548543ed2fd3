#pragma once

#include <functional>
#include <string>

#include "host/run/stopwatch.hpp"
#include "tracegap/exact.hpp"

namespace tracegap::cli {

/// Shows the progress of a run if standard error is a terminal, and turns Ctrl-C into a request to
/// stop.
class Watch {
 public:
  Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Shows the line if one is due. Returns whether the run should go on.
  bool update(const std::function<std::string()>& line);

  /// " 40%  <text>, 12 s left"
  [[nodiscard]] std::string with_time_left(double done, const std::string& text) const;

  /// The same options, reporting to this watch.
  CompareOptions watching(CompareOptions options);
  ExactOptions watching(ExactOptions options);

 private:
  bool on_terminal_;
  bool shown_ = false;
  Stopwatch stopwatch_;
  double last_shown_ = 0;
};

}  // namespace tracegap::cli

#include "host/commands/watch.hpp"

#include <fmt/format.h>

#include "host/base/stopwatch.hpp"
#include "host/base/text.hpp"

namespace tracegap::commands {
namespace {

std::string with_time_left(double done, const std::string& text, const Stopwatch& stopwatch) {
  if (done <= 0) return "  0%  " + text;
  return fmt::format("{:3.0f}%  {}, {:.0f} s left", 100 * done, text,
                     stopwatch.seconds() * (1 - done) / done);
}

}  // namespace

CompareOptions watched(CompareOptions options, Frontend& frontend) {
  options.on_progress = [&frontend, budget = options.episodes, alpha = options.alpha,
                         stopwatch = Stopwatch()](const Progress& progress) {
    return frontend.update([&] {
      return with_time_left(
          static_cast<double>(progress.episodes) / static_cast<double>(budget),
          fmt::format("{} episodes, {}, {}", grouped(progress.episodes),
                      progress.evaluating ? "evaluating" : "learning",
                      progress.p_value <= alpha ? "different" : "undetected so far"),
          stopwatch);
    });
  };
  return options;
}

ExactOptions watched(ExactOptions options, Frontend& frontend) {
  options.on_progress = [&frontend, stopwatch = Stopwatch()](const ExactProgress& progress) {
    return frontend.update([&] {
      return fmt::format("between {:.6g} and {:.6g}, after {} histories and {:.0f} s", progress.low,
                         progress.high, grouped(progress.histories), stopwatch.seconds());
    });
  };
  return options;
}

BatchOptions watched(BatchOptions options, Frontend& frontend) {
  options.on_progress = [&frontend, stopwatch = Stopwatch()](const BatchProgress& progress) {
    return frontend.update([&] {
      return with_time_left(progress.share,
                            fmt::format("{} of {} rows", progress.finished, progress.rows),
                            stopwatch);
    });
  };
  return options;
}

std::function<void()> stop_on_request(Frontend& frontend) {
  return [&frontend, stopwatch = Stopwatch()] {
    if (!frontend.update([&] { return fmt::format("working, for {:.0f} s", stopwatch.seconds()); }))
      throw Error("interrupted.");
  };
}

}  // namespace tracegap::commands

#include "host/cli/commands/watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/stopwatch.hpp"
#include "host/core/text.hpp"

namespace tracegap::commands {
namespace {

/// Leaves the longest line within 80 columns.
constexpr int kBarWidth = 10;

std::string progress_bar(double share, const std::string& text, const Stopwatch& stopwatch) {
  const double done = std::clamp(share, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
  return fmt::format(
      "[{:.<{}}] {:3.0f}%  {}{}", filled, kBarWidth, 100 * done, text,
      done > 0 ? fmt::format(", {:.0f} s left", stopwatch.seconds() * (1 - done) / done) : "");
}

}  // namespace

CompareOptions watched(CompareOptions options, Frontend& frontend) {
  options.on_progress = [&frontend, budget = options.episodes.value_or(kDefaultEpisodes),
                         alpha = options.alpha, stopwatch = Stopwatch()](const Progress& progress) {
    return frontend.update([&] {
      const char* verdict = progress.p_value <= alpha ? "different" : "undetected";
      if (progress.steps > 0) {
        return progress_bar(progress.share,
                            fmt::format("{} steps, {} so far", grouped(progress.steps), verdict),
                            stopwatch);
      }
      return progress_bar(
          progress.share > 0 ? progress.share
                             : static_cast<double>(progress.episodes) / static_cast<double>(budget),
          fmt::format("{} episodes, {}, {}", grouped(progress.episodes),
                      progress.evaluating ? "evaluating" : "learning", verdict),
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

DiffOptions watched(DiffOptions options, Frontend& frontend) {
  options.comparing = watched(options.comparing, frontend);
  options.on_progress = [&frontend, stopwatch = Stopwatch()](const DiffProgress& progress) {
    return frontend.update([&] {
      return progress_bar(progress.share,
                          fmt::format("{}, between {:.4g} and {:.4g}",
                                      progress.verdict == Verdict::kUndetected  ? "no verdict yet"
                                      : progress.verdict == Verdict::kDifferent ? "different"
                                                                                : "equivalent",
                                      progress.low, progress.high),
                          stopwatch);
    });
  };
  return options;
}

BatchOptions watched(BatchOptions options, Frontend& frontend) {
  options.on_progress = [&frontend, stopwatch = Stopwatch()](const BatchProgress& progress) {
    return frontend.update([&] {
      return progress_bar(progress.share,
                          fmt::format("{} of {} rows", progress.finished, progress.rows),
                          stopwatch);
    });
  };
  return options;
}

RefineOptions watched(RefineOptions options, Frontend& frontend) {
  options.on_progress = [&frontend, budget = options.episodes,
                         stopwatch = Stopwatch()](const RefineProgress& progress) {
    return frontend.update([&] {
      return progress_bar(
          static_cast<double>(progress.episodes) / static_cast<double>(budget),
          fmt::format("{} episodes, {}", grouped(progress.episodes),
                      progress.judging
                          ? "judging"
                          : fmt::format("{} states, {} rows new", progress.states, progress.rows)),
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

// Lines of progress for each kind of run.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "host/cli/commands/command.hpp"
#include "host/core/text.hpp"

namespace tracegap::commands {

/// Leaves the longest line within 80 columns.
inline constexpr int kBarWidth = 10;

inline std::string progress_bar(double share, double seconds, const std::string& text) {
  const double done = std::clamp(share, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
  return fmt::format("[{:.<{}}] {:3.0f}%  {}{}", filled, kBarWidth, 100 * done, text,
                     done > 0 ? fmt::format(", {:.0f} s left", seconds * (1 - done) / done) : "");
}

inline std::string progress_line(const CompareOptions& options, double seconds,
                                 const Progress& progress) {
  const auto [episodes, p_value, evaluating, steps, share] = progress;
  const char* verdict = p_value <= options.alpha ? "different" : "undetected";
  if (steps > 0)
    return progress_bar(share, seconds,
                        fmt::format("{} steps, {} so far", grouped(steps), verdict));
  const auto budget = static_cast<double>(options.episodes.value_or(kDefaultEpisodes));
  return progress_bar(share > 0 ? share : static_cast<double>(episodes) / budget, seconds,
                      fmt::format("{} episodes, {}, {}", grouped(episodes),
                                  evaluating ? "evaluating" : "learning", verdict));
}

inline std::string progress_line(const ExactOptions&, double seconds,
                                 const ExactProgress& progress) {
  return fmt::format("between {:.6g} and {:.6g}, after {} histories and {:.0f} s", progress.low,
                     progress.high, grouped(progress.histories), seconds);
}

inline std::string progress_line(const DiffOptions&, double seconds, const DiffProgress& progress) {
  const char* verdict = progress.verdict == Verdict::kUndetected  ? "no verdict yet"
                        : progress.verdict == Verdict::kDifferent ? "different"
                                                                  : "equivalent";
  return progress_bar(
      progress.share, seconds,
      fmt::format("{}, between {:.4g} and {:.4g}", verdict, progress.low, progress.high));
}

inline std::string progress_line(const BatchOptions&, double seconds,
                                 const BatchProgress& progress) {
  return progress_bar(progress.share, seconds,
                      fmt::format("{} of {} rows", progress.finished, progress.rows));
}

inline std::string progress_line(const RefineOptions& options, double seconds,
                                 const RefineProgress& progress) {
  const std::string size = fmt::format("{} states, {} rows new", progress.states, progress.rows);
  return progress_bar(
      static_cast<double>(progress.episodes) / static_cast<double>(options.episodes), seconds,
      grouped(progress.episodes) + " episodes, " + (progress.judging ? "judging" : size));
}

/// The same options, reporting to the front end. A run that has no result so far is ended by an
/// `Error` when it is asked to stop.
template <class Group>
Group watched(Group options, const Command& command) {
  const auto& update = command.frontend.update;
  if constexpr (std::is_invocable_v<decltype(options.on_progress)>) {
    options.on_progress = [&update, stopwatch = Stopwatch()] {
      const auto line = [&] { return fmt::format("working, for {:.0f} s", stopwatch.seconds()); };
      if (!update(line)) throw Error("interrupted.");
    };
  } else {
    options.on_progress = [&update, options, stopwatch = Stopwatch()](const auto& progress) {
      return update([&] { return progress_line(options, stopwatch.seconds(), progress); });
    };
  }
  return options;
}

}  // namespace tracegap::commands

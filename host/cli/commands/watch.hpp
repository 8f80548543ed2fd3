// Lines of progress for each kind of run.
#pragma once

#include <fmt/format.h>

#include "host/cli/commands/command.hpp"

namespace tracegap::commands {

std::string progress_line(const CompareOptions& options, double seconds, const Progress& progress);
std::string progress_line(const ExactOptions&, double seconds, const ExactProgress& progress);
std::string progress_line(const DiffOptions&, double seconds, const DiffProgress& progress);
std::string progress_line(const BatchOptions&, double seconds, const BatchProgress& progress);
std::string progress_line(const RefineOptions& options, double seconds,
                          const RefineProgress& progress);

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

// A log, described.
#include <fmt/format.h>

#include <algorithm>

#include "host/report/fields.hpp"
#include "host/report/words.hpp"
#include "host/systems/logs/log_data.hpp"

namespace tracegap::report {
namespace {

/// The steps of its shortest episode, and of its longest.
std::pair<u32, u32> lengths_in(const LogData& log) {
  u32 least = ~u32{0};
  u32 most = 0;
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    const u32 steps =
        log.starts[episode + 1] - log.starts[episode] - (log.observed_at_reset ? 1 : 0);
    least = std::min(least, steps);
    most = std::max(most, steps);
  }
  return {least, most};
}

std::string values_in(const logs::LogSeries& series) {
  if (series.is_real()) return counted(series.numbers.size(), "real number", "real numbers");
  if (series.is_absent()) return "none";
  return fmt::format("{:<7} {}", series.names.size(), list_names(names_of(series.names)));
}

}  // namespace

std::string as_text(const Log& log) {
  const LogData& data = log.data();
  const auto [least, most] = lengths_in(data);
  const auto item = [](std::string_view label, const std::string& text) {
    return line(fmt::format("  {:<14}{}", label, text));
  };
  return line(log.name() + " is a valid log") + '\n' +
         item("Episodes",
              grouped(log.episodes()) +
                  (log.observed_at_reset() ? ", each with an observation at reset" : "")) +
         item("Steps", fmt::format("{}, from {} to {} in an episode", grouped(log.steps()),
                                   grouped(least), grouped(most))) +
         item("Actions", values_in(data.actions)) +
         item("Observations", values_in(data.observations)) +
         item("Rewards", log.has_rewards() ? "recorded" : "none") +
         item("Endings", log.has_endings() ? counted(std::ranges::count(data.terminated, true),
                                                     "episode terminated", "episodes terminated")
                                           : "not recorded");
}

Json fields_of(const Log& log, const std::vector<std::string>& notes) {
  const LogData& data = log.data();
  return {
      {"episodes", log.episodes()},
      {"steps", log.steps()},
      {"actions", log.actions().size()},
      {"observations", log.observations().size()},
      {"action_names", names_of(log.actions())},
      {"observation_names", names_of(log.observations())},
      {"action_numbers", data.actions.numbers.size()},
      {"observation_numbers", data.observations.numbers.size()},
      {"longest_episode", lengths_in(data).second},
      {"observed_at_reset", log.observed_at_reset()},
      {"rewards", log.has_rewards()},
      {"terminated", log.has_endings() ? Json(std::ranges::count(data.terminated, true)) : Json()},
      {"notes", notes},
  };
}

}  // namespace tracegap::report

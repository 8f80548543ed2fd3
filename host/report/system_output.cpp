// Results about one model, one log, or this machine.
#include <fmt/format.h>

#include <algorithm>

#include "host/report/fields.hpp"
#include "host/report/labels.hpp"
#include "host/report/words.hpp"
#include "host/systems/logs/log_data.hpp"

namespace tracegap::report {
namespace {

std::string item(std::string_view label, const std::string& text) {
  return line(fmt::format("  {:<14}{}", label, text));
}

std::string listed(const Symbols& symbols) {
  return fmt::format("{:<7} {}", symbols.size(),
                     symbols.numbered() ? "(numbered)" : list_names(names_of(symbols)));
}

std::string listed(const logs::LogSeries& series) {
  if (series.is_real()) return counted(series.numbers.size(), "real number", "real numbers");
  if (series.is_absent()) return "none";
  return fmt::format("{:<7} {}", series.names.size(), list_names(names_of(series.names)));
}

/// Its own fields, and then those that models and logs share.
Json system_fields(const auto& system, const std::vector<std::string>& notes, Json fields) {
  fields.update({{"actions", system.actions().size()},
                 {"observations", system.observations().size()},
                 {"action_names", names_of(system.actions())},
                 {"observation_names", names_of(system.observations())},
                 {"observed_at_reset", system.observed_at_reset()},
                 {"notes", notes}});
  return fields;
}

}  // namespace

std::string as_text(const Psr& psr) {
  const std::size_t rank = psr.core_tests.size();
  std::string text = fmt::format(
      "A PSR with {}{}\n\n", counted(rank, "core test", "core tests"),
      rank == psr.full_rank ? ""
                            : fmt::format(", of the {} that it takes to be exact", psr.full_rank));
  for (std::size_t i = 0; i < rank; ++i)
    text += line(fmt::format("{:>5}. {}", i + 1, in_one_line(psr.core_tests[i])));
  return text;
}

std::string as_text(const Model& model) {
  const char* kind = model.is_psr()                ? "PSR"
                     : model.is_nondeterministic() ? "non-deterministic machine"
                                                   : "model";
  std::string text = line(model.name() + " is a valid " + kind) + '\n' +
                     item(model.is_psr() ? "Core tests" : "States", listed(model.states())) +
                     item("Actions", listed(model.actions())) +
                     item("Observations", listed(model.observations()));
  if (model.is_psr()) return text;
  const auto starts = std::ranges::count_if(model.start(), [](double it) { return it != 0; });
  const char* reset = model.observed_at_reset() ? ", and shows an observation at reset" : "";
  return text + item("Starts in", counted(starts, "state", "possible states") + reset);
}

Json fields_of(const Model& model, const std::vector<std::string>& notes) {
  return system_fields(model, notes,
                       {{"states", model.states().size()},
                        {"psr", model.is_psr()},
                        {"nondeterministic", model.is_nondeterministic()}});
}

std::string as_text(const Log& log) {
  const LogData& data = log.data();
  const auto [least, most] = data.lengths();
  const char* reset = log.observed_at_reset() ? ", each with an observation at reset" : "";
  return line(log.name() + " is a valid log") + '\n' + item("Columns", list_names(data.columns)) +
         item("Begins", log.first_steps()) + item("Episodes", grouped(log.episodes()) + reset) +
         item("Steps", fmt::format("{}, from {} to {} in an episode", grouped(log.steps()),
                                   grouped(least), grouped(most))) +
         item("Actions", listed(data.actions)) + item("Observations", listed(data.observations)) +
         item("Rewards", log.has_rewards() ? "recorded" : "none") +
         item("Endings", log.has_endings() ? counted(std::ranges::count(data.terminated, true),
                                                     "episode terminated", "episodes terminated")
                                           : "not recorded");
}

Json fields_of(const Log& log, const std::vector<std::string>& notes) {
  const LogData& data = log.data();
  const Json terminated = std::ranges::count(data.terminated, true);
  return system_fields(log, notes,
                       {{"episodes", log.episodes()},
                        {"steps", log.steps()},
                        {"action_numbers", data.actions.numbers.size()},
                        {"observation_numbers", data.observations.numbers.size()},
                        {"longest_episode", data.lengths().second},
                        {"columns", data.columns},
                        {"first_steps", log.first_steps()},
                        {"rewards", log.has_rewards()},
                        {"terminated", log.has_endings() ? terminated : Json()}});
}

std::string as_text(const Perturbed& result) {
  std::string text = fmt::format("Changed {}. The largest changes:\n\n",
                                 counted(result.rows, "distribution", "distributions"));
  for (const auto& [action, state, outcome, before, after] : result.changes) {
    text += line(fmt::format("  action {}, state {}: {} went from {:.6g} to {:.6g}", action, state,
                             outcome, before, after));
  }
  return text;
}

std::string as_text(const std::vector<BackendCheck>& checks) {
  std::string text;
  for (const BackendCheck& check : checks) {
    text += fmt::format("{:<8} {:<22} {}\n", label(check.status), check.backend, check.detail);
  }
  return text;
}

}  // namespace tracegap::report

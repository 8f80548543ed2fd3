// Results about one model, or this machine, for people.
#include <fmt/format.h>

#include <algorithm>

#include "host/report/labels.hpp"
#include "host/report/words.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::report {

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
  const auto describe = [](const Symbols& symbols) {
    return fmt::format(
        "{:<7} {}", symbols.size(),
        symbols.numbered() ? "(numbered)" : printable(list_names(names_of(symbols))));
  };
  std::string text =
      fmt::format("{} is a valid {}\n\n  {:<14}{}\n  Actions       {}\n  Observations  {}\n",
                  printable(model.name()),
                  model.is_psr()                ? "PSR"
                  : model.is_nondeterministic() ? "non-deterministic machine"
                                                : "model",
                  model.is_psr() ? "Core tests" : "States", describe(model.states()),
                  describe(model.actions()), describe(model.observations()));
  if (model.is_psr()) return text;
  const std::vector<double> start = model.start();
  const auto starts = start.size() - static_cast<std::size_t>(std::ranges::count(start, 0.0));
  return text + fmt::format("  Starts in     {}{}\n", counted(starts, "state", "possible states"),
                            model.observed_at_reset() ? ", and shows an observation at reset" : "");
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

#include "host/io/models/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/systems/model/builder.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

void check_sizes(const MachineFile& file) {
  const auto check = [&](std::size_t count, std::size_t limit, std::string_view what) {
    if (count <= limit) return;
    throw InputError(file.name, file.last_line,
                     fmt::format("there are {} {}, and the limit is {}. Use a smaller model.",
                                 count, what, limit));
  };
  check(file.states.size(), limits::kStates, "states");
  check(file.actions.size(), limits::kActions, "actions");
  check(file.observations.size(), limits::kObservations - 1, "observations");
  check(file.states.size() * file.actions.size(), limits::kTableEntries,
        "pairs of a state and an action");
  check(file.edges.size(), limits::kTableEntries, "transitions");
  if (file.edges.empty()) {
    throw InputError(file.name, file.last_line,
                     "there is no transition. Add some, or check whether the file is cut off.");
  }
}

void check_row_sum(const MachineFile& file, std::span<const MachineEdge> row) {
  double sum = 0;
  for (const MachineEdge& edge : row) sum += edge.probability;
  if (sums_to_one(sum)) return;
  std::vector<Weighted> entries;
  Digits digits;
  for (const MachineEdge& edge : row) {
    entries.push_back({edge.next, edge.probability});
    digits.add(edge.digits);
  }
  const auto fault = sum_fault(entries, digits);
  if (!fault) return;
  throw InputError(file.name, std::ranges::max(row, {}, &MachineEdge::line).line,
                   fmt::format("the row of state '{}' and action '{}' sums {}{}.",
                               file.states.name(row[0].state), file.actions.names()[row[0].action],
                               *fault, file.sum_remedy));
}

}  // namespace

u32 NameList::index(std::string_view name) {
  if (const auto known = index_.find_exactly(name)) return *known;
  index_.add(names_.emplace_back(name));
  return static_cast<u32>(names_.size() - 1);
}

ModelData build_machine(MachineFile file) {
  check_sizes(file);
  std::vector<MachineEdge>& edges = file.edges;
  for (MachineEdge& edge : edges) {
    if (!file.outputs.empty()) edge.observation = file.outputs[edge.next];
  }
  const auto whole = [](const MachineEdge& edge) {
    return std::tuple{edge.state, edge.action, edge.next, edge.observation};
  };
  std::ranges::stable_sort(edges, {}, whole);
  if (!file.has_probabilities)
    edges.erase(std::ranges::unique(edges, {}, whole).begin(), edges.end());
  std::size_t offered = 1;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    offered +=
        edges[i].state != edges[i - 1].state || edges[i].action != edges[i - 1].action ? 1 : 0;
  }
  const bool is_complete = offered == file.states.size() * file.actions.size();
  const u32 unavailable = is_complete ? 0 : file.observations.index(kUnavailable);
  const bool nondeterministic =
      file.nondeterministic_start || (!file.has_probabilities && offered < edges.size());
  if (!is_complete) {
    file.notes.push_back(
        fmt::format("{}: where a state does not offer an action, it shows '{}' and stays as it is.",
                    file.name, kUnavailable));
  }

  ModelBuilder builder(file.name, file.states, Symbols(file.actions.names()),
                       Symbols(file.observations.names()));
  auto end = edges.begin();
  for (u32 state = 0; state < file.states.size(); ++state) {
    for (u32 action = 0; action < file.actions.size(); ++action) {
      const auto begin = end;
      while (end != edges.end() && end->state == state && end->action == action) ++end;
      const std::span<const MachineEdge> row(begin, end);
      std::vector<Outcome> outcomes;
      if (row.empty()) {
        outcomes.push_back({state, unavailable, 0, 1});
      } else if (file.has_probabilities) {
        check_row_sum(file, row);
      }
      for (const MachineEdge& edge : row) {
        outcomes.push_back(
            {edge.next, edge.observation, edge.reward,
             file.has_probabilities ? edge.probability : 1 / static_cast<double>(row.size())});
      }
      builder.add_row(std::move(outcomes));
    }
  }
  ModelData model = std::move(builder).finish(std::move(file.start));
  if (!file.outputs.empty()) show_outputs_at_reset(model, file.outputs);
  model.nondeterministic = nondeterministic;
  model.notes = std::move(file.notes);
  return model;
}

}  // namespace tracegap::formats

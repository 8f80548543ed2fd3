#include "host/io/models/machine.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "host/core/limits.hpp"
#include "host/systems/model/builder.hpp"

namespace tracegap::formats {
namespace {

void check_sizes(const MachineFile& file) {
  const Location& end = file.end;
  end.check_limit(file.states.size(), limits::kStates, "states");
  end.check_limit(file.actions.size(), limits::kActions, "actions");
  end.check_limit(file.observations.size(), limits::kObservations - 1, "observations");
  end.check_limit(file.states.size() * file.actions.size(), limits::kTableEntries,
                  "states times actions");
  end.check_limit(file.edges.size(), limits::kTableEntries, "transitions");
  end.check(!file.edges.empty(),
            "there is no transition. Add some, or check whether the file is cut off.");
}

void check_row_sum(const MachineFile& file, std::span<const MachineEdge> row) {
  std::vector<Weighted> entries;
  Digits digits;
  for (const MachineEdge& edge : row) {
    entries.push_back({edge.next, edge.probability});
    digits.add(edge.digits);
  }
  if (const auto fault = sum_fault(entries, digits)) {
    file.end.at(std::ranges::max(row, {}, &MachineEdge::line).line)
        .fail("the row of state '{}' and action '{}' sums {}{}.", file.states.name(row[0].state),
              file.actions[row[0].action], *fault, file.sum_remedy);
  }
}

}  // namespace

u32 add_state(MachineFile& file, std::string name) {
  std::vector<std::string> names = names_of(file.states);
  for (NameIndex taken(names); !taken.add(name);) name += '_';
  names.push_back(std::move(name));
  file.states = Symbols(std::move(names));
  return static_cast<u32>(file.states.size() - 1);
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
  std::optional<u32> sink;
  u32 shown_if_missing = 0;
  if (const bool has_gaps = offered < file.states.size() * file.actions.size();
      has_gaps && file.is_acceptor) {
    sink = add_state(file, "sink");
    file.note("missing edges lead to a rejecting state, '{}', which was added.",
              file.states.name(*sink));
    file.outputs.push_back(0);
    check_sizes(file);
  } else if (has_gaps) {
    shown_if_missing = file.observations.intern(kUnavailable);
    file.note("where a state does not offer an action, it shows '{}' and stays as it is.",
              kUnavailable);
  }

  ModelBuilder builder(std::string(file.end.file), file.states, Symbols(file.actions.names()),
                       Symbols(file.observations.names()));
  auto end = edges.begin();
  for (u32 state = 0; state < file.states.size(); ++state) {
    for (u32 action = 0; action < file.actions.size(); ++action) {
      const auto begin = end;
      while (end != edges.end() && end->state == state && end->action == action) ++end;
      const std::span<const MachineEdge> row(begin, end);
      std::vector<Outcome> outcomes;
      if (row.empty()) {
        outcomes.push_back({sink.value_or(state), shown_if_missing, 0, 1});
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
  model.nondeterministic =
      file.nondeterministic_start || (!file.has_probabilities && offered < edges.size());
  model.notes = std::move(file.notes);
  return model;
}

}  // namespace tracegap::formats

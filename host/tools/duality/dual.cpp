// The dual and the double dual.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/builder.hpp"
#include "host/systems/model/names.hpp"
#include "host/tools/duality/column_index.hpp"
#include "host/tools/duality/invariants.hpp"
#include "host/tools/duality/state_classes.hpp"
#include "host/tools/duality/subsets.hpp"

namespace tracegap {
namespace duality {
namespace {

/// What a node costs with its predictions, from being found to being written out.
u64 node_bytes(std::size_t predictions, std::size_t steps_and_edges) {
  constexpr u64 kBareNodeBytes = 1024;
  return kBareNodeBytes + kPredictionBytes * predictions + kStepBytes * steps_and_edges;
}

/// Breadth first by the number of actions. A class is visited again if it turns up with fewer
/// observations, since more can then be put before it.
Machine experiment_classes(const Analysis& analysis, std::size_t most_nodes) {
  struct Visit {
    Steps steps;
    u32 node;
    u32 actions;
    u32 observations;
  };
  Machine machine{names_of(analysis.model.states()), {}, {}, analysis.machine_depth()};
  const Column certain(analysis.states(), 1);
  ColumnIndex columns(analysis);
  std::vector<u32> fewest_observations;
  std::deque<Visit> waiting{{{}, kNone, 0, 0}};
  u64 bytes = 0;
  // The class of the step followed by the first waiting experiment, or `kNone` past a limit.
  const auto reach = [&](const IndexedStep& step) {
    if (machine.end == Machine::End::kSize) return kNone;
    const Visit& from = waiting.front();
    Column column = analysis.prepend(step, from.node == kNone ? certain : columns[from.node]);
    const std::vector<u32> known = columns.find(column);
    Visit visit{{step},
                known.empty() ? columns.size() : known[0],
                from.actions + (step.action != kNone ? 1 : 0),
                from.observations + (step.observation != kNone ? 1 : 0)};
    if (!known.empty() && visit.observations >= fewest_observations[visit.node]) return visit.node;
    visit.steps.insert(visit.steps.end(), from.steps.begin(), from.steps.end());
    if (known.empty()) {
      if (cuts(machine.end, columns.size() >= most_nodes || bytes > analysis.room,
               visit.actions > machine.depth))
        return kNone;
      bytes += node_bytes(column.size(), visit.steps.size() + analysis.actions());
      columns.add(std::move(column));
      machine.nodes.push_back({analysis.spell(visit.steps)});
      fewest_observations.push_back(0);
    }
    fewest_observations[visit.node] = visit.observations;
    return waiting.emplace_back(std::move(visit)).node;
  };
  for (const IndexedStep& test : analysis.output_tests()) reach(test);
  for (; !waiting.empty() && machine.end != Machine::End::kSize; waiting.pop_front()) {
    const Visit& visit = waiting.front();
    std::vector<Machine::Edge> edges;
    for (u32 action = 0; action < analysis.actions(); ++action) {
      const u32 next = visit.node == kNone ? kNone : reach({action, kNone});
      if (next != kNone) edges.push_back({analysis.own.actions[action], "", next});
      if (visit.observations >= analysis.options.tests) continue;
      for (u32 seen = 0; seen < analysis.own.observations.size(); ++seen) reach({action, seen});
    }
    if (visit.node != kNone && edges.size() > machine.nodes[visit.node].edges.size())
      machine.nodes[visit.node].edges = std::move(edges);
  }
  for (u32 node = 0; node < columns.size(); ++node)
    machine.nodes[node].predictions = std::move(columns[node]);
  return machine;
}

/// The minimal deterministic machine of what can be reached from the start.
void minimal_automaton(const Analysis& analysis, const Machine& shown, Machine& machine) {
  const bool accepts = is_acceptor(analysis.model.data(), analysis.outputs);
  std::map<u32, std::vector<u32>> by_output;
  for (const Weighted& entry : analysis.dynamics().start) {
    by_output[analysis.outputs.empty() || accepts ? 0 : analysis.outputs[entry.index]].push_back(
        entry.index);
  }
  std::vector<std::vector<u32>> seeds;
  seeds.reserve(by_output.size());
  for (const auto& [output, states] : by_output) seeds.push_back(states);
  const SubsetMachine subsets(analysis, seeds, machine.depth);
  machine.end = subsets.end();
  const std::vector<u32> classes = subsets.classes();
  const Symbols& names = analysis.model.states();
  for (const std::vector<u32>& members : members_of(classes)) {
    const SubsetMachine::Node& first = subsets.nodes()[members[0]];
    Steps path;
    const SubsetMachine::Node* origin = &first;
    for (; origin->parent != kNone; origin = &subsets.nodes()[origin->parent])
      path.push_back(origin->arrival);
    std::ranges::reverse(path);
    analysis.budget.spend(kStepWork * (path.size() + analysis.actions()) +
                          first.states.size() * shown.nodes.size());
    Machine::Node& node = machine.nodes.emplace_back(
        Machine::Node{analysis.spell(path), names.name(origin->states[0])});
    node.start = members[0] < seeds.size();
    if (first.output != kNone) node.output = analysis.model.observations().name(first.output);
    for (const u32 member : members) {
      const std::vector<u32>& states = subsets.nodes()[member].states;
      if (states.size() == 1) node.members.push_back(names.name(states[0]));
    }
    for (const Machine::Node& column : shown.nodes) {
      double& most = node.predictions.emplace_back(0);
      for (const u32 state : first.states) most = std::max(most, column.predictions[state]);
    }
    for (u32 action = 0; action < analysis.actions(); ++action) {
      for (const Transition& edge : subsets.edges(members[0], action)) {
        const Step step = analysis.spell({subsets.step_of(action, edge)})[0];
        const u32 output = subsets.nodes()[edge.next].output;
        const bool implied = !analysis.model.is_nondeterministic() && output != kNone &&
                             step.observation == analysis.model.observations().name(output);
        node.edges.push_back({step.action, implied ? "" : step.observation, classes[edge.next]});
      }
    }
  }
}

/// A test on the dual is a state and some actions, so its class is that of the belief they lead to.
void belief_classes(const Analysis& analysis, const Machine& shown, Machine& machine) {
  // Each may cost a search. Past these, an equivalent node is missed and the machine is larger.
  constexpr std::size_t kMostCandidates = 64;
  const bool is_rough = analysis.options.epsilon > 0;
  const std::vector<u32> classes = state_classes(analysis);
  const std::vector<std::vector<u32>> members = members_of(classes);
  const std::vector<Column> probes = is_rough ? epsilon_tests(analysis) : fingerprints(analysis);
  ColumnIndex index(analysis);
  Separator separator(analysis);
  std::vector<Belief> beliefs;
  u64 bytes = 0;
  const auto equivalent = [&](BeliefView first, BeliefView second) {
    bool equal = true;
    for_each_of_either(first, second,
                       [&](u32, double p, double q) { equal = equal && !separated(p, q); });
    return equal || ((first.size() > 1 || second.size() > 1) &&
                     !separator.between(first, second, Question::kRoundedBeliefs).found);
  };
  const auto reach = [&](Belief belief, Machine::Node node) {
    analysis.budget.spend(kStepWork * (node.steps.size() + 1) +
                          belief.size() * (probes.size() + shown.nodes.size()));
    Column marks;
    for (const Column& probe : probes) marks.push_back(mean_under(belief, probe));
    for (const u32 known : index.find(marks, kMostCandidates)) {
      if (is_rough || equivalent(beliefs[known], belief)) return known;
    }
    if (cuts(machine.end,
             beliefs.size() >= analysis.options.max_states || bytes > analysis.room / 2,
             node.steps.size() > machine.depth))
      return kNone;
    bytes += node_bytes(shown.nodes.size(), node.steps.size() + analysis.actions()) +
             (belief.size() + marks.size()) * sizeof(Weighted);
    for (const Machine::Node& column : shown.nodes)
      node.predictions.push_back(mean_under(belief, column.predictions));
    machine.nodes.push_back(std::move(node));
    beliefs.push_back(std::move(belief));
    return index.add(std::move(marks));
  };

  const Dynamics& dynamics = analysis.dynamics();
  for (const std::vector<u32>& states : members) {
    const u32 node = reach({{states[0], 1}}, {{}, analysis.model.states().name(states[0])});
    if (node == kNone) break;
    for (const u32 state : states) {
      machine.nodes[node].members.push_back(analysis.model.states().name(state));
      machine.nodes[node].start |= dynamics.start.size() == 1 && dynamics.start[0].index == state;
    }
  }
  Accumulator sums;
  for (u32 node = 0; node < beliefs.size() && machine.end != Machine::End::kSize; ++node) {
    for (u32 action = 0; action < analysis.actions(); ++action) {
      // A class's first state stands for it.
      for (const auto& [state, weight] : beliefs[node]) {
        analysis.budget.spend(dynamics.from(state, action).size());
        for (const Transition& transition : dynamics.from(state, action))
          sums.add(members[classes[transition.next]][0], weight * transition.probability);
      }
      Belief after;
      sums.drain_sorted(after);
      Machine::Node longer{machine.nodes[node].steps, machine.nodes[node].origin};
      longer.steps.push_back({analysis.own.actions[action], ""});
      const u32 next = reach(std::move(after), std::move(longer));
      if (next != kNone)
        machine.nodes[node].edges.push_back({analysis.own.actions[action], "", next});
    }
  }
}

}  // namespace
}  // namespace duality

Machine dual(const Model& model, const DualityOptions& options) {
  return duality::experiment_classes({model, options}, options.max_states);
}

Machine double_dual(const Model& model, const DualityOptions& options) {
  constexpr std::size_t kShownExperiments = 32;
  const duality::Analysis analysis(model, options);
  const Machine shown = duality::experiment_classes(analysis, kShownExperiments);
  Machine machine{{}, {}, {}, shown.depth};
  for (const Machine::Node& node : shown.nodes) machine.columns.push_back(in_one_line(node.steps));
  const bool is_automaton = model.is_nondeterministic() ||
                            (analysis.is_deterministic() && analysis.dynamics().start.size() == 1);
  (is_automaton ? duality::minimal_automaton : duality::belief_classes)(analysis, shown, machine);
  return machine;
}

}  // namespace tracegap

#include <algorithm>
#include <map>
#include <utility>

#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/builder.hpp"
#include "host/systems/model/names.hpp"
#include "host/tools/duality/column_index.hpp"
#include "host/tools/duality/dual.hpp"
#include "host/tools/duality/invariants.hpp"
#include "host/tools/duality/state_classes.hpp"
#include "host/tools/duality/subsets.hpp"

namespace tracegap {
namespace duality {
namespace {

/// The experiments whose predictions a double dual shows.
constexpr std::size_t kShownExperiments = 32;

double mean_under(BeliefView belief, const Column& column) {
  double sum = 0;
  for (const auto& [state, weight] : belief) sum += weight * column[state];
  return sum;
}

Machine with_columns(const Subject& subject, const Machine& shown) {
  Machine machine;
  machine.depth = subject.machine_depth();
  for (const Machine::Node& node : shown.nodes) machine.columns.push_back(in_one_line(node.steps));
  return machine;
}

/// The minimal deterministic machine of what can be reached from the start.
Machine minimal_automaton(const Subject& subject, const Machine& shown) {
  const bool accepts = is_acceptor(subject.model.data(), subject.outputs);
  std::map<u32, std::vector<u32>> by_output;
  for (const Weighted& entry : subject.dynamics().start) {
    by_output[subject.outputs.empty() || accepts ? 0 : subject.outputs[entry.index]].push_back(
        entry.index);
  }
  std::vector<std::vector<u32>> seeds;
  seeds.reserve(by_output.size());
  for (const auto& [output, states] : by_output) seeds.push_back(states);
  Machine machine = with_columns(subject, shown);
  const SubsetMachine subsets(subject, seeds, machine.depth);
  machine.end = subsets.end();
  const std::vector<u32> classes = subsets.classes();
  const Symbols& names = subject.model.states();
  for (const std::vector<u32>& members : members_of(classes)) {
    const SubsetMachine::Node& first = subsets.nodes()[members[0]];
    Steps path;
    const SubsetMachine::Node* origin = &first;
    for (; origin->parent != kNone; origin = &subsets.nodes()[origin->parent])
      path.push_back(origin->arrival);
    std::ranges::reverse(path);
    subject.budget.spend(kStepWork * (path.size() + first.edges.size()) +
                         first.states.size() * shown.nodes.size());
    Machine::Node& node = machine.nodes.emplace_back(
        Machine::Node{subject.spell(path), names.name(origin->states[0])});
    node.start = members[0] < seeds.size();
    if (first.output != kNone) node.output = subject.model.observations().name(first.output);
    for (const u32 member : members) {
      const std::vector<u32>& states = subsets.nodes()[member].states;
      if (states.size() == 1) node.members.push_back(names.name(states[0]));
    }
    for (const Machine::Node& column : shown.nodes) {
      double& most = node.predictions.emplace_back(0);
      for (const u32 state : first.states) most = std::max(most, column.predictions[state]);
    }
    for (const auto& [step, next] : first.edges) {
      const Step spelled = subject.spell({step})[0];
      const u32 output = subsets.nodes()[next].output;
      const bool implied = !subject.model.is_nondeterministic() && output != kNone &&
                           spelled.observation == subject.model.observations().name(output);
      node.edges.push_back({spelled.action, implied ? "" : spelled.observation, classes[next]});
    }
  }
  return machine;
}

/// A test on the dual is a state and some actions, so its class is that of the belief they lead to.
class BeliefClasses {
 public:
  BeliefClasses(const Subject& subject, const Machine& shown)
      : subject_(subject),
        shown_(shown),
        machine_(with_columns(subject, shown)),
        classes_(state_classes(subject)),
        members_(members_of(classes_)),
        probes_(subject.options.epsilon > 0 ? yardsticks(subject) : fingerprints(subject)),
        index_(subject),
        separator_(subject) {}

  Machine build() && {
    const Symbols& names = subject_.model.states();
    const std::vector<Weighted>& start = subject_.dynamics().start;
    for (const std::vector<u32>& members : members_) {
      const u32 node = reach({{members[0], 1}}, {{}, names.name(members[0])});
      if (node == kNone) break;
      for (const u32 state : members) {
        machine_.nodes[node].members.push_back(names.name(state));
        if (start.size() == 1 && start[0].index == state) machine_.nodes[node].start = true;
      }
    }
    for (u32 node = 0; node < machine_.nodes.size() && machine_.end != Machine::End::kSize;
         ++node) {
      for (u32 action = 0; action < subject_.actions(); ++action) {
        Machine::Node longer{machine_.nodes[node].steps, machine_.nodes[node].origin};
        longer.steps.push_back({subject_.own.actions[action], ""});
        const u32 next = reach(after(beliefs_[node], action), std::move(longer));
        if (next != kNone)
          machine_.nodes[node].edges.push_back({subject_.own.actions[action], "", next});
      }
    }
    return std::move(machine_);
  }

 private:
  /// Each state stands for its class.
  Belief after(BeliefView belief, u32 action) {
    for (const auto& [state, weight] : belief) {
      subject_.budget.spend(subject_.dynamics().from(state, action).size());
      for (const Transition& transition : subject_.dynamics().from(state, action)) {
        sums_.add(members_[classes_[transition.next]][0], weight * transition.probability);
      }
    }
    Belief next;
    sums_.drain_sorted(next);
    return next;
  }

  bool equivalent(BeliefView first, BeliefView second) {
    if (subject_.options.epsilon > 0) return true;
    bool equal = true;
    for_each_of_either(first, second,
                       [&](u32, double p, double q) { equal = equal && !separated(p, q); });
    return equal || ((first.size() > 1 || second.size() > 1) &&
                     !separator_.between(first, second, Question::kRoundedBeliefs).found);
  }

  u32 reach(Belief belief, Machine::Node node) {
    // Each may cost a search. Past these, an equivalent node is missed and the machine is larger.
    constexpr std::size_t kMostCandidates = 64;
    subject_.budget.spend(kStepWork * (node.steps.size() + 1) +
                          belief.size() * (probes_.size() + shown_.nodes.size()));
    Column marks;
    for (const Column& probe : probes_) marks.push_back(mean_under(belief, probe));
    for (const u32 known : index_.find(marks, kMostCandidates)) {
      if (equivalent(beliefs_[known], belief)) return known;
    }
    const bool is_full =
        beliefs_.size() >= subject_.options.max_states || bytes_ > subject_.room / 2;
    if (is_full || node.steps.size() > machine_.depth) {
      machine_.end = std::max(machine_.end, is_full ? Machine::End::kSize : Machine::End::kDepth);
      return kNone;
    }
    bytes_ += node_bytes(shown_.nodes.size(), subject_.actions()) + kStepBytes * node.steps.size() +
              (belief.size() + marks.size()) * sizeof(Weighted);
    for (const Machine::Node& column : shown_.nodes)
      node.predictions.push_back(mean_under(belief, column.predictions));
    machine_.nodes.push_back(std::move(node));
    beliefs_.push_back(std::move(belief));
    return index_.add(std::move(marks));
  }

  const Subject& subject_;
  const Machine& shown_;
  Machine machine_;
  std::vector<u32> classes_;
  std::vector<std::vector<u32>> members_;
  std::vector<Column> probes_;
  ColumnIndex index_;
  Separator separator_;
  std::vector<Belief> beliefs_;
  Accumulator sums_;
  u64 bytes_ = 0;
};

}  // namespace
}  // namespace duality

Machine double_dual(const Model& model, const DualityOptions& options) {
  const duality::Subject subject(model, options);
  const Machine shown = duality::build_dual(subject, duality::kShownExperiments);
  const bool is_automaton = model.is_nondeterministic() ||
                            (subject.is_deterministic() && subject.dynamics().start.size() == 1);
  return is_automaton ? duality::minimal_automaton(subject, shown)
                      : duality::BeliefClasses(subject, shown).build();
}

}  // namespace tracegap

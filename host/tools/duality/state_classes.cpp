#include "host/tools/duality/state_classes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/lumping.hpp"
#include "host/belief/proof/partition.hpp"
#include "host/belief/proof/test_basis.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/core/checks.hpp"
#include "host/systems/model/builder.hpp"
#include "host/tools/duality/invariants.hpp"
#include "host/tools/duality/subsets.hpp"

namespace tracegap {
namespace duality {
namespace {

SubsetMachine closed_subsets(const Analysis& analysis, const std::vector<std::vector<u32>>& seeds) {
  SubsetMachine machine(analysis, seeds, kNone);
  require(machine.end() == Machine::End::kClosed,
          "determinising this machine passes `max_states` or `max_memory`. Raise them.");
  return machine;
}

/// Whether an action and an observation always tell the next lump, as in an MDP. Lumps that differ
/// then have different traces too.
bool observations_tell_lumps(const Analysis& analysis, const std::vector<u32>& lumps) {
  const Dynamics& dynamics = analysis.dynamics();
  std::vector<std::pair<std::size_t, u32>> told(analysis.own.observations.size(),
                                                {~std::size_t{0}, 0});
  for (std::size_t row = 0; row < dynamics.transitions.size(); ++row) {
    for (const Transition& transition : dynamics.transitions[row]) {
      analysis.budget.spend(dynamics.emissions[transition.emission].size());
      for (const Weighted& seen : dynamics.emissions[transition.emission]) {
        const auto [last_row, lump] =
            std::exchange(told[seen.index], {row, lumps[transition.next]});
        if (last_row == row && lump != lumps[transition.next]) return false;
      }
    }
  }
  return true;
}

/// For each lump, the first that is equivalent to it. Invariants tell most apart, and the search
/// settles each pair that is left. A trace that it finds splits every class that it can.
std::vector<u32> leaders_of(const Analysis& analysis, const std::vector<std::vector<u32>>& lumped) {
  const auto count = static_cast<u32>(lumped.size());
  Partition partition(count);
  const std::vector<u32>& classes = partition.group_of();
  std::vector<u32> all(count);
  std::iota(all.begin(), all.end(), 0);
  const auto split = [&](const Column& column, double tolerance) {
    const auto value = [&](u32 lump) { return column[lumped[lump][0]]; };
    analysis.budget.spend(kStepWork * count);
    partition.split_each(all, value, [&](u32 a, u32 b) {
      return value(b) - value(a) > tolerance * (value(a) + value(b));
    });
  };
  for (const Column& print : fingerprints(analysis)) split(print, kTraceTolerance);
  if (partition.size() < count) {
    const Deviations deviations = first_deviations(analysis);
    split(deviations.steps, 0);
    split(deviations.sizes, Deviations::kSizeTolerance);
  }
  Separator separator(analysis);
  std::vector<u32> leaders(count);
  for (const std::vector<u32>& members : members_of(classes)) {
    std::vector<u32> distinct;
    for (const u32 lump : members) {
      analysis.budget.spend(distinct.size() + 1);
      const auto leader = std::ranges::find_if(distinct, [&](u32 other) {
        if (classes[other] != classes[lump]) return false;
        const auto trace = separator
                               .between(Belief{{lumped[other][0], 1}}, Belief{{lumped[lump][0], 1}},
                                        Question::kLumpedStates)
                               .found;
        if (trace) split(analysis.predictions(trace->steps), kTraceTolerance);
        return !trace;
      });
      leaders[lump] = leader == distinct.end() ? distinct.emplace_back(lump) : *leader;
    }
  }
  return leaders;
}

StateEquivalence compare_states(const Analysis& analysis, const std::string& first,
                                const std::string& second) {
  const Model& model = analysis.model;
  const u32 a = symbol_named(model.states(), first, "state", model);
  const u32 b = symbol_named(model.states(), second, "state", model);
  if (a == b) return {std::nullopt, true};
  std::optional<Steps> steps;
  bool proved = true;
  if (model.is_nondeterministic()) {
    steps = closed_subsets(analysis, {{a}, {b}}).separate(0, 1);
  } else if (!analysis.outputs.empty() && analysis.outputs[a] != analysis.outputs[b]) {
    steps = Steps{{kNone, analysis.outputs[a]}};
  } else {
    const TraceSearch search =
        Separator(analysis).between(Belief{{a, 1}}, Belief{{b, 1}}, Question::kShortestWitness);
    if (search.found) steps = search.found->steps;
    proved = search.found || (search.proved_equal && model.data().lost_digits == 0);
  }
  if (!steps) return {std::nullopt, proved};
  const Column column = analysis.predictions(*steps);
  return {Separation{analysis.spell(*steps), column[a], column[b]}, true};
}

}  // namespace

TraceSearch Separator::between(BeliefView first, BeliefView second, Question question) {
  const std::array starts{first, second};
  if (!pair_) {
    memory_.add(resident_bytes(analysis_.model));
    static_cast<Alphabet&>(pair_.emplace()) = analysis_.own;
    pair_->systems = {analysis_.own.system, analysis_.own.system};
    pair_->written = {analysis_.own.written, analysis_.own.written};
  }
  for (std::size_t side = 0; side < 2; ++side) {
    pair_->written[side].start.assign(starts[side].begin(), starts[side].end());
    std::get<Dynamics>(pair_->systems[side]).start = pair_->written[side].start;
  }
  // Beliefs come from a machine that is being built, and it has the other half.
  const u64 bytes = analysis_.budget.free_bytes() / (question == Question::kRoundedBeliefs ? 2 : 1);
  TraceSearch result = find_separating_trace(
      Predictors(*pair_), {.tolerance = kTraceTolerance,
                           .max_bytes = bytes,
                           .keep_going = reporting_to(analysis_.options.on_progress),
                           .question = question});
  require(result.found || result.end == TraceSearch::End::kFinished,
          "telling these states apart needs more memory than `max_memory` allows. Raise it.");
  return result;
}

std::vector<Column> epsilon_tests(const Analysis& analysis) {
  // Their users hold each number up to three more times.
  constexpr u64 kCopies = 4;
  WorkBudget::Claim memory(analysis.budget);
  std::vector<Column> columns;
  const auto add = [&](Column column) {
    analysis.budget.spend(column.size());
    memory.add(kCopies * column.size() * sizeof(double));
    columns.push_back(std::move(column));
  };
  const LinearDynamics linear = matrices_of(analysis.own, memory);
  for (const IndexedStep& test : analysis.output_tests()) add(analysis.predictions({test}));
  for (const std::vector<Update>& updates : linear.updates) {
    for (const Update& update : updates) add(to_dense(update.weights, linear.states));
  }
  const TestBasis basis = test_basis(analysis.own, linear, analysis.budget, memory);
  for (const BasisTest& test : basis.tests) {
    if (test.rest == BasisTest::kNoRest) continue;
    add(to_dense(test.predictions, linear.states));
    for (double& prediction : columns.back()) prediction = std::ldexp(prediction, test.exponent);
  }
  return columns;
}

std::vector<std::vector<u32>> members_of(const std::vector<u32>& classes) {
  std::vector<std::vector<u32>> members(std::ranges::max(classes) + 1);
  for (u32 state = 0; state < classes.size(); ++state) members[classes[state]].push_back(state);
  return members;
}

std::vector<u32> state_classes(const Analysis& analysis) {
  std::vector<u32> classes(analysis.states());
  if (analysis.model.is_nondeterministic()) {
    std::iota(classes.begin(), classes.end(), 0);
    classes = closed_subsets(analysis, members_of(classes)).classes();
    classes.resize(analysis.states());
    return classes;
  }
  // The lists of members and the arrays by lump.
  constexpr u64 kStateBytes = 128;
  WorkBudget::Claim memory(analysis.budget);
  std::vector<u32> lumps =
      lump_states(analysis.dynamics(), analysis.outputs.empty() ? classes : analysis.outputs,
                  kTraceTolerance / kStepsPerTolerance, analysis.budget);
  if (!observations_tell_lumps(analysis, lumps)) {
    memory.add(analysis.states() * kStateBytes);
    const std::vector<u32> leaders = leaders_of(analysis, members_of(lumps));
    for (u32& lump : lumps) lump = leaders[lump];
  }
  return in_order_of_first(std::move(lumps));
}

}  // namespace duality

StateEquivalence equiv_states(const Model& model, const std::string& first,
                              const std::string& second, const DualityOptions& options) {
  // As between two models, rewards are looked at only where the observations agree.
  if (!options.observe_rewards) {
    StateEquivalence plain = duality::compare_states({model, options}, first, second);
    if (plain.separation || options.ignore_rewards || !pays_anything(model.data())) return plain;
  }
  return duality::compare_states({model, options, true}, first, second);
}

std::optional<Separation> separate(const Model& model, const std::string& first,
                                   const std::string& second, const DualityOptions& options) {
  return equiv_states(model, first, second, options).separation;
}

}  // namespace tracegap

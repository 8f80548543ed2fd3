#include "host/duality/state_classes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "host/base/checks.hpp"
#include "host/duality/subsets.hpp"
#include "host/equivalence/lumping.hpp"
#include "host/equivalence/test_basis.hpp"
#include "host/equivalence/trace_search.hpp"

namespace tracegap {
namespace duality {
namespace {

std::vector<u32> in_order_of_first(std::vector<u32> classes) {
  std::map<u32, u32> numbers;
  for (u32& each : classes) each = numbers.try_emplace(each, numbers.size()).first->second;
  return classes;
}

void split_by(std::vector<u32>& classes, const Column& column) {
  std::vector<u32> order(classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](u32 state) { return std::pair{classes[state], column[state]}; });
  std::vector<u32> finer(classes.size());
  for (std::size_t i = 1; i < order.size(); ++i) {
    const u32 state = order[i];
    const u32 before = order[i - 1];
    finer[state] =
        finer[before] +
        (classes[state] != classes[before] || separated(column[state], column[before]) ? 1 : 0);
  }
  classes = std::move(finer);
}

SubsetMachine closed_subsets(const Subject& subject, const std::vector<std::vector<u32>>& seeds) {
  SubsetMachine machine(subject, seeds, kNone);
  require(machine.end() == Machine::End::kClosed,
          "determinising this machine passes `max_states` or `max_memory`. Raise them.");
  return machine;
}

}  // namespace

Separator::Separator(const Subject& subject) : subject_(subject) {
  static_cast<Alphabet&>(pair_) = subject.own;
  pair_.systems = {subject.own.system, subject.own.system};
}

std::optional<Steps> Separator::between(BeliefView first, BeliefView second) {
  std::get<Dynamics>(pair_.systems[0]).start.assign(first.begin(), first.end());
  std::get<Dynamics>(pair_.systems[1]).start.assign(second.begin(), second.end());
  const TraceSearch search = find_separating_trace(
      Predictors(pair_),
      {.tolerance = 1e-9, .max_bytes = subject_.options.max_memory / 2, .keep_going = [&] {
         subject_.report_progress();
         return true;
       }});
  if (search.found) return search.found->steps;
  require(search.end == TraceSearch::End::kFinished,
          "telling these states apart needs more memory than `max_memory` allows. Raise it.");
  return std::nullopt;
}

std::vector<Column> fingerprints(const Subject& subject) {
  constexpr u64 kSteps = 12;
  const Dynamics& dynamics = subject.dynamics();
  std::vector<Column> prints{Column(dynamics.states, 1)};
  for (std::size_t state = 0; state < subject.outputs.size(); ++state)
    prints[0][state] += scatter(subject.outputs[state]);
  for (u64 step = 1; step <= kSteps; ++step) {
    Column print(dynamics.states);
    for (u32 action = 0; action < dynamics.actions; ++action) {
      for (u32 state = 0; state < dynamics.states; ++state) {
        for (const Transition& transition : dynamics.from(state, action)) {
          double mark = 0;
          for (const auto& [seen, weight] : dynamics.emissions[transition.emission]) {
            mark += weight * scatter(step << 48 | u64{action} << 24 | seen);
          }
          print[state] +=
              transition.probability * mark * prints.back()[transition.next] * 2 / dynamics.actions;
        }
      }
    }
    prints.push_back(std::move(print));
  }
  return prints;
}

std::vector<Column> yardsticks(const Subject& subject) {
  std::vector<Column> columns;
  const auto add = [&](Column column) {
    columns.push_back(std::move(column));
    require(columns.size() * subject.states() * sizeof(double) <= subject.options.max_memory / 4,
            "`epsilon` needs more memory here than `max_memory` allows. Raise it.");
  };
  const LinearDynamics linear = as_linear(subject.dynamics());
  for (const IndexedStep& test : subject.output_tests()) add(subject.predictions({test}));
  for (const std::vector<Update>& updates : linear.updates) {
    for (const Update& update : updates) add(to_dense(update.weights, linear.states));
  }
  for (const BasisTest& test :
       test_basis(linear, subject.options.max_memory / 4, subject.options.on_progress)) {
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

// Lumping proves some states equivalent, and fingerprints prove others different. The search
// settles each pair that is left, and a trace that it finds splits every class that it can.
std::vector<u32> state_classes(const Subject& subject) {
  std::vector<u32> classes(subject.states());
  if (subject.model.is_nondeterministic()) {
    std::iota(classes.begin(), classes.end(), 0);
    classes = closed_subsets(subject, members_of(classes)).classes();
    classes.resize(subject.states());
    return classes;
  }
  const std::vector<u32> lumps =
      lump_states(subject.dynamics(), subject.outputs.empty() ? classes : subject.outputs,
                  subject.options.on_progress);
  const std::vector<std::vector<u32>> lumped = members_of(lumps);
  if (subject.is_deterministic()) return in_order_of_first(lumps);

  classes.resize(lumped.size());
  const auto split = [&](const Column& column) {
    Column by_lump;
    for (const std::vector<u32>& states : lumped) by_lump.push_back(column[states[0]]);
    split_by(classes, by_lump);
  };
  for (const Column& print : fingerprints(subject)) split(print);
  Separator separator(subject);
  std::vector<u32> leaders(lumped.size());
  for (u32 lump = 0; lump < lumped.size(); ++lump) {
    leaders[lump] = lump;
    for (u32 other = 0; other < lump && leaders[lump] == lump; ++other) {
      if (classes[other] != classes[lump] || leaders[other] != other) continue;
      const auto trace = separator.between(std::array{Weighted{lumped[other][0], 1}},
                                           std::array{Weighted{lumped[lump][0], 1}});
      if (trace) {
        split(subject.predictions(*trace));
      } else {
        leaders[lump] = other;
      }
    }
  }
  std::vector<u32> by_state = lumps;
  for (u32& lump : by_state) lump = leaders[lump];
  return in_order_of_first(std::move(by_state));
}

}  // namespace duality

std::optional<Separation> separate(const Model& model, const std::string& first,
                                   const std::string& second, const DualityOptions& options) {
  const duality::Subject subject(model, options);
  const u32 a = duality::symbol_named(model.states(), first, "state", model);
  const u32 b = duality::symbol_named(model.states(), second, "state", model);
  if (a == b) return std::nullopt;
  std::optional<duality::Steps> steps;
  if (model.is_nondeterministic()) {
    steps = duality::closed_subsets(subject, {{a}, {b}}).separate(0, 1);
  } else if (!subject.outputs.empty() && subject.outputs[a] != subject.outputs[b]) {
    steps = duality::Steps{{duality::kNone, subject.outputs[a]}};
  } else {
    steps =
        duality::Separator(subject).between(std::array{Weighted{a, 1}}, std::array{Weighted{b, 1}});
  }
  if (!steps) return std::nullopt;
  const duality::Column column = subject.predictions(*steps);
  return Separation{subject.spell(*steps), column[a], column[b]};
}

}  // namespace tracegap

#include "host/tools/duality/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/core/memory.hpp"
#include "host/systems/model/builder.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/predictor.hpp"
#include "tracegap/error.hpp"

namespace tracegap::duality {
namespace {

DualityOptions checked(DualityOptions options, const Model& model, bool counts_rewards) {
  check_ranges(options);
  check_reward_options(options.observe_rewards, options.ignore_rewards);
  require_states(model, "this");
  require(options.epsilon == 0 || !model.is_nondeterministic(),
          "`epsilon` needs probabilities, and this machine is non-deterministic. Leave it out.");
  if (counts_rewards && !options.ignore_rewards && pays_anything(model.data()))
    options.observe_rewards = true;
  return options;
}

}  // namespace

u32 symbol_named(const Symbols& symbols, const std::string& name, std::string_view kind,
                 const Model& model) {
  const NameIndex names(symbols.numbered() ? std::vector<std::string>() : names_of(symbols));
  if (const auto index = find_symbol(symbols, names, name)) return *index;
  throw Error(fmt::format("{} has no {} '{}'. Use {}.", model.name(), kind, name,
                          describe_choices(symbols)));
}

Analysis::Analysis(const Model& source, DualityOptions settings, bool counts_rewards)
    : options(checked(std::move(settings), source, counts_rewards)),
      numbered(counts_rewards && options.observe_rewards ? match_reward_models(source, source)
                                                         : std::nullopt),
      model(numbered ? numbered->models[0] : source),
      budget(memory_left(options.max_memory, resident_bytes(model)),
             reporting_to(options.on_progress)),
      room(memory_limit(options.max_memory, resident_bytes(model)) - resident_bytes(model)),
      own(own_system(model, options.observe_rewards, Keep::kWritten)),
      outputs(state_outputs(model.data())) {
  if (numbered) numbered->spell(own.observations);
}

bool Analysis::is_deterministic() const {
  return has_certain_transitions(dynamics()) && has_certain_emissions(dynamics());
}

u32 Analysis::machine_depth() const {
  // So that a small model shows more than its first steps.
  constexpr u32 kLeastDepth = 10;
  const bool finite = model.is_nondeterministic() || has_certain_transitions(dynamics());
  return options.depth.value_or(
      std::clamp<u32>(finite ? kNone : states(), kLeastDepth, limits::kHorizon));
}

Column Analysis::prepend(const IndexedStep& step, const Column& after) const {
  Column before(states());
  budget.spend(kStepWork + states());
  if (step.action == kNone) {
    if (outputs.empty())
      throw Error(model.name() + "'s states have no outputs of their own. Begin with an action.");
    for (u32 state = 0; state < states(); ++state)
      before[state] = outputs[state] == step.observation ? after[state] : 0;
    return before;
  }
  const Dynamics& tables = dynamics();
  for (u32 state = 0; state < states(); ++state) {
    double sum = 0;
    budget.spend(tables.from(state, step.action).size());
    for (const Transition& transition : tables.from(state, step.action)) {
      if (after[transition.next] == 0) continue;
      sum += transition.probability * after[transition.next] *
             (step.observation == kNone
                  ? 1
                  : weight_of(tables.emissions[transition.emission], step.observation));
    }
    before[state] =
        model.is_nondeterministic() ? std::ceil(std::min(sum, 1.0)) : std::min(sum, 1.0);
  }
  return before;
}

Column Analysis::predictions(const Steps& steps) const {
  Column column(states(), 1);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) column = prepend(*step, column);
  return column;
}

std::map<u32, std::vector<u32>> Analysis::successors(std::span<const u32> from, u32 action,
                                                     bool blind) const {
  WorkBudget::Claim memory(budget);
  std::vector<std::pair<u32, u32>> arrivals;
  for (const u32 state : from) {
    const auto row = dynamics().from(state, action);
    budget.spend(kStepWork * row.size());
    memory.add(row.size() * 2 * sizeof(arrivals[0]));
    for (const Transition& transition : row)
      arrivals.emplace_back(transition.next, transition.emission);
  }
  std::ranges::sort(arrivals);
  std::map<u32, std::vector<u32>> found;
  for (const auto& [next, emission] :
       std::span(arrivals.begin(), std::ranges::unique(arrivals).begin())) {
    const auto shown = dynamics().emissions[emission].subspan(0, blind ? 1 : std::dynamic_extent);
    budget.spend(kStepWork * shown.size());
    memory.add(2 * shown.size() * sizeof(u32));
    for (const Weighted& seen : shown) {
      std::vector<u32>& states = found[blind ? 0 : seen.index];
      if (states.empty() || states.back() != next) states.push_back(next);
    }
  }
  return found;
}

std::vector<IndexedStep> Analysis::output_tests() const {
  std::vector<IndexedStep> tests;
  for (const u32 output : std::set(outputs.begin(), outputs.end()))
    tests.push_back({kNone, output});
  return tests;
}

Experiment Analysis::spell(const Steps& steps) const {
  Experiment experiment;
  for (const auto& [action, observation] : steps) {
    if (action == kNone && !experiment.empty() && experiment.back().observation.empty()) {
      // A state's own output is what the action before it showed.
      experiment.back().observation = model.observations().name(observation);
    } else if (action == kNone) {
      experiment.push_back({"", model.observations().name(observation)});
    } else {
      experiment.push_back(
          {own.actions[action], observation == kNone ? "" : own.observations[observation]});
    }
  }
  return experiment;
}

double mean_under(std::span<const Weighted> belief, const Column& column) {
  double sum = 0;
  for (const auto& [state, weight] : belief) sum += weight * column[state];
  return sum;
}

bool alike(const Column& first, const Column& second, double epsilon) {
  return std::ranges::equal(first, second, [&](double a, double b) {
    return std::abs(a - b) <= epsilon + kTraceTolerance * (a + b);
  });
}

}  // namespace tracegap::duality

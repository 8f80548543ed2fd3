#include "host/tools/duality/subject.hpp"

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

u64 checked_memory(const Model& model, const DualityOptions& options) {
  check_ranges(options);
  check_reward_options(options.observe_rewards, options.ignore_rewards);
  return memory_left(options.max_memory, resident_bytes(model));
}

DualityOptions with_rewards_counted(const Model& model, DualityOptions options) {
  if (!options.ignore_rewards && pays_anything(model.data())) options.observe_rewards = true;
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

Steps resolve(const Experiment& experiment, const Model& model, const OwnSystem& own) {
  require(!experiment.empty() && experiment.size() <= limits::kHorizon,
          fmt::format("an experiment needs from 1 to {} steps, each ACTION or ACTION=OBSERVATION.",
                      limits::kHorizon));
  const Symbols shown(own.observations);
  Steps steps;
  for (const auto& [action, observation] : experiment) {
    if (action.empty()) {
      require(!observation.empty(), "a step needs an action or an observation.");
      steps.push_back(
          {kNone, symbol_named(model.observations(), observation, "observation", model)});
    } else {
      steps.push_back(
          {symbol_named(model.actions(), action, "action", model),
           observation.empty() ? kNone : symbol_named(shown, observation, "observation", model)});
    }
  }
  return steps;
}

Subject::Subject(const Model& source, const DualityOptions& settings)
    : model(source),
      options(settings),
      budget(checked_memory(source, settings), reporting_to(settings.on_progress)),
      room(memory_limit(settings.max_memory, resident_bytes(source)) - resident_bytes(source)),
      own(own_system(source, settings.observe_rewards, Keep::kWritten)),
      outputs(state_outputs(source.data())) {
  require_states(model, "this");
  require(options.epsilon == 0 || !model.is_nondeterministic(),
          "`epsilon` needs probabilities, and this machine is non-deterministic. Leave it out.");
}

PayingSubject::PayingSubject(const Model& model, const DualityOptions& settings)
    : options(with_rewards_counted(model, settings)),
      numbered(options.observe_rewards ? match_reward_models(model, model) : std::nullopt),
      subject(numbered ? numbered->models[0] : model, options) {
  if (numbered) numbered->spell(subject.own.observations);
}

bool Subject::is_deterministic() const {
  return has_certain_transitions(dynamics()) && has_certain_emissions(dynamics());
}

u32 Subject::machine_depth() const {
  // So that a small model shows more than its first steps.
  constexpr u32 kLeastDepth = 10;
  const bool finite = model.is_nondeterministic() || has_certain_transitions(dynamics());
  return options.depth.value_or(
      std::clamp<u32>(finite ? kNone : states(), kLeastDepth, limits::kHorizon));
}

Column Subject::prepend(const IndexedStep& step, const Column& after) const {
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

Column Subject::predictions(const Steps& steps) const {
  Column column(states(), 1);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) column = prepend(*step, column);
  return column;
}

std::vector<std::pair<u32, u32>> Subject::arrivals(std::span<const u32> from, u32 action) const {
  std::vector<std::pair<u32, u32>> found;
  std::size_t distinct = 0;
  const auto tidy = [&] {
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    distinct = found.size();
  };
  for (const u32 state : from) {
    const auto row = dynamics().from(state, action);
    budget.spend(kStepWork * row.size());
    for (const Transition& transition : row)
      found.emplace_back(transition.next, transition.emission);
    if (found.size() > 2 * distinct) tidy();
  }
  tidy();
  return found;
}

std::vector<IndexedStep> Subject::output_tests() const {
  std::vector<IndexedStep> tests;
  for (const u32 output : std::set(outputs.begin(), outputs.end()))
    tests.push_back({kNone, output});
  return tests;
}

Experiment Subject::spell(const Steps& steps) const {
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

bool alike(const Column& first, const Column& second, double epsilon) {
  return std::ranges::equal(first, second, [&](double a, double b) {
    return std::abs(a - b) <= epsilon + kTraceTolerance * (a + b);
  });
}

}  // namespace tracegap::duality

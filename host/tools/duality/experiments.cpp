// Reading experiments, and their predictions.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/belief/proof/test_basis.hpp"
#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/systems/model/names.hpp"
#include "host/tools/duality/column_index.hpp"

namespace tracegap {
namespace {

using namespace duality;

/// A step with no action has one of the model's plain observations, and the others one of `own`'s.
Steps resolve(const Experiment& experiment, const Model& model, const OwnSystem& own) {
  require(!experiment.empty() && experiment.size() <= limits::kHorizon,
          fmt::format("an experiment needs from 1 to {} steps, each ACTION or ACTION=OBSERVATION.",
                      limits::kHorizon));
  const Symbols shown(own.observations);
  Steps steps;
  for (const auto& [action, seen] : experiment) {
    require(!action.empty() || !seen.empty(), "a step needs an action or an observation.");
    const Symbols& observations = action.empty() ? model.observations() : shown;
    steps.push_back(
        {action.empty() ? kNone : symbol_named(model.actions(), action, "action", model),
         seen.empty() ? kNone : symbol_named(observations, seen, "observation", model)});
  }
  return steps;
}

Column psr_predictions(const LinearDynamics& psr, const Steps& steps) {
  Column column;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    require(step->action != kNone,
            "a PSR has no states to show outputs. Give each step an action.");
    Column before(psr.states);
    for (const Update& update : psr.updates[step->action]) {
      if (step->observation != kNone && step->observation != update.observation) continue;
      for (const auto& [index, weight] : column.empty() ? update.weights : prepend(update, column))
        before[index] += weight;
    }
    column = std::move(before);
  }
  return column;
}

/// Shortest first.
std::vector<Steps> all_experiments(const Analysis& analysis) {
  const DualityOptions& options = analysis.options;
  const auto observations = static_cast<u32>(analysis.own.observations.size());
  std::vector<Steps> all;
  for (const IndexedStep& test : analysis.output_tests()) all.push_back({test});
  std::vector<Steps> stems{{}};
  WorkBudget::Claim memory(analysis.budget);
  for (u32 length = 0; length < options.depth.value_or(1); ++length) {
    std::vector<Steps> longer;
    for (const Steps& stem : stems) {
      const auto seen = static_cast<u32>(std::ranges::count_if(
          stem, [](const IndexedStep& step) { return step.observation != kNone; }));
      for (u32 action = 0; action < analysis.actions(); ++action) {
        longer.emplace_back(stem).push_back({action, kNone});
        for (u32 observation = 0; observation < observations; ++observation) {
          analysis.budget.spend(kStepWork + length);
          memory.add((length + 1) * kStepBytes);
          all.emplace_back(stem).push_back({action, observation});
          if (seen + 1 < options.tests) longer.push_back(all.back());
        }
        require(all.size() <= options.max_states,
                fmt::format("there are more than {} such experiments. Lower `depth` or `tests`, "
                            "name some, or raise `max_states`.",
                            options.max_states));
      }
    }
    stems = std::move(longer);
  }
  return all;
}

}  // namespace

// The step is split where that leaves one of the model's actions.
Step parse_step(std::string_view text, const Model& model) {
  const NameIndex actions(names_of(model.actions()));
  if (actions.find(text)) return {std::string(text), ""};
  std::size_t split = text.find('=');
  for (std::size_t at = split; at != std::string_view::npos; at = text.find('=', at + 1)) {
    if (actions.find(text.substr(0, at))) split = at;
  }
  if (split == std::string_view::npos) return {std::string(text), ""};
  require(split + 1 < text.size(),
          fmt::format("the step '{}' has no observation after its '='. Add one, or remove the '='.",
                      text));
  return {std::string(text.substr(0, split)), std::string(text.substr(split + 1))};
}

double predict(const Model& model, const Experiment& experiment,
               const std::optional<std::string>& from) {
  const OwnSystem own = own_system(model);
  Steps steps = resolve(experiment, model, own);
  const auto by_state = [&] { return Analysis(model, {.max_memory = ~u64{0}}).predictions(steps); };
  if (from) return by_state()[symbol_named(model.states(), *from, "state", model)];
  std::vector<Weighted> start =
      std::visit([](const auto& system) { return system.start; }, own.system);
  double reached = 1;
  if (steps[0].action == kNone) {
    require(model.observed_at_reset(),
            model.name() + " shows nothing at reset. Begin with an action.");
    const std::vector<Opening>& openings = model.data().openings;
    const auto opening = std::ranges::find(openings, steps[0].observation, &Opening::observation);
    if (opening == openings.end()) return 0;
    start = opening->state;
    reached = opening->probability;
    steps.erase(steps.begin());
  }
  if (!steps.empty()) {
    reached *= mean_under(start, model.is_psr()
                                     ? psr_predictions(std::get<LinearDynamics>(own.system), steps)
                                     : by_state());
  }
  return model.is_nondeterministic() && reached > 0 ? 1 : std::clamp(reached, 0.0, 1.0);
}

Predictions predictions(const Model& model, const std::vector<Experiment>& experiments,
                        const DualityOptions& options) {
  const Analysis analysis(model, options);
  std::vector<Steps> all = experiments.empty() ? all_experiments(analysis) : std::vector<Steps>();
  for (const Experiment& experiment : experiments)
    all.push_back(resolve(experiment, model, analysis.own));
  u64 bytes = all.size() * analysis.states() * kPredictionBytes;
  for (const Steps& steps : all) bytes += steps.size() * kStepBytes;
  require(bytes <= analysis.room,
          "this matrix is too large for `max_memory`. Name fewer experiments, or raise it.");
  Predictions matrix{names_of(model.states()), {}, {}, {}};
  ColumnIndex classes(analysis);
  std::vector<std::size_t> first_of_class;
  for (const Steps& steps : all) {
    const Column& column = matrix.values.emplace_back(analysis.predictions(steps));
    const std::vector<u32> known = classes.find(column);
    if (known.empty()) first_of_class.push_back(matrix.experiments.size());
    matrix.first_equivalent.push_back(
        first_of_class[known.empty() ? classes.add(column) : known[0]]);
    matrix.experiments.push_back(analysis.spell(steps));
  }
  return matrix;
}

}  // namespace tracegap

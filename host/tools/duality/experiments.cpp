// The predictions of given experiments.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/belief/proof/test_basis.hpp"
#include "host/core/checks.hpp"
#include "host/systems/model/names.hpp"
#include "host/tools/duality/column_index.hpp"

namespace tracegap {
namespace {

using duality::Column;
using duality::kNone;
using duality::Steps;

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

double expected(std::span<const Weighted> state, const Column& column) {
  double sum = 0;
  for (const auto& [index, weight] : state) sum += weight * column[index];
  return sum;
}

/// Shortest first.
std::vector<Steps> all_experiments(const duality::Subject& subject) {
  const DualityOptions& options = subject.options;
  const auto observations = static_cast<u32>(subject.own.observations.size());
  std::vector<Steps> all;
  for (const IndexedStep& test : subject.output_tests()) all.push_back({test});
  std::vector<Steps> stems{{}};
  WorkBudget::Claim memory(subject.budget);
  for (u32 length = 0; length < options.depth.value_or(1); ++length) {
    std::vector<Steps> longer;
    for (const Steps& stem : stems) {
      const auto seen = static_cast<u32>(std::ranges::count_if(
          stem, [](const IndexedStep& step) { return step.observation != kNone; }));
      for (u32 action = 0; action < subject.actions(); ++action) {
        longer.emplace_back(stem).push_back({action, kNone});
        for (u32 observation = 0; observation < observations; ++observation) {
          subject.budget.spend(duality::kStepWork + length);
          memory.add((length + 1) * duality::kStepBytes);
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

double predict(const Model& model, const Experiment& experiment,
               const std::optional<std::string>& from) {
  const DualityOptions options{.max_memory = ~u64{0}};
  if (from) {
    const duality::Subject subject(model, options);
    return subject.predictions(duality::resolve(
        experiment, model,
        subject.own))[duality::symbol_named(model.states(), *from, "state", model)];
  }
  const OwnSystem own = own_system(model);
  Steps steps = duality::resolve(experiment, model, own);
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
    reached *= expected(start, model.is_psr()
                                   ? psr_predictions(std::get<LinearDynamics>(own.system), steps)
                                   : duality::Subject(model, options).predictions(steps));
  }
  return model.is_nondeterministic() && reached > 0 ? 1 : std::clamp(reached, 0.0, 1.0);
}

Predictions predictions(const Model& model, const std::vector<Experiment>& experiments,
                        const DualityOptions& options) {
  const duality::Subject subject(model, options);
  std::vector<Steps> all = experiments.empty() ? all_experiments(subject) : std::vector<Steps>();
  for (const Experiment& experiment : experiments)
    all.push_back(duality::resolve(experiment, model, subject.own));
  u64 bytes = all.size() * subject.states() * duality::kPredictionBytes;
  for (const Steps& steps : all) bytes += steps.size() * duality::kStepBytes;
  require(bytes <= subject.room,
          "this matrix is too large for `max_memory`. Name fewer experiments, or raise it.");
  Predictions matrix{names_of(model.states()), {}, {}, {}};
  duality::ColumnIndex classes(subject);
  std::vector<std::size_t> first_of_class;
  for (const Steps& steps : all) {
    const Column& column = matrix.values.emplace_back(subject.predictions(steps));
    const std::vector<u32> known = classes.find(column);
    if (known.empty()) first_of_class.push_back(matrix.experiments.size());
    matrix.first_equivalent.push_back(
        first_of_class[known.empty() ? classes.add(column) : known[0]]);
    matrix.experiments.push_back(subject.spell(steps));
  }
  return matrix;
}

}  // namespace tracegap

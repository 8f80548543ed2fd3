// Merging the states that no experiment separates.
#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "host/belief/proof/footprint.hpp"
#include "host/systems/model/builder.hpp"
#include "host/tools/duality/state_classes.hpp"

namespace tracegap {
namespace duality {
namespace {

/// The model as one sees it who looks at nothing but what it pays.
Model showing_only_rewards(const Analysis& analysis) {
  std::map<double, u32> shown;
  Dynamics dynamics = analysis.dynamics();
  dynamics.emissions = {};
  for (std::size_t row = 0; row < analysis.dynamics().emissions.size(); ++row) {
    std::vector<Weighted> paid;
    for (const auto& [seen, chance] : analysis.dynamics().emissions[row]) {
      const double reward = analysis.own.parts[seen].second;
      paid.push_back({shown.try_emplace(reward, shown.size()).first->second, chance});
    }
    consolidate(paid);
    dynamics.emissions.add_row(paid);
  }
  const ModelData& model = analysis.model.data();
  auto data = std::make_shared<ModelData>(ModelData{
      model.name, model.states, model.actions, Symbols(shown.size()), std::move(dynamics), {}, {}});
  data->rewards.add_row(std::array{Weighted{kAnyObservation, 0}});
  return Model(std::move(data));
}

/// Joins classes, first come first served, while all of a group stay within epsilon of each other.
std::vector<u32> within_epsilon(const Analysis& analysis, std::vector<u32> classes) {
  std::vector<Column> columns = epsilon_tests(analysis);
  if (analysis.options.observe_rewards) {
    // Among many observations, each with its reward is unlikely, however sure the reward.
    DualityOptions plain = analysis.options;
    plain.observe_rewards = false;
    std::ranges::move(epsilon_tests({showing_only_rewards(analysis), plain}),
                      std::back_inserter(columns));
  }
  struct Range {
    Column low;
    Column high;
  };
  std::vector<Range> groups;
  for (const std::vector<u32>& members : members_of(classes)) {
    Column own;
    for (const Column& column : columns) own.push_back(column[members[0]]);
    auto group = std::ranges::find_if(groups, [&](const Range& range) {
      analysis.budget.spend(own.size());
      return alike(range.low, own, analysis.options.epsilon) &&
             alike(range.high, own, analysis.options.epsilon);
    });
    if (group == groups.end()) group = groups.insert(group, {own, own});
    for (std::size_t i = 0; i < own.size(); ++i) {
      group->low[i] = std::min(group->low[i], own[i]);
      group->high[i] = std::max(group->high[i], own[i]);
    }
    for (const u32 state : members) classes[state] = static_cast<u32>(group - groups.begin());
  }
  return classes;
}

/// The outcome (next class, observation) is drawn jointly, since equivalent states may still show
/// different things on arrival.
void add_merged_row(ModelBuilder& builder, const Analysis& analysis,
                    const std::vector<u32>& classes, std::span<const u32> states, u32 action,
                    WorkBudget::Claim& memory) {
  const ModelData& model = analysis.model.data();
  std::map<u32, std::vector<Transition>> by_class;
  for (const u32 state : states) {
    analysis.budget.spend(kStepWork * model.dynamics.from(state, action).size());
    for (Transition transition : model.dynamics.from(state, action)) {
      transition.probability /= static_cast<double>(states.size());
      by_class[classes[transition.next]].push_back(transition);
    }
  }
  std::vector<ModelBuilder::Whole> wholes;
  std::vector<Outcome> outcomes;
  for (const auto& [next, parts] : by_class) {
    const Transition& first = parts[0];
    if (std::ranges::count(parts, first.emission, &Transition::emission) == std::ssize(parts) &&
        std::ranges::count(parts, first.reward, &Transition::reward) == std::ssize(parts)) {
      wholes.push_back(
          {next, 0, model.dynamics.emissions[first.emission], model.rewards[first.reward]});
      for (const Transition& part : parts) wholes.back().probability += part.probability;
      continue;
    }
    std::map<u32, std::size_t> places;
    for (const Transition& part : parts) {
      std::vector<Weighted> emission(model.dynamics.emissions[part.emission].begin(),
                                     model.dynamics.emissions[part.emission].end());
      analysis.budget.spend(kStepWork * emission.size());
      normalise(emission);
      for (const auto& [seen, weight] : emission) {
        const Outcome outcome{next, seen, model.reward(part, seen), part.probability * weight};
        const auto [place, fresh] = places.try_emplace(seen, outcomes.size());
        if (fresh || analysis.options.observe_rewards) {
          memory.add(2 * sizeof(Weighted));
          outcomes.push_back(outcome);
          continue;
        }
        Outcome& mean = outcomes[place->second];
        mean.probability += outcome.probability;
        mean.reward += (outcome.reward - mean.reward) * outcome.probability / mean.probability;
      }
    }
  }
  builder.add_row(std::move(outcomes), wholes);
}

ModelData merged(const Analysis& analysis, const std::vector<u32>& classes) {
  const ModelData& model = analysis.model.data();
  // A state's name, in the new model, in its class and in the output.
  constexpr u64 kNameBytes = 256;
  WorkBudget::Claim memory(analysis.budget);
  memory.add(resident_bytes(analysis.model) + classes.size() * kNameBytes);
  const std::vector<std::vector<u32>> members = members_of(classes);
  std::vector<std::string> names;
  std::vector<u32> outputs;
  for (const std::vector<u32>& states : members) {
    names.push_back(model.states.name(states[0]));
    if (!analysis.outputs.empty()) outputs.push_back(analysis.outputs[states[0]]);
  }
  ModelBuilder builder(model.name + ", minimized", Symbols(std::move(names)), model.actions,
                       model.observations);
  for (const std::vector<u32>& states : members) {
    // Of equivalent states, any one will do. Of nearly equivalent ones, their mean is closer.
    const auto averaged = std::span(states).first(analysis.options.epsilon > 0 ? states.size() : 1);
    for (u32 action = 0; action < analysis.actions(); ++action)
      add_merged_row(builder, analysis, classes, averaged, action, memory);
  }
  const auto by_class = [&](std::vector<Weighted> belief) {
    for (Weighted& entry : belief) entry.index = classes[entry.index];
    consolidate(belief);
    return belief;
  };
  ModelData minimal = std::move(builder).finish(by_class(model.dynamics.start));
  minimal.openings = model.openings;
  for (Opening& opening : minimal.openings) opening.state = by_class(opening.state);
  if (outputs.size() == minimal.dynamics.states) show_outputs_at_reset(minimal, outputs);
  minimal.discount = model.discount;
  minimal.nondeterministic = model.nondeterministic;
  minimal.states_rewards = analysis.model.has_rewards();
  return minimal;
}

Minimal merge_states(const Model& model, const DualityOptions& options) {
  const Analysis analysis(model, options, true);
  std::vector<u32> classes = state_classes(analysis);
  if (options.epsilon > 0) classes = within_epsilon(analysis, std::move(classes));
  auto minimal = std::make_shared<ModelData>(merged(analysis, classes));
  if (analysis.numbered) analysis.numbered->restore(*minimal);
  if (!options.ignore_rewards) minimal->reward_models.names = model.data().reward_models.names;
  Minimal result{Model(std::move(minimal)), {}};
  for (const std::vector<u32>& states : members_of(classes)) {
    std::vector<std::string>& names = result.classes.emplace_back();
    for (const u32 state : states) names.push_back(model.states().name(state));
  }
  if (result.model.states().size() > result.classes.size()) {
    result.notes.emplace_back(
        "Some merged states pay different rewards on arrival, so each has a copy in the model.");
  }
  return result;
}

}  // namespace
}  // namespace duality

Minimal minimize(const Model& model, const DualityOptions& options, const ExactOptions& cost) {
  Minimal result = duality::merge_states(model, options);
  if (options.epsilon > 0) {
    ExactOptions settings = cost;
    settings.matching = {.observe_rewards = options.observe_rewards,
                         .ignore_rewards = options.ignore_rewards};
    result.cost = exact(model, result.model, settings);
  }
  return result;
}

}  // namespace tracegap

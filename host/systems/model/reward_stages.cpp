#include "host/systems/model/reward_stages.hpp"

#include <set>
#include <tuple>

#include "host/core/checks.hpp"
#include "host/systems/model/builder.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/rewards.hpp"
#include "host/systems/model/symbol_match.hpp"

namespace tracegap {
namespace {

bool are_copies(const ModelData& first, const ModelData& second) {
  const auto small_parts = [](const ModelData& model) {
    return std::tie(model.actions, model.observations, model.action_keys, model.observation_keys,
                    model.dynamics.start, model.reward_models.names, model.reward_models.values);
  };
  const auto of_opening = [](const Opening& each) {
    return std::tie(each.observation, each.probability, each.state);
  };
  const auto of_transition = [](const Transition& each) {
    return std::tie(each.next, each.emission, each.reward, each.probability);
  };
  return !first.psr && !second.psr && !first.has_terminal_rewards && !second.has_terminal_rewards &&
         small_parts(first) == small_parts(second) &&
         std::ranges::equal(first.openings, second.openings, {}, of_opening, of_opening) &&
         same_rows(first.rewards, second.rewards) &&
         same_rows(first.dynamics.emissions, second.dynamics.emissions) &&
         same_rows(first.dynamics.transitions, second.dynamics.transitions, of_transition);
}

bool looks_at_rewards(const GivenPolicy* policy, const Model& model) {
  const Policy* graph = policy != nullptr ? std::get_if<Policy>(&policy->rule) : nullptr;
  if (graph == nullptr) return false;
  const NameIndex own(names_of(model.observations()));
  return std::ranges::any_of(graph->observations, [&](const std::string& name) {
    return without_rewards(name) != name && !own.find(name);
  });
}

/// The rewards that an action can pay in some states.
std::set<double> payable(const ModelData& model, u32 begin_state, u32 end_state, u32 action) {
  std::set<double> rewards;
  for (u32 state = begin_state; state < end_state; ++state) {
    for (const Transition& step : model.dynamics.from(state, action)) {
      for (const Weighted& seen : model.dynamics.emissions[step.emission]) {
        rewards.insert(model.reward(step, seen.index));
        if (model.rewards[step.reward].size() == 1) break;
      }
    }
  }
  return rewards;
}

std::set<std::string> reward_texts(const std::set<double>& rewards) {
  std::set<std::string> texts;
  for (const double reward : rewards) texts.insert(reward_text(reward));
  return texts;
}

}  // namespace

bool list_other_rewards(const Model& first, const Model& second, const Matching& matching) {
  if (first.is_psr() || second.is_psr()) return true;
  const auto numbered = match_reward_models(first, second);
  const std::array models = numbered ? numbered->models : std::array{first, second};
  std::vector<std::string> notes;
  const MatchedActions actions = match_actions(first, second, matching, notes);
  // States can be paired only where both models name them alike. Otherwise all are taken together.
  const bool paired = first.states() == second.states();
  for (u32 state = 0; state < (paired ? first.states().size() : 1); ++state) {
    for (std::size_t action = 0; action < actions.names.size(); ++action) {
      std::array<std::set<double>, 2> paid;
      for (std::size_t side = 0; side < 2; ++side) {
        const ModelData& model = models[side].data();
        paid[side] = payable(model, state, paired ? state + 1 : model.dynamics.states,
                             actions.own[side][action]);
      }
      if (paid[0] != paid[1] && reward_texts(paid[0]) != reward_texts(paid[1])) return true;
    }
  }
  return false;
}

RewardStages reward_stages(const Model& first, const Model& second, const Matching& matching,
                           const GivenPolicy* policy) {
  check_reward_options(matching.observe_rewards, matching.ignore_rewards);
  const auto observing = [&](bool rewards) {
    Matching stage = matching;
    stage.observe_rewards = rewards;
    stage.ignore_rewards = !rewards;
    return stage;
  };
  if (matching.ignore_rewards) return {matching, std::nullopt, false};
  if (first.has_rewards() != second.has_rewards()) return {observing(false), std::nullopt, true};
  const auto unshared = unshared_reward_models(first, second);
  const bool have_names =
      !first.data().reward_models.names.empty() && !second.data().reward_models.names.empty();
  const bool left_out = have_names && unshared[0].empty() != unshared[1].empty();
  if (matching.observe_rewards || looks_at_rewards(policy, first))
    return {observing(true), std::nullopt, left_out};
  const auto may_pay = [](const Model& model) {
    return model.is_psr() ? model.has_rewards() : pays_anything(model.data());
  };
  const bool can_matter =
      (may_pay(first) || may_pay(second)) && !are_copies(first.data(), second.data());
  return {observing(false), can_matter ? std::optional(observing(true)) : std::nullopt, left_out};
}

}  // namespace tracegap

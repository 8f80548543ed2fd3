#include "host/io/models/listing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/io/text/rounding.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

Model for_text_format(const Model& model, std::vector<std::string>& notes) {
  const ModelData& data = model.data();
  if (data.reward_models.names.size() > 1) {
    notes.push_back(fmt::format(
        "Of the reward models ({}), only the first is written. `reward_model` chooses another.",
        list_names(data.reward_models.names)));
  }
  if (data.has_terminal_rewards) notes.emplace_back("Terminal rewards are not written.");
  if (data.psr || sums_to_one(worst_sum(data))) return model;
  return Model(std::make_shared<ModelData>(with_rounded_rows_scaled(data)));
}

std::optional<std::vector<u32>> emissions_on_arrival(const ModelData& model) {
  if (!model.emission_on_arrival.empty()) return model.emission_on_arrival;
  constexpr u32 kUnreached = ~u32{0};
  const Dynamics& dynamics = model.dynamics;
  std::vector<u32> emissions(dynamics.transitions.size(), kUnreached);
  for (std::size_t row = 0; row < emissions.size(); ++row) {
    for (const Transition& transition : dynamics.transitions[row]) {
      u32& known =
          emissions[std::size_t{transition.next} * dynamics.actions + row % dynamics.actions];
      if (known != kUnreached && known != transition.emission) return std::nullopt;
      known = transition.emission;
    }
  }
  std::ranges::replace(emissions, kUnreached, 0);
  return emissions;
}

void for_each_reward(const ModelData& model, const std::function<void(const RewardRule&)>& visit) {
  for (u32 action = 0; action < model.dynamics.actions; ++action) {
    for (u32 state = 0; state < model.dynamics.states; ++state) {
      const std::span<const Transition> row = model.dynamics.from(state, action);
      const bool alike =
          std::ranges::count(row, row[0].reward, &Transition::reward) == std::ssize(row);
      for (const Transition& transition : alike ? row.first(1) : row) {
        const std::optional<u32> next = alike ? std::nullopt : std::optional(transition.next);
        const std::span<const Weighted> rewards = model.rewards[transition.reward];
        if (rewards.back().weight != 0) visit({action, state, next, {}, rewards.back().weight});
        for (const auto& [observation, reward] : rewards.first(rewards.size() - 1)) {
          visit({action, state, next, observation, reward});
        }
      }
    }
  }
}

}  // namespace tracegap::formats

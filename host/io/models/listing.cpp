#include "host/io/models/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "host/core/limits.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {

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

ModelData with_emissions_on_arrival(const ModelData& model) {
  const Dynamics& own = model.dynamics;
  // By next state and action, the copy that each emission goes to.
  std::vector<std::map<u32, u32>> copy_for(own.transitions.size());
  const auto copies_at = [&](std::size_t row, const Transition& transition) -> auto& {
    return copy_for[std::size_t{transition.next} * own.actions + row % own.actions];
  };
  std::vector<u32> copies(own.states, 1);
  for (std::size_t row = 0; row < own.transitions.size(); ++row) {
    for (const Transition& transition : own.transitions[row]) {
      std::map<u32, u32>& known = copies_at(row, transition);
      known.try_emplace(transition.emission, known.size());
      copies[transition.next] = std::max(copies[transition.next], static_cast<u32>(known.size()));
    }
  }
  std::vector<u32> first_copy(own.states);
  std::exclusive_scan(copies.begin(), copies.end(), first_copy.begin(), 0U);

  ModelData split = model;
  Dynamics& dynamics = split.dynamics;
  dynamics.transitions = {};
  std::vector<std::string> names;
  NameIndex taken(names_of(model.states));
  for (u32 state = 0; state < own.states; ++state) {
    for (u32 copy = 0; copy < copies[state]; ++copy) {
      names.push_back(model.states.name(state) + (copy == 0 ? "" : fmt::format("-{}", copy + 1)));
      while (copy != 0 && !taken.add(names.back())) names.back() += '_';
      for (u32 action = 0; action < own.actions; ++action) {
        for (Transition transition : own.from(state, action)) {
          transition.next =
              first_copy[transition.next] + copies_at(action, transition)[transition.emission];
          dynamics.transitions.push(transition);
        }
        dynamics.transitions.end_row();
      }
      if (dynamics.transitions.entries() > limits::kTableEntries) {
        throw Error(
            fmt::format("{} would pass the limit of {} entries in this format. Write it as .json.",
                        model.name, limits::kTableEntries));
      }
    }
  }
  dynamics.states = static_cast<u32>(names.size());
  split.states = model.states.numbered() ? Symbols(names.size()) : Symbols(std::move(names));
  for (Weighted& entry : dynamics.start) entry.index = first_copy[entry.index];
  for (Opening& opening : split.openings) {
    for (Weighted& entry : opening.state) entry.index = first_copy[entry.index];
  }
  return split;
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

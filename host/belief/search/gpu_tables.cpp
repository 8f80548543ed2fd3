#include "host/belief/search/gpu_tables.hpp"

#include <algorithm>
#include <unordered_map>

#include "host/systems/model/filter.hpp"
#include "kernels/cuda/belief_forest.hpp"

namespace tracegap::belief {
namespace {

using kernels::beliefs::FlatSystem;

template <class T>
u32 end_of(const std::vector<T>& items) {
  if (items.size() > ~u32{0}) throw kernels::GpuOutOfMemory();
  return static_cast<u32>(items.size());
}

/// Adds the action's emissions and classes, and fills in its moves.
void flatten_action(const Dynamics& dynamics, u32 action, std::vector<std::vector<u32>>& classes,
                    FlatSystem& flat) {
  const std::vector<Arrival> arrivals = arrivals_of(dynamics, action);
  const u32 first_emission = end_of(flat.emission_bounds) - 1;
  for (const auto& [next, emission] : arrivals) {
    for (const auto& [observation, chance] : dynamics.emissions[emission]) {
      std::vector<u32>& members = classes[observation];
      if (members.empty() || members.back() != next) members.push_back(next);
      flat.emitted.push_back({observation, end_of(members) - 1, chance});
    }
    flat.emission_bounds.push_back(end_of(flat.emitted));
  }
  for (std::vector<u32>& members : classes) {
    flat.class_states.insert(flat.class_states.end(), members.begin(), members.end());
    flat.class_bounds.push_back(end_of(flat.class_states));
    members.clear();
  }
  for (u32 state = 0; state < dynamics.states; ++state) {
    u32 place = flat.move_bounds[std::size_t{state} * dynamics.actions + action];
    for (const Transition& transition : dynamics.from(state, action)) {
      flat.moves[place++] = {transition.next, first_emission + place_of(transition, arrivals),
                             transition.probability};
    }
  }
}

FlatSystem flatten(const Filter& filter) {
  const Dynamics& dynamics = filter.dynamics();
  FlatSystem flat;
  flat.move_bounds = flat.emission_bounds = flat.class_bounds = {0};
  flat.moves.resize(dynamics.transitions.entries());
  for (std::size_t row = 0; row < dynamics.transitions.size(); ++row)
    flat.move_bounds.push_back(flat.move_bounds.back() +
                               static_cast<u32>(dynamics.transitions[row].size()));
  std::vector<std::vector<u32>> classes(filter.observations());
  for (u32 action = 0; action < dynamics.actions; ++action)
    flatten_action(dynamics, action, classes, flat);
  for (const auto& [state, weight] : dynamics.start) {
    flat.class_states.push_back(state);
    flat.start_weights.push_back(weight);
  }
  flat.class_bounds.push_back(end_of(flat.class_states));
  const Filter::Shown& shown = *filter.shown();
  for (std::size_t row = 0; row < shown.bounds.size(); row += dynamics.actions)
    flat.shown_bounds.push_back(shown.bounds[row]);
  flat.shown_columns = shown.columns;
  flat.shown_chances = shown.chances;
  return flat;
}

}  // namespace

std::unique_ptr<kernels::beliefs::Forest> plant_on_gpu(
    const kernels::Gpu& gpu, std::span<const Predictors* const> systems,
    std::span<const kernels::beliefs::Pair> pairs, std::span<const kernels::beliefs::Cell> cells,
    u64 max_bytes, const kernels::Workers& workers) {
  std::vector<const Filter*> filters;
  std::unordered_map<const Filter*, u32> places;
  std::vector<std::array<u32, 2>> sides(systems.size());
  for (std::size_t pair = 0; pair < systems.size(); ++pair) {
    for (std::size_t side = 0; side < 2; ++side) {
      const auto [entry, is_new] = places.try_emplace(systems[pair]->filter(side), end_of(filters));
      if (is_new) filters.push_back(entry->first);
      sides[pair][side] = entry->second;
    }
  }
  std::vector<FlatSystem> flat(filters.size());
  workers.for_ranges(flat.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    flat[i] = flatten(*filters[i]);
  });
  return kernels::beliefs::make_gpu_forest(gpu.facts(), {flat, sides, pairs, cells, max_bytes});
}

}  // namespace tracegap::belief

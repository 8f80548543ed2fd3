#include "host/api/devices/random_dynamics.hpp"

#include <random>

namespace tracegap {
namespace {

std::vector<Weighted> random_distribution(u32 size, u32 most_entries, std::mt19937_64& random) {
  std::vector<Weighted> entries(1 + random() % most_entries);
  double total = 0;
  for (Weighted& entry : entries) {
    entry = {static_cast<u32>(random() % size), static_cast<double>(1 + random() % 100)};
    total += entry.weight;
  }
  for (Weighted& entry : entries) entry.weight /= total;
  consolidate(entries);
  return entries;
}

}  // namespace

Dynamics random_dynamics(const RandomShape& shape, u64 seed) {
  std::mt19937_64 random(seed);
  Dynamics dynamics{shape.states,
                    shape.actions,
                    random_distribution(shape.states, shape.successors, random),
                    {},
                    {}};
  for (u32 row = 0; row < shape.states * shape.actions; ++row) {
    dynamics.emissions.add_row(random_distribution(shape.observations, shape.emitted, random));
    for (const auto& [next, weight] : random_distribution(shape.states, shape.successors, random)) {
      dynamics.transitions.push({next, next * shape.actions + row % shape.actions, 0, weight});
    }
    dynamics.transitions.end_row();
  }
  return dynamics;
}

}  // namespace tracegap

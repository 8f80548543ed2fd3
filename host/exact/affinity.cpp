#include "host/exact/affinity.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "host/model/accumulator.hpp"

namespace tracegap {
namespace {

/// Under a second.
constexpr u64 kMostAffinityWork = 200'000'000;
/// Below this coefficient from every state, the bound is hardly better than 2.
constexpr double kLeastUsefulAffinity = 0.3;
/// Of a coefficient, for each step and each term.
constexpr double kAffinityRounding = 1e-14;
constexpr u64 kRememberedAffinityBytes = 48;

/// By state and action: for each next state, the coefficient of the step that arrives there.
Rows<Weighted> step_affinities(const Dynamics& first, const Dynamics& second, Budget& budget,
                               Budget::Claim& memory) {
  std::unordered_map<u64, double> of_emissions;
  const auto emission_affinity = [&](u32 a, u32 b) {
    const auto [entry, fresh] = of_emissions.try_emplace(u64{a} << 32 | b);
    double& sum = entry->second;
    if (fresh) {
      memory.add(kRememberedAffinityBytes);
      budget.spend(first.emissions[a].size() + second.emissions[b].size());
      for_each_of_either(first.emissions[a], second.emissions[b],
                         [&](u32, double p, double q) { sum += std::sqrt(p * q); });
    }
    return sum;
  };
  Rows<Weighted> rows;
  memory.add(first.transitions.size() * sizeof(std::size_t) +
             first.transitions.entries() * sizeof(Weighted));
  rows.reserve(first.transitions.size(), first.transitions.entries());
  for (std::size_t row = 0; row < first.transitions.size(); ++row) {
    const std::span<const Transition> others = second.transitions[row];
    budget.spend(others.size() + first.transitions[row].size());
    auto other = others.begin();
    for (const Transition& own : first.transitions[row]) {
      while (other != others.end() && other->next < own.next) ++other;
      if (other == others.end() || other->next != own.next) continue;
      rows.push({own.next, std::sqrt(own.probability * other->probability) *
                               emission_affinity(own.emission, other->emission)});
      ++other;
    }
    rows.end_row();
  }
  return rows;
}

}  // namespace

Affinity::Affinity(const AlignedPair& pair, u32 steps, u64 max_bytes,
                   const std::function<bool()>& keep_going) {
  const auto* first = std::get_if<Dynamics>(&pair.systems.front());
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (first == nullptr || second == nullptr || first->states != second->states) return;
  Budget budget(max_bytes, keep_going);
  try {
    work_out(*first, *second, steps, budget);
  } catch (const Budget::Stopped&) {
    by_steps_left_.clear();
  } catch (const Budget::OutOfMemory&) {
    by_steps_left_.shrink_to_fit();
  }
}

u64 Affinity::bytes() const {
  return by_steps_left_.empty() ? 0
                                : by_steps_left_.size() * by_steps_left_[0].size() * sizeof(double);
}

void Affinity::work_out(const Dynamics& first, const Dynamics& second, u32 steps, Budget& budget) {
  Budget::Claim memory(budget);
  const Rows<Weighted> affinities = step_affinities(first, second, budget, memory);
  by_steps_left_.emplace_back(first.states, 1);
  while (by_steps_left_.size() <
         std::min<u64>(steps, kMostAffinityWork / first.transitions.entries())) {
    memory.add(first.states * sizeof(double));
    std::vector<double> least(first.states, 1);
    for (std::size_t row = 0; row < affinities.size(); ++row) {
      budget.spend(affinities[row].size() + 1);
      double sum = 0;
      for (const auto& [next, weight] : affinities[row])
        sum += weight * by_steps_left_.back()[next];
      least[row / first.actions] = std::min(least[row / first.actions], sum);
    }
    if (std::ranges::max(least) < kLeastUsefulAffinity) break;
    by_steps_left_.push_back(std::move(least));
  }
}

double Affinity::bound(BeliefView first, BeliefView second, u32 steps_left) const {
  double sum = 0;
  const std::vector<double>& least = by_steps_left_[steps_left];
  for_each_of_either(first, second, [&](u32 state, double p, double q) {
    sum += std::sqrt(p * q) * least[state];
  });
  const double rounding =
      kAffinityRounding * (steps_left + std::sqrt(static_cast<double>(first.size())));
  return std::min(2 * std::max(1 - sum * sum, 0.0) + rounding, 2.0);
}

}  // namespace tracegap

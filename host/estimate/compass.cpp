#include "host/estimate/compass.hpp"

#include <algorithm>
#include <cmath>

#include "host/model/accumulator.hpp"

namespace tracegap::estimate {
namespace {

constexpr u64 kTransitionWork = 2;
/// So that of two ways to a change, the shorter pulls more.
constexpr float kPullDecay = 0.9F;

}  // namespace

Compass::Compass(const Dynamics& first, const Dynamics& second)
    : dynamics_(&first),
      work_per_entry_(kTransitionWork *
                      (1 + first.transitions.entries() / first.transitions.size())),
      changes_(first.transitions.size()),
      by_steps_left_(1, std::vector<float>(first.states)) {
  // For each emission of the first, the second's that it last met, and how far apart they are.
  std::vector<Weighted> met(first.emissions.size(), {~u32{0}, 0});
  const auto distance = [&](u32 own, u32 other) {
    if (met[own].index != other) {
      met[own] = {other, 0};
      for_each_of_either(first.emissions[own], second.emissions[other],
                         [&](u32, double p, double q) { met[own].weight += std::abs(p - q) / 2; });
    }
    return met[own].weight;
  };
  for (std::size_t row = 0; row < changes_.size(); ++row) {
    const std::span<const Transition> others = second.transitions[row];
    auto other = others.begin();
    double change = 0;
    for (const Transition& own : first.transitions[row]) {
      while (other != others.end() && other->next < own.next) ++other;
      change += own.probability;
      if (other == others.end() || other->next != own.next) continue;
      const double shared = std::min(own.probability, other->probability);
      change = change - shared + shared * distance(own.emission, other->emission);
      ++other;
    }
    changes_[row] = static_cast<float>(change);
  }
}

std::optional<Compass> Compass::between(const AlignedPair& pair, u32 steps, u64 most_work,
                                        u64 max_bytes) {
  const auto* first = std::get_if<Dynamics>(&pair.systems.front());
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (first == nullptr || second == nullptr || first->states != second->states) return std::nullopt;
  const u64 vectors = max_bytes / (first->states * sizeof(float));
  if (vectors <= first->actions + 1) return std::nullopt;
  const u64 levels = std::min<u64>({steps, vectors - first->actions,
                                    most_work / (kTransitionWork * first->transitions.entries())});
  Compass compass(*first, *second);
  while (compass.by_steps_left_.size() < levels) {
    std::vector<float> pulls(first->states);
    for (u32 state = 0; state < first->states; ++state) {
      for (u32 action = 0; action < first->actions; ++action) {
        pulls[state] =
            std::max(pulls[state], compass.pull(state, action, compass.by_steps_left_.back()));
      }
    }
    compass.by_steps_left_.push_back(std::move(pulls));
  }
  return compass;
}

float Compass::pull(u32 state, u32 action, const std::vector<float>& later) const {
  float sum = 0;
  for (const Transition& transition : dynamics_->from(state, action))
    sum += static_cast<float>(transition.probability) * later[transition.next];
  return changes_[std::size_t{state} * dynamics_->actions + action] + kPullDecay * sum;
}

double Compass::pull(BeliefView belief, u32 action, u32 steps_after) const {
  const std::vector<float>& later = level(steps_after);
  double sum = 0;
  for (const auto& [state, weight] : belief) sum += weight * pull(state, action, later);
  return sum;
}

void Compass::pulls(BeliefView belief, u32 action, u32 steps_after,
                    std::vector<Weighted>& pulls) const {
  thread_local Accumulator scratch;
  Accumulator& sums = scratch;
  const std::vector<float>& later = level(steps_after);
  for (const auto& [state, weight] : belief) {
    for (const Transition& transition : dynamics_->from(state, action))
      sums.add(transition.emission, weight * transition.probability * later[transition.next]);
  }
  sums.drain(pulls);
  for (const auto& [emission, weight] : pulls) {
    for (const Weighted& seen : dynamics_->emissions[emission])
      sums.add(seen.index, weight * seen.weight);
  }
  sums.drain_sorted(pulls);
}

}  // namespace tracegap::estimate

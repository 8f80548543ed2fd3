#include "host/belief/bounds/affinity.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

/// Under a second.
constexpr u64 kMostAffinityWork = 200'000'000;
/// Below this coefficient from every state, the bound is hardly better than 2.
constexpr double kLeastUsefulAffinity = 0.3;
/// Of a coefficient, for each step and each term.
constexpr double kAffinityRounding = 1e-14;
/// So many pairs of emissions are remembered, each in the place that its hash gives.
constexpr std::size_t kMostRememberedAffinities = 1 << 16;

/// Only the states that both have can be on a path of both.
std::size_t shared_rows(const Dynamics& first, const Dynamics& second) {
  return std::min(first.transitions.size(), second.transitions.size());
}

/// By state and action: for each next state, the coefficient of the step that arrives there.
Rows<Weighted> step_affinities(const Dynamics& first, const Dynamics& second, Budget& budget,
                               Budget::Claim& memory) {
  struct Remembered {
    u64 emissions = ~u64{0};
    double affinity = 0;
  };
  const std::size_t places = std::bit_ceil(
      std::min(2 * (first.emissions.size() + second.emissions.size()), kMostRememberedAffinities));
  memory.add(places * sizeof(Remembered));
  std::vector<Remembered> remembered(places);
  const auto emission_affinity = [&](u32 a, u32 b) {
    const u64 key = u64{a} << 32 | b;
    auto& [known, sum] = remembered[(key * 0x9e3779b97f4a7c15 >> 40) & (places - 1)];
    if (std::exchange(known, key) != key) {
      sum = 0;
      budget.spend(first.emissions[a].size() + second.emissions[b].size());
      for_each_of_either(first.emissions[a], second.emissions[b],
                         [&sum = sum](u32, double p, double q) { sum += std::sqrt(p * q); });
    }
    return sum;
  };
  Rows<Weighted> rows;
  memory.add(first.transitions.size() * sizeof(std::size_t) +
             first.transitions.entries() * sizeof(Weighted));
  rows.reserve(first.transitions.size(), first.transitions.entries());
  for (std::size_t row = 0; row < shared_rows(first, second); ++row) {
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

double kl_term(double p, double q) {
  if (p == 0) return 0;
  return q == 0 ? kInfinite : p * (std::log(p) - std::log(q));
}

/// By state and action: the KL of the next state and the observation together.
std::vector<double> step_kls(const Dynamics& first, const Dynamics& second, Budget& budget) {
  std::vector<double> kls(first.transitions.size());
  for (std::size_t row = 0; row < shared_rows(first, second); ++row) {
    const std::span<const Transition> others = second.transitions[row];
    auto other = others.begin();
    for (const Transition& own : first.transitions[row]) {
      while (other != others.end() && other->next < own.next) ++other;
      if (other == others.end() || other->next != own.next) {
        kls[row] = kInfinite;
        break;
      }
      budget.spend(first.emissions[own.emission].size());
      for_each_of_either(first.emissions[own.emission], second.emissions[other->emission],
                         [&](u32, double p, double q) {
                           kls[row] += kl_term(own.probability * p, other->probability * q);
                         });
      ++other;
    }
  }
  return kls;
}

}  // namespace

Affinity::Affinity(const AlignedPair& pair, TraceMeasure measure, u32 steps, u64 max_bytes,
                   const std::function<bool()>& keep_going)
    : measure_(measure) {
  const auto* first = std::get_if<Dynamics>(&pair.systems.front());
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (first == nullptr || second == nullptr) return;
  Budget budget(max_bytes, keep_going);
  try {
    if (measure == TraceMeasure::kKullbackLeibler) {
      work_out_kl(*first, *second, steps, budget);
    } else {
      work_out(*first, *second, steps, budget);
    }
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
  memory.add(first.states * sizeof(double));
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

void Affinity::work_out_kl(const Dynamics& first, const Dynamics& second, u32 steps,
                           Budget& budget) {
  Budget::Claim memory(budget);
  memory.add(first.transitions.size() * sizeof(double));
  const std::vector<double> kls = step_kls(first, second, budget);
  memory.add(first.states * sizeof(double));
  by_steps_left_.emplace_back(first.states, 0);
  while (by_steps_left_.size() <
         std::min<u64>(steps, kMostAffinityWork / first.transitions.entries())) {
    memory.add(first.states * sizeof(double));
    std::vector<double> most(first.states, 0);
    for (std::size_t row = 0; row < kls.size(); ++row) {
      budget.spend(first.transitions[row].size() + 1);
      double sum = kls[row];
      for (const Transition& step : first.transitions[row])
        sum += step.probability * by_steps_left_.back()[step.next];
      most[row / first.actions] = std::max(most[row / first.actions], sum);
    }
    by_steps_left_.push_back(std::move(most));
  }
}

double Affinity::bound(BeliefView first, BeliefView second, double odds, u32 steps_left) const {
  double sum = 0;
  const std::vector<double>& by_state = by_steps_left_[steps_left];
  const double rounding =
      kAffinityRounding * (steps_left + std::sqrt(static_cast<double>(first.size())));
  if (measure_ == TraceMeasure::kKullbackLeibler) {
    for_each_of_either(first, second, [&](u32 state, double p, double q) {
      if (p > 0) sum += kl_term(p, q) + p * by_state[state];
    });
    return std::max(sum, 0.0) * (1 + rounding) + rounding;
  }
  for_each_of_either(first, second, [&](u32 state, double p, double q) {
    if (p > 0) sum += std::sqrt(p * q) * by_state[state];
  });
  const double unlike = std::max(1 - sum * sum, 0.0);
  if (measure_ == TraceMeasure::kDivergence) return std::min(2 * unlike + rounding, 2.0);
  // Le Cam's inequality for laws of unequal mass, in a form that nothing cancels in.
  const double lighter = std::min(odds, 1 / odds);
  const double doubt = unlike + rounding;
  const double root = std::sqrt((1 - lighter) * (1 - lighter) + 4 * lighter * doubt);
  return std::min(2 * doubt / (root + 1 - lighter), 1.0);
}

double most_kl_of_a_step(const AlignedPair& pair) {
  const auto* first = std::get_if<Dynamics>(&pair.systems.front());
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (first == nullptr || second == nullptr) return kInfinite;
  // Each chance is a mean of emissions, so no ratio passes that of their extremes. The reset's
  // emissions have no part in later steps.
  const auto for_each_emission = [&](const Dynamics& system, auto visit) {
    std::vector<bool> seen(system.emissions.size());
    const u32 states = system.states - (pair.reset_step ? 1 : 0);
    for (std::size_t row = 0; row < std::size_t{states} * system.actions; ++row) {
      for (const Transition& step : system.transitions[row]) {
        if (!seen[step.emission]) visit(system.emissions[step.emission]);
        seen[step.emission] = true;
      }
    }
  };
  std::vector<double> least(pair.observations.size(), 1);
  std::vector<u64> showing(least.size());
  u64 rows = 0;
  for_each_emission(*second, [&](std::span<const Weighted> row) {
    ++rows;
    for (const auto& [observation, chance] : row) {
      least[observation] = std::min(least[observation], chance);
      ++showing[observation];
    }
  });
  double most = 0;
  for_each_emission(*first, [&](std::span<const Weighted> row) {
    double sum = 0;
    for (const auto& [observation, chance] : row)
      sum += kl_term(chance, showing[observation] == rows ? least[observation] : 0);
    most = std::max(most, sum);
  });
  // Terms of both signs cancel, so the sum's error does not shrink with it.
  return most + kAffinityRounding * (1 + most);
}

}  // namespace tracegap

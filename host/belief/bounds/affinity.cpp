#include "host/belief/bounds/affinity.hpp"

#include <algorithm>
#include <cmath>

#include "host/systems/model/row_pairs.hpp"

namespace tracegap {
namespace {

/// Under a second.
constexpr u64 kMostAffinityWork = 200'000'000;
/// Below this coefficient from every state, the bound is hardly better than 2.
constexpr double kLeastUsefulAffinity = 0.3;
/// Of a coefficient, for each step and each term.
constexpr double kAffinityRounding = 1e-14;

double kl_term(double p, double q) {
  if (p == 0) return 0;
  return q == 0 ? kInfinite : p * (std::log(p) - std::log(q));
}

}  // namespace

Affinity::Affinity(const AlignedPair& pair, TraceMeasure measure, u32 steps, u64 max_bytes,
                   const std::function<bool()>& keep_going)
    : measure_(measure) {
  const auto* first = std::get_if<Dynamics>(&pair.systems.front());
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (first == nullptr || second == nullptr) return;
  WorkBudget budget(max_bytes, keep_going);
  WorkBudget::attempt([&] { work_out(*first, *second, steps, budget); });
}

u64 Affinity::bytes() const {
  return by_steps_left_.empty() ? 0
                                : by_steps_left_.size() * by_steps_left_[0].size() * sizeof(double);
}

// A row's value is its own term, plus weights times the next states' values. For KL those are the
// step's KL and the first model's chances. For B they are 0 and the coefficients of the arrivals.
void Affinity::work_out(const Dynamics& first, const Dynamics& second, u32 steps,
                        WorkBudget& budget) {
  const bool is_kl = measure_ == TraceMeasure::kKullbackLeibler;
  EmissionPairCache cache(first.emissions.size() + second.emissions.size());
  const auto between_emissions = [&](u32 a, u32 b) {
    return cache.get(a, b, [&] {
      budget.spend(first.emissions[a].size() + second.emissions[b].size());
      double sum = 0;
      for_each_of_either(first.emissions[a], second.emissions[b], [&](u32, double p, double q) {
        sum += is_kl ? kl_term(p, q) : std::sqrt(p * q);
      });
      return sum;
    });
  };
  // Only the states that both have can be on a path of both.
  const std::size_t rows = std::min(first.transitions.size(), second.transitions.size());
  WorkBudget::Claim memory(budget);
  memory.add(rows * (sizeof(std::size_t) + (is_kl ? sizeof(double) : 0)) +
             first.transitions.entries() * sizeof(Weighted) + first.states * sizeof(double));
  std::vector<double> kls(is_kl ? rows : 0);
  Rows<Weighted> weights;
  weights.reserve(rows, first.transitions.entries());
  for (std::size_t row = 0; row < rows; ++row) {
    const auto add = [&](u32 next, const Transition& a, const Transition& b) {
      budget.spend(2);
      if (is_kl) kls[row] += kl_term(a.probability, b.probability);
      if (a.probability == 0 || b.probability == 0) return;
      const double shown = between_emissions(a.emission, b.emission);
      if (is_kl) kls[row] += a.probability * shown;
      weights.push(
          {next, is_kl ? a.probability : std::sqrt(a.probability * b.probability) * shown});
    };
    for_each_next(first.transitions[row], second.transitions[row], add);
    weights.end_row();
  }
  const double least = is_kl ? 0 : -1;
  by_steps_left_.emplace_back(first.states, least);
  while (by_steps_left_.size() <
         std::min<u64>(steps, kMostAffinityWork / first.transitions.entries())) {
    memory.add(first.states * sizeof(double));
    std::vector<double> most(first.states, least);
    for (std::size_t row = 0; row < rows; ++row) {
      budget.spend(weights[row].size() + 1);
      double sum = is_kl ? kls[row] : 0;
      for (const auto& [next, weight] : weights[row]) sum += weight * by_steps_left_.back()[next];
      most[row / first.actions] = std::max(most[row / first.actions], sum);
    }
    if (!is_kl && -std::ranges::min(most) < kLeastUsefulAffinity) break;
    by_steps_left_.push_back(std::move(most));
  }
}

double Affinity::bound(BeliefView first, BeliefView second, double odds, u32 steps_left) const {
  if (!helps(steps_left)) return kInfinite;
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
  const double widened = unlike + rounding;
  const double root = std::sqrt((1 - lighter) * (1 - lighter) + 4 * lighter * widened);
  return std::min(2 * widened / (root + 1 - lighter), 1.0);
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

#include "host/tools/refine/beam.hpp"

#include <ranges>

namespace tracegap::refining {

// Gives up after a step so unlikely that the leak may matter, or once the belief is wide.
std::optional<double> Beam::forward(std::span<const IndexedStep> episode) {
  constexpr double kLeastChance = 1e-6;
  // What a state of the beam costs, in states of a dense pass.
  constexpr std::size_t kCostOfAState = 8;
  taken_.clear();
  steps_.clear();
  belief_ = {{0, 1}};
  double log_likelihood = 0;
  for (const IndexedStep& step : episode) {
    if (kCostOfAState * belief_.size() > operators_.states()) return std::nullopt;
    const std::size_t first = taken_.size();
    const std::span<const Operators::Arc> arcs = operators_.of(step);
    double chance = 0;
    for (const auto& [state, weight] : belief_) {
      for (auto arc = std::ranges::lower_bound(arcs, state, {}, &Operators::Arc::from);
           arc != arcs.end() && arc->from == state; ++arc) {
        taken_.push_back({&*arc, weight});
        chance += weight * arc->weight;
      }
    }
    if (chance < kLeastChance) return std::nullopt;
    log_likelihood += std::log(chance);
    steps_.emplace_back(first, chance);
    const std::span<const Taken> taken = std::span(taken_).subspan(first);
    for (const auto& [arc, before] : taken) next_[arc->to] += before * arc->weight;
    belief_.clear();
    for (const auto& [arc, before] : taken) {
      if (const double mass = std::exchange(next_[arc->to], 0); mass > 0)
        belief_.push_back({arc->to, mass / chance});
    }
  }
  return log_likelihood;
}

std::optional<double> Beam::count(std::span<const IndexedStep> episode,
                                  std::vector<double>& counts) {
  const std::optional<double> log_likelihood = forward(episode);
  if (!log_likelihood) return std::nullopt;
  for (const Weighted& last : belief_) next_[last.index] = 1;
  std::span<const Taken> left = taken_;
  for (const auto& [first, chance] : steps_ | std::views::reverse) {
    for (const auto& [arc, before] : left.subspan(first)) {
      const double future = next_[arc->to] / chance;
      counts[operators_.index_of(*arc)] += before * future;
      now_[arc->from] += arc->weight * future;
    }
    for (const auto& [arc, before] : left.subspan(first)) next_[arc->to] = 0;
    now_.swap(next_);
    left = left.first(first);
  }
  next_[0] = 0;
  return log_likelihood;
}

}  // namespace tracegap::refining

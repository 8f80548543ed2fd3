#include "host/predict/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tracegap {

double weight_of(std::span<const Weighted> entries, u32 index) {
  const auto entry = std::ranges::lower_bound(entries, index, {}, &Weighted::index);
  return entry != entries.end() && entry->index == index ? entry->weight : 0;
}

bool separated(double first, double second) {
  return std::abs(first - second) > 1e-9 * (first + second);
}

double Predictor::last_step_probability(std::span<const IndexedStep> trace) const {
  Belief belief(start().begin(), start().end());
  Belief next;
  std::vector<Weighted> chances;
  double probability = 1;
  for (const auto& [action, observation] : trace) {
    predict(belief, action, chances);
    probability = weight_of(chances, observation);
    if (probability == 0) return 0;
    advance(belief, action, observation, next);
    belief.swap(next);
  }
  return std::min(probability, 1.0);
}

std::unique_ptr<Predictor> make_predictor(const System& system) {
  return std::visit([](const auto& dynamics) { return make_predictor(dynamics); }, system);
}

Witness Predictors::witness(std::span<const IndexedStep> trace) const {
  return {pair_.spell(trace), sides_[0]->last_step_probability(trace),
          sides_[1]->last_step_probability(trace)};
}

double Predictors::report_clipping(std::vector<std::string>& notes) const {
  for (std::size_t side = 0; side < 2; ++side) {
    if (sides_[side]->clipped() <= 1e-6) continue;
    notes.push_back(fmt::format(
        "The {} system is a PSR that makes invalid predictions. They were clipped to [0, 1] and "
        "renormalised, which moved a probability by up to {:.3g}.",
        side == 0 ? "first" : "second", sides_[side]->clipped()));
  }
  return std::max(sides_[0]->clipped(), sides_[1]->clipped());
}

}  // namespace tracegap

#include "host/belief/bounds/scoring.hpp"

#include "host/belief/proof/trace_search.hpp"
#include "host/belief/search/search.hpp"
#include "host/core/checks.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {

namespace {

belief::Objective searched_as(TraceMeasure measure) {
  if (measure == TraceMeasure::kDivergence) return belief::Objective::kDivergence;
  return measure == TraceMeasure::kTotalVariation ? belief::Objective::kTotalVariation
                                                  : belief::Objective::kKullbackLeibler;
}

}  // namespace

Scoring::Scoring(const AlignedPair& pair, TraceMeasure measure, double discount)
    : Scorer(belief::scorer_for(pair, searched_as(measure), discount)), measure_(measure) {}

double Scoring::most() const {
  if (measure_ == TraceMeasure::kDivergence) return 2;
  return measure_ == TraceMeasure::kTotalVariation ? 1 : kInfinite;
}

/// By Cauchy's inequality, with a factor of 10 to spare. Total variation is linear in the error.
double Scoring::rounding_margin(double value, u32 depth) const {
  if (std::isinf(value)) return 0;
  const double summed = (depth + 1) * value;
  return 10 * kStepError * (depth + 1) * (needs_odds() ? 1 : std::sqrt(summed) + summed);
}

double Scoring::most_if_agreeing(bool proved) const {
  return needs_odds() && !proved ? kTraceTolerance : kFinest;
}

Estimate Scoring::widened(double lower, double upper, u32 depth) const {
  return {std::min(lower, most()), std::clamp(lower - rounding_margin(lower, depth), 0.0, most()),
          std::min(upper + rounding_margin(upper, depth), most())};
}

bool are_close(double lower, double upper, double tolerance) {
  return std::isinf(lower) || upper - lower <= std::max(tolerance * lower, kFinest) / 2;
}

void require_forbidden(const AlignedPair& pair, std::span<const IndexedStep> trace) {
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (second == nullptr) return;
  std::vector<Weighted> possible = second->start;
  Accumulator arrivals;
  for (const auto& [action, observation] : trace) {
    for (const Weighted& state : possible) {
      for (const Transition& step : second->from(state.index, action)) {
        if (weight_of(second->emissions[step.emission], observation) > 0)
          arrivals.add(step.next, 1);
      }
    }
    arrivals.drain(possible);
  }
  require(possible.empty(),
          "the second model gives a trace a probability too small for a double, so KL cannot be "
          "worked out. Lower `horizon`, or use `measure=tv`.");
}

}  // namespace tracegap

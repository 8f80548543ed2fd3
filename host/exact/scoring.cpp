#include "host/exact/scoring.hpp"

namespace tracegap {

Scoring::Scoring(const AlignedPair& pair, Measure measure, double gamma)
    : measure_(measure), gamma_(gamma), reset_step_(pair.reset_step) {
  constexpr double kPsrZero = 1e-9;
  const bool are_tables = std::holds_alternative<Dynamics>(pair.systems[0]) &&
                          std::holds_alternative<Dynamics>(pair.systems[1]);
  rounded_zero_ = are_tables ? 0 : kPsrZero;
}

double Scoring::most() const {
  if (measure_ == Measure::kDivergence) return 2;
  return measure_ == Measure::kTotalVariation ? 1 : kInfinite;
}

/// By Cauchy's inequality, with a factor of 10 to spare. Total variation is linear in the error.
double Scoring::rounding_margin(double value, u32 depth) const {
  if (std::isinf(value)) return 0;
  const double summed = (depth + 1) * value;
  return 10 * kStepError * (depth + 1) * (needs_odds() ? 1 : std::sqrt(summed) + summed);
}

}  // namespace tracegap

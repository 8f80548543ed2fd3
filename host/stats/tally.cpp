#include "host/stats/tally.hpp"

#include "host/stats/mixture.hpp"

namespace tracegap::stats {
namespace {

/// Stakes halve from the boldest. The least suits a gap of a thousandth.
constexpr double kBoldestStake = 16;
constexpr int kStakes = 14;

}  // namespace

Tally Tally::of_shares(double count, double shown, double first, double all) {
  const double least = std::max(shown + first - all, 0.0);
  const double trials = std::min(shown, first) - least;
  if (trials <= 0) return {};
  const double mean = shown * first / all;
  return {count - mean, mean - least, trials,
          mean * (all - shown) * (all - first) / (all * (all - 1))};
}

// Two bounds on the log of the moment generating function. Bennett's is tight for small stakes,
// and that of equal trials, by Jensen's inequality, for what only one side shows.
double Tally::log_wealth(double stake, double drift) const {
  if (trials <= 0) return 0;
  const double size = std::abs(stake);
  const double bennett = variance * (std::expm1(size) - size);
  const double equal_trials =
      trials * std::log1p(expected / trials * std::expm1(stake)) - stake * expected;
  // The slope of that log in a trial's log-odds is its tilted chance less its own.
  const double slope =
      drift > 0 ? std::min(variance * std::expm1(size), stake > 0 ? trials - expected : expected)
                : 0;
  return stake * excess - std::min(bennett, equal_trials) - drift * slope;
}

// The stakes of the other sign have next to nothing left, so they are passed over.
double Tally::log_mixed_wealth(double drift) const {
  Mixture stakes;
  for (int i = 0; i < kStakes; ++i)
    stakes.add(0.5 / kStakes,
               log_wealth(std::copysign(std::ldexp(kBoldestStake, -i), excess), drift));
  return stakes.log_wealth();
}

}  // namespace tracegap::stats

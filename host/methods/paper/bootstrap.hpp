#pragma once

#include <span>
#include <utility>

#include "kernels/portability.hpp"

namespace tracegap::paper {

/// The two-sided p-value for equal means, from resampling both sets of runs about a common mean
/// (Efron and Tibshirani's studentised test). It resamples often enough to get below alpha.
double bootstrap_p_value(std::span<const double> first, std::span<const double> second,
                         double alpha, u64 seed);

/// The percentile interval of the mean.
std::pair<double, double> bootstrap_interval(std::span<const double> values, double alpha,
                                             u64 seed);

}  // namespace tracegap::paper

#include "host/methods/paper/bootstrap.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "host/stats/moments.hpp"

namespace tracegap::paper {
namespace {

using stats::moments_of;
using stats::SampleMoments;

std::size_t resamples_for(double alpha) {
  return static_cast<std::size_t>(std::clamp(50 / alpha, 5e3, 2e5));
}

SampleMoments resampled(std::span<const double> values, std::mt19937_64& random) {
  thread_local std::vector<double> sample;
  sample.resize(values.size());
  for (double& value : sample) value = values[(random() >> 32) * values.size() >> 32];
  return moments_of(sample);
}

}  // namespace

double bootstrap_p_value(std::span<const double> first, std::span<const double> second,
                         double alpha, u64 seed) {
  // Runs of deterministic systems do not vary, and rounding is no difference.
  const auto statistic = [](const SampleMoments& a, const SampleMoments& b, double shift) {
    const double gap = std::abs(a.mean - b.mean - shift);
    return gap < 1e-12 ? 0 : gap / std::sqrt(a.variance + b.variance);
  };
  const SampleMoments a = moments_of(first);
  const SampleMoments b = moments_of(second);
  const double observed = statistic(a, b, 0);
  std::mt19937_64 random(seed);
  const std::size_t resamples = resamples_for(alpha);
  std::size_t as_large = 0;
  for (std::size_t i = 0; i < resamples; ++i) {
    const SampleMoments drawn = resampled(first, random);
    as_large += statistic(drawn, resampled(second, random), a.mean - b.mean) >= observed ? 1 : 0;
  }
  return static_cast<double>(as_large + 1) / static_cast<double>(resamples + 1);
}

std::pair<double, double> bootstrap_interval(std::span<const double> values, double alpha,
                                             u64 seed) {
  std::mt19937_64 random(seed);
  std::vector<double> means(resamples_for(alpha));
  for (double& mean : means) mean = resampled(values, random).mean;
  std::ranges::sort(means);
  const auto tail = static_cast<std::size_t>(alpha / 2 * static_cast<double>(means.size()));
  return {means[tail], means[means.size() - 1 - tail]};
}

}  // namespace tracegap::paper

#include "host/stats/dependence.hpp"

#include <algorithm>
#include <array>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <functional>
#include <numeric>

#include "host/core/hashing.hpp"
#include "host/stats/moments.hpp"

namespace tracegap::stats {
namespace {

constexpr int kShuffles = 199;
/// Besag and Clifford's rule: after so many shuffles that vary more, the p-value is plainly large.
constexpr int kEnoughAbove = 10;
/// Both sides must show dependence at this level, which independent ones do once in 400 times.
constexpr double kDependenceLevel = 0.05;
/// The best statistic must show it at this level, on a side that has this share of its noise.
constexpr double kInflationLevel = 0.02;
constexpr double kLeastShareOfNoise = 0.2;
constexpr std::size_t kStretches = 16;
/// A statistic is held to be a winner if its squared z-score is this share of the largest.
constexpr double kWinningShare = 0.25;
constexpr std::size_t kMostWinners = 8;

/// With mean 0 and variance 1. Empty if all are equal.
Series standardised(Series series) {
  if (std::ranges::adjacent_find(series, std::not_equal_to()) == series.end()) return {};
  const auto [mean, variance] = moments_of(series);
  for (double& value : series) value = (value - mean) / std::sqrt(variance);
  return series;
}

/// The most, over stretches of 2, 4, 8 and so on, of the log likelihood ratio for their sums'
/// having more variance than independent episodes give.
double excess_variation(const Series& values, std::span<const std::uint32_t> order, Series& sums) {
  sums.resize(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) sums[i] = values[order[i]];
  double most = 0;
  for (std::size_t count = sums.size() / 2, length = 2; count >= 2; count /= 2, length *= 2) {
    double squares = 0;
    for (std::size_t i = 0; i < count; ++i) {
      sums[i] = sums[2 * i] + sums[2 * i + 1];
      squares += sums[i] * sums[i];
    }
    const auto freedom = static_cast<double>(count - 1);
    const double ratio = squares / static_cast<double>(length) / freedom;
    if (ratio > 1) most = std::max(most, freedom * (ratio - 1 - std::log(ratio)) / 2);
  }
  return most;
}

/// A side's mean, as far as its stretches bear it out.
struct StretchMean {
  double mean;
  double variance;
  double freedom;
};

// The method of batch means. Neighbours that are alike count as fewer, by von Neumann's ratio.
StretchMean stretch_mean(const Series& series) {
  const std::size_t count = std::min(kStretches, series.size());
  Series means;
  for (std::size_t i = 0; i < count; ++i) {
    const auto begin = series.begin() + static_cast<std::ptrdiff_t>(i * series.size() / count);
    const auto end = series.begin() + static_cast<std::ptrdiff_t>((i + 1) * series.size() / count);
    means.push_back(std::reduce(begin, end) / static_cast<double>(end - begin));
  }
  const auto [mean, variance] = moments_of(means);
  const auto all = static_cast<double>(count);
  if (variance == 0) return {mean, 0, all - 1};
  double jumps = 0;
  for (std::size_t i = 1; i < count; ++i) jumps += std::pow(means[i] - means[i - 1], 2);
  const double likeness = std::max(1 - jumps / (all - 1) / variance / 2, 0.0);
  const double freedom = std::max(all * (1 - likeness) / (1 + likeness) - 1, 1.0);
  return {mean, variance / freedom, freedom};
}

/// Welch's test.
double stretch_p_value(const Contrast& contrast) {
  const StretchMean first = stretch_mean(contrast.first);
  const StretchMean second = stretch_mean(contrast.second);
  const double variance = first.variance + second.variance;
  const double gap = std::abs(first.mean - second.mean);
  if (variance == 0) return gap > 0 ? 0 : 1;
  const boost::math::students_t law(1 / (std::pow(first.variance / variance, 2) / first.freedom +
                                         std::pow(second.variance / variance, 2) / second.freedom));
  return 2 * cdf(complement(law, gap / std::sqrt(variance)));
}

double squared_z(const Contrast& contrast) {
  const auto [first, first_variance] = moments_of(contrast.first);
  const auto [second, second_variance] = moments_of(contrast.second);
  if (first == second) return 0;
  return (first - second) * (first - second) /
         (first_variance / static_cast<double>(contrast.first.size()) +
          second_variance / static_cast<double>(contrast.second.size()));
}

/// Whether dependence shows on a side that has a fair part of the gap's noise. A rare event's
/// chances to come may drift while the event itself comes at random.
bool has_inflated_noise(const Contrast& contrast, std::uint64_t seed) {
  const auto noise_of = [](const Series& side) {
    return moments_of(side).variance / static_cast<double>(side.size());
  };
  const double noise = noise_of(contrast.first) + noise_of(contrast.second);
  return std::ranges::any_of(std::array{&contrast.first, &contrast.second},
                             [&](const Series* side) {
                               return noise_of(*side) >= kLeastShareOfNoise * noise &&
                                      dependence_p_value({side, 1}, seed) <= kInflationLevel;
                             });
}

}  // namespace

double dependence_p_value(std::span<const Series> statistics, std::uint64_t seed) {
  std::vector<Series> varying;
  for (const Series& series : statistics) {
    if (Series values = standardised(series); !values.empty()) varying.push_back(std::move(values));
  }
  if (varying.empty()) return 1;
  std::vector<std::uint32_t> order(varying[0].size());
  std::iota(order.begin(), order.end(), 0);
  Series sums;
  double observed = 0;
  for (const Series& values : varying)
    observed = std::max(observed, excess_variation(values, order, sums));

  int above = 0;
  for (int shuffles = 1; shuffles <= kShuffles; ++shuffles) {
    for (std::size_t i = order.size(); i > 1; --i)
      std::swap(order[i - 1], order[hashed(hashed(seed, shuffles), i) % i]);
    const bool is_above = std::ranges::any_of(varying, [&](const Series& values) {
      return excess_variation(values, order, sums) >= observed;
    });
    if (is_above && ++above == kEnoughAbove) return static_cast<double>(above) / shuffles;
  }
  return (above + 1.0) / (kShuffles + 1);
}

bool is_explained_by_dependence(std::vector<Contrast> contrasts, double tries, double alpha,
                                std::uint64_t seed, std::span<const Contrast> others) {
  std::vector<std::pair<double, std::size_t>> ranking;
  for (std::size_t i = 0; i < contrasts.size(); ++i) {
    if (std::min(contrasts[i].first.size(), contrasts[i].second.size()) > 1)
      ranking.emplace_back(squared_z(contrasts[i]), i);
  }
  std::ranges::sort(ranking, std::greater());
  std::vector<Series> first;
  std::vector<Series> second;
  for (const auto& [score, index] : ranking) {
    if (score < kWinningShare * ranking[0].first || first.size() == kMostWinners) break;
    if (stretch_p_value(contrasts[index]) * tries <= alpha) return false;
    if (first.empty() && !has_inflated_noise(contrasts[index], seed)) return false;
    first.push_back(std::move(contrasts[index].first));
    second.push_back(std::move(contrasts[index].second));
  }
  if (first.empty()) return false;
  for (const Contrast& other : others) {
    first.push_back(other.first);
    second.push_back(other.second);
  }
  return dependence_p_value(first, seed) <= kDependenceLevel &&
         dependence_p_value(second, ~seed) <= kDependenceLevel;
}

bool is_sorted_by(const Series& key) {
  return !key.empty() && key.front() != key.back() &&
         (std::ranges::is_sorted(key) || std::ranges::is_sorted(key, std::greater()));
}

}  // namespace tracegap::stats

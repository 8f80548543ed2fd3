// Every bet takes episodes to be independent. These tests ask whether their order says otherwise.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tracegap::stats {

/// One number for each of a side's episodes, in the order in which they were made.
using Series = std::vector<double>;

/// A permutation test of whether stretches of episodes, of any length, vary more than independent
/// ones would in any of these statistics. It is exact, and its least value is 1 / 200.
double dependence_p_value(std::span<const Series> statistics, std::uint64_t seed);

/// A statistic, on each side.
struct Contrast {
  Series first;
  Series second;
};

/// Of statistics among which is the one that won: whether those that part the sides most vary
/// within both sides, and by enough to explain the gap. `tries` is the number of statistics that
/// they were picked from. That both sides vary at all may also show in the `others`.
bool is_explained_by_dependence(std::vector<Contrast> contrasts, double tries, double alpha,
                                std::uint64_t seed, std::span<const Contrast> others = {});

/// Whether it only rises or only falls. Such an order was made afterwards, and shows no dependence.
bool is_sorted_by(const Series& key);

}  // namespace tracegap::stats

#include "host/stats/fisher.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/hypergeometric.hpp>
#include <cstdint>
#include <limits>

#include "host/stats/e_process.hpp"

namespace tracegap::stats {
namespace {

/// Past about this total, Boost's hypergeometric can take time in proportion to it, and it counts
/// in an `int`.
constexpr std::uint64_t kLargestQuickTotal = 100'000;

/// Of `total` episodes, `marked` had one of the two outcomes. One side has `drawn` of the episodes,
/// and `found` of the marked ones.
struct Draw {
  std::uint64_t total;
  std::uint64_t marked;
  std::uint64_t drawn;
  std::uint64_t found;
};

/// The chance of finding at most so many. The last term is a ratio of Boost's binomial ones, and
/// each gives the one before.
double large_lower_tail(const Draw& draw) {
  const auto total = static_cast<double>(draw.total);
  const auto marked = static_cast<double>(draw.marked);
  const auto drawn = static_cast<double>(draw.drawn);
  const auto binomial = [&](double trials, double successes) {
    return pdf(boost::math::binomial(trials, marked / total), successes);
  };
  auto found = static_cast<double>(draw.found);
  double term =
      binomial(drawn, found) * binomial(total - drawn, marked - found) / binomial(total, marked);
  double sum = 0;
  while (term > sum * std::numeric_limits<double>::epsilon()) {
    sum += term;
    term *= found / (drawn - found + 1) * (total - drawn - marked + found) / (marked - found + 1);
    --found;
  }
  return sum;
}

double lower_tail(const Draw& draw) {
  if (draw.total > kLargestQuickTotal) return large_lower_tail(draw);
  const boost::math::hypergeometric law(static_cast<unsigned>(draw.marked),
                                        static_cast<unsigned>(draw.drawn),
                                        static_cast<unsigned>(draw.total));
  return cdf(law, static_cast<unsigned>(draw.found));
}

}  // namespace

double fisher_p_value(const Replay::Side& first, const Replay::Side& second) {
  const std::uint64_t total = first.reached + second.reached;
  const std::uint64_t matched = first.matched + second.matched;
  if (first.reached == 0 || second.reached == 0 || matched == 0 || matched == total) return 1;
  const auto rate = [](const Replay::Side& side) {
    return static_cast<double>(side.matched) / static_cast<double>(side.reached);
  };
  // One side's upper tail is the other's lower one. The median lies beside the mean, so only the
  // side with the lower rate can have a tail under a half.
  const Replay::Side& rarer = rate(first) < rate(second) ? first : second;
  return std::clamp(2 * lower_tail({total, matched, rarer.reached, rarer.matched}), kSmallestPValue,
                    1.0);
}

// The rarer outcome then fills the smaller side, or lies wholly within it.
double least_fisher_p_value(std::uint64_t first, std::uint64_t second, std::uint64_t matched) {
  const std::uint64_t total = first + second;
  const auto [fewer, more] =
      std::minmax({std::min(first, second), std::min(matched, total - matched)});
  double both_tails = 2;
  for (std::uint64_t i = 0; i < fewer && both_tails > kSmallestPValue; ++i)
    both_tails *= static_cast<double>(more - i) / static_cast<double>(total - i);
  return std::min(both_tails, 1.0);
}

}  // namespace tracegap::stats

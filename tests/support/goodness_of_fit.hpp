#pragma once

#include <boost/math/distributions/chi_squared.hpp>
#include <span>

namespace tracegap::test {

/// Pearson's test, summed over independent multinomial draws.
class GoodnessOfFit {
 public:
  /// A sound sampler's p-value is below this once in a million seeds.
  static constexpr double kLevel = 1e-6;

  struct Cell {
    double seen;
    double expected;
  };

  /// Neighbours are pooled until they expect enough for the chi-squared law to hold.
  void add(std::span<const Cell> cells) {
    constexpr double kLeastExpected = 20;
    double left = 0;
    for (const Cell& cell : cells) left += cell.expected;
    Cell pool{};
    const auto close = [&] {
      statistic_ += (pool.seen - pool.expected) * (pool.seen - pool.expected) / pool.expected;
      pool = {};
    };
    for (const Cell& cell : cells) {
      pool = {pool.seen + cell.seen, pool.expected + cell.expected};
      left -= cell.expected;
      if (pool.expected < kLeastExpected || left < kLeastExpected) continue;
      close();
      ++freedom_;
    }
    if (pool.expected > 0) close();
  }

  [[nodiscard]] double statistic() const { return statistic_; }
  [[nodiscard]] double freedom() const { return freedom_; }

  /// Two-sided: counts that fit too well are not random.
  [[nodiscard]] double p_value() const {
    const boost::math::chi_squared law(freedom_);
    return 2 * std::min(cdf(law, statistic_), cdf(complement(law, statistic_)));
  }

 private:
  double statistic_ = 0;
  double freedom_ = 0;
};

}  // namespace tracegap::test

// A regression on the side, with a jackknife over the pairs, which alone are independent.
#include "host/methods/transitions/effect_size.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <boost/math/distributions/students_t.hpp>
#include <set>

namespace tracegap::transitions {

std::optional<Interval> gap_between_sides(const Sample& sample, const RowList& rows,
                                          std::span<const double> values,
                                          std::vector<u32> controls) {
  constexpr std::size_t kMostControls = 40;
  constexpr std::size_t kRowsPerControl = 10;
  constexpr float kFurthestControl = 10;
  std::array<std::set<u32>, 2> episodes;
  for (const u32 row : rows) episodes[sample.side(row)].insert(sample.episodes[row]);
  if (std::min(episodes[0].size(), episodes[1].size()) < kLeastEpisodesOnASide) return std::nullopt;
  controls.resize(std::min({controls.size(), kMostControls, rows.size() / kRowsPerControl}));

  // For each pair, the products of the side, a constant and the controls with those and the value.
  const Eigen::Index terms = 2 + std::ssize(controls);
  Eigen::MatrixXd total = Eigen::MatrixXd::Zero(terms, terms + 1);
  std::vector<Eigen::MatrixXd> by_pair;
  Eigen::VectorXd line = Eigen::VectorXd::Ones(terms + 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || sample.pair_index(rows[i]) != sample.pair_index(rows[i - 1]))
      by_pair.push_back(total);
    line(0) = sample.side(rows[i]) == 0 ? 1 : 0;
    for (Eigen::Index j = 2; const u32 column : controls) {
      line(j++) = sample.features.scale(column).standardised(sample.table[rows[i]][column],
                                                             kFurthestControl);
    }
    line(terms) = values[i];
    by_pair.back().noalias() += line.head(terms) * line.transpose();
  }
  for (const Eigen::MatrixXd& products : by_pair) total += products;
  // A control that never varies, or that repeats another, is left out by this.
  total.diagonal().tail(terms - 2).array() += 1e-3;
  const auto gap_in = [&](const Eigen::MatrixXd& products) {
    const Eigen::MatrixXd gram = products.leftCols(terms);
    const Eigen::MatrixXd moments = products.rightCols(1);
    return Eigen::MatrixXd(gram.ldlt().solve(moments))(0);
  };

  const double gap = gap_in(total);
  const auto pairs = static_cast<double>(by_pair.size());
  double squares = 0;
  double fourths = 0;
  for (const Eigen::MatrixXd& products : by_pair) {
    const double pull = gap_in(total - products) - gap;
    squares += pull * pull;
    fourths += pull * pull * pull * pull;
  }
  // Where a few pairs hold all the variance, little is known of it.
  const double freedom = std::min(fourths > 0 ? 2 * squares * squares / fourths : pairs, pairs - 1);
  // Pairs that all agree still leave room for one with no gap.
  const double reach = quantile(boost::math::students_t(freedom), 0.995) * std::sqrt(squares) +
                       std::abs(gap) / pairs;
  return Interval{gap - reach, gap + reach};
}

}  // namespace tracegap::transitions

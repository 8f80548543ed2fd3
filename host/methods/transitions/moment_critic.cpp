#include "host/methods/transitions/moment_critic.hpp"

#include <array>
#include <cmath>

namespace tracegap::transitions {
namespace {

/// A signal is multiplied by a constant, by two factors of its own, and by the shared ones.
constexpr std::size_t kFactors = 16;
constexpr std::size_t kFirstSharedFactor = 3;
constexpr std::size_t kMostActionFactors = 5;
/// In deviations. Past this, an outlier would outweigh the steady lean that is sought.
constexpr float kFurthestSignal = 2.5F;
/// The mean size of a normal variable.
constexpr float kMeanSize = 0.8F;
/// Below this squared z-score a moment gets no weight, which spares working it out.
constexpr double kLeastSquaredScore = 3;
/// A moment that has been the same in every pair is still given this share of its square as
/// variance.
constexpr double kLeastVarianceShare = 0.2;

}  // namespace

MomentCritic::MomentCritic(const Features& features) {
  const Columns& columns = features.columns();
  for (u32 i = 0; i <= columns.reward(); ++i) {
    const Columns::Shown& field = columns.fields[i];
    if (field.quantity.kind == Kind::kName) continue;
    const u32 column = field.residual != Columns::kAbsent ? field.residual
                       : field.change != Columns::kAbsent ? field.change
                                                          : field.value;
    signals_.push_back({i, column, field.before, field.change});
  }
  const std::size_t listed = features.layout().listed_actions.size();
  const std::size_t actions = listed > 2 ? listed : features.layout().action_width();
  for (u32 i = 0; i < std::min(actions, kMostActionFactors); ++i) {
    factors_.push_back(listed > 2 ? Factor{Columns::kFirstAction, static_cast<float>(i)}
                                  : Factor{Columns::kFirstAction + i});
  }
  for (u32 i = 0; i < columns.observed() && kFirstSharedFactor + factors_.size() < kFactors; ++i)
    factors_.push_back({columns.fields[i].before});
  moments_.resize(2 * kFactors * signals_.size());
}

void MomentCritic::add_products(const float* row, const Features& features, float* products) const {
  const auto standard = [&](u32 column, float cell) {
    return features.scale(column).standardised(cell, kFurthestSignal);
  };
  std::array<float, kFactors> factors{1};
  for (std::size_t k = 0; k < factors_.size(); ++k) {
    const auto& [column, action] = factors_[k];
    factors[kFirstSharedFactor + k] =
        action ? (row[column] == *action ? 1.0F : 0.0F) : standard(column, row[column]);
  }
  for (const Signal& signal : signals_) {
    const float lean = standard(signal.column, row[signal.column]);
    const std::array both{lean, std::abs(lean) - kMeanSize};
    // A reward has neither, and gets the step.
    const float value = standard(signal.own_value, row[signal.own_value]);
    // The change that was expected, which a wrong time step or gain scales.
    const float change =
        signal.own_change == Columns::kAbsent || signal.own_change == signal.column
            ? 0
            : standard(signal.own_change, row[signal.own_change] - row[signal.column]);
    for (const float each : both) {
      for (std::size_t k = 0; k < kFactors; ++k) products[k] += each * factors[k];
      products[1] += each * value;
      products[2] += each * change;
      products += kFactors;
    }
  }
}

double MomentCritic::gap_and_learn(const Described& pairs, std::size_t pair,
                                   const Features& features) {
  for (u32 side = 0; side < 2; ++side) {
    products_[side].assign(moments_.size(), 0);
    for (u32 row = pairs.begin(pair, side) + 1; row < pairs.end(pair, side); ++row)
      add_products(pairs.table[row], features, products_[side].data());
  }
  // Long episodes would otherwise be all that counts.
  const double per_root = 1 / std::sqrt(static_cast<double>(pairs.pairs[pair]->transitions()));
  const double odds_against = static_cast<double>(moments_.size()) / 4 * std::sqrt(1 + pairs_);
  double gap = 0;
  for (std::size_t i = 0; i < moments_.size(); ++i) {
    auto& [sum, squares] = moments_[i];
    const double product = (products_[0][i] - products_[1][i]) * per_root;
    if (sum * sum > kLeastSquaredScore * squares) {
      // The log likelihood ratio of a normal mean against its negative, times the chance of one.
      const double variance = std::max(squares - sum * sum / pairs_, kLeastVarianceShare * squares);
      const double belief = 1 / (1 + odds_against * std::exp(-sum * sum / squares / 2));
      const double score = belief * 2 * sum / variance * product;
      gap += score;
      signals_[i / (2 * kFactors)].earned += belief * belief * std::abs(score);
    }
    sum += product;
    squares += product * product;
  }
  ++pairs_;
  return gap;
}

void MomentCritic::blame(std::span<double> by_field) const {
  for (const Signal& signal : signals_) by_field[signal.field] += signal.earned;
}

}  // namespace tracegap::transitions

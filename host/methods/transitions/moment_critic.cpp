// Looks for a field whose residual, or the size of it, has another mean on one side: everywhere, or
// in step with the state or the action. A wrong constant does that, too faintly for trees to see
// under noise. It learns from whole pairs, so long episodes cannot mislead it.
#include "host/core/heuristic.hpp"
#include "host/methods/transitions/critic.hpp"
#include "host/methods/transitions/moments.hpp"

namespace tracegap::transitions {
namespace {

Heuristic size_moments{"critic", "size-moments"};
Heuristic action_moments{"critic", "action-moments"};

constexpr std::size_t kFactors = kMomentsOfAField / 2;
constexpr std::size_t kMostActionFactors = 5;
/// In deviations. Past this, an outlier would outweigh the steady shift that is sought.
constexpr float kFurthestSignal = 2.5F;
/// The mean size of a normal variable.
constexpr float kMeanSize = 0.8F;
/// Below this squared z-score a moment gets no weight, which spares working it out.
constexpr double kLeastSquaredScore = 3;
/// A moment that has been the same in every pair still has this share of its square as variance.
constexpr double kLeastVarianceShare = 0.2;

class MomentCritic final : public Critic {
 public:
  std::vector<double> score(const PairTable& pairs, const Features& features) override {
    std::vector<double> gaps(pairs.pairs.size());
    for (std::size_t pair = 0; pair < gaps.size(); ++pair) {
      // One running sum over both would leave a residue of rounding that favours the same side.
      gaps[pair] =
          bet_.score({moments_of(pairs, pair, 0, features), moments_of(pairs, pair, 1, features)},
                     pairs.pairs[pair]->transitions());
    }
    return gaps;
  }

  [[nodiscard]] std::vector<double> importance(const Columns& columns) const override {
    return bet_.earned(columns.fields.size());
  }

 private:
  MomentBet bet_{kMomentsOfAField};
};

}  // namespace

double MomentBet::score(const std::array<std::vector<float>, 2>& sides, std::size_t transitions) {
  totals_.resize(sides[0].size());
  // Long episodes would otherwise be all that counts.
  const double root = std::sqrt(static_cast<double>(transitions));
  const double odds_against = static_cast<double>(totals_.size()) / 4 * std::sqrt(1 + pairs_);
  double gap = 0;
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    auto& [sum, squares, earned] = totals_[i];
    const double moment = (sides[0][i] - sides[1][i]) / root;
    if (sum * sum > kLeastSquaredScore * squares) {
      // The log likelihood ratio of a normal mean against its negative, times the chance of one.
      const double variance = std::max(squares - sum * sum / pairs_, kLeastVarianceShare * squares);
      const double belief = 1 / (1 + odds_against * std::exp(-sum * sum / squares / 2));
      const double logit = belief * 2 * sum / variance * moment;
      gap += logit;
      earned += belief * belief * std::abs(logit);
    }
    sum += moment;
    squares += moment * moment;
  }
  ++pairs_;
  return gap;
}

std::vector<double> MomentBet::earned(std::size_t fields) const {
  std::vector<double> all(fields);
  for (std::size_t i = 0; i < totals_.size(); ++i)
    all[i / moments_of_a_field_] += totals_[i].earned;
  return all;
}

std::vector<float> moments_of(const PairTable& pairs, std::size_t pair, u32 side,
                              const Features& features) {
  const Columns& columns = features.columns();
  const std::size_t listed = features.layout().listed_actions.size();
  const std::size_t actions = std::min(listed > 2 ? listed : features.layout().action_width(),
                                       action_moments ? kMostActionFactors : 0);
  std::vector<float> sums((columns.reward() + 1) * kMomentsOfAField);
  for (u32 step = pairs.begin(pair, side) + 1; step < pairs.end(pair, side); ++step) {
    const float* row = pairs.table[step];
    const auto standard = [&](u32 column) {
      return features.scale(column).standardised(row[column], kFurthestSignal);
    };
    std::array<float, kFactors> factors{1};
    for (u32 i = 0; i < actions; ++i) {
      factors[1 + i] = listed <= 2 ? standard(Columns::kFirstAction + i)
                       : row[Columns::kFirstAction] == static_cast<float>(i) ? 1
                                                                             : 0;
    }
    for (u32 i = 0; i < columns.observed() && 1 + actions + i < kFactors; ++i)
      factors[1 + actions + i] = standard(columns.fields[i].before);
    for (u32 i = 0; i <= columns.reward(); ++i) {
      const Columns::Outcome& field = columns.fields[i];
      if (field.quantity.kind == Kind::kName) continue;
      // Where there is no residual, the change or the value serves. They come in that order.
      const float signal = standard(std::max({field.value, field.change, field.residual}));
      const float size = size_moments ? std::abs(signal) - kMeanSize : 0;
      float* own = &sums[i * kMomentsOfAField];
      for (std::size_t k = 0; k < kFactors; ++k) {
        own[k] += signal * factors[k];
        own[kFactors + k] += size * factors[k];
      }
    }
  }
  return sums;
}

CriticKind critic_of_moments() {
  return {"moments", [](const CriticInputs&) { return std::make_unique<MomentCritic>(); }};
}

}  // namespace tracegap::transitions

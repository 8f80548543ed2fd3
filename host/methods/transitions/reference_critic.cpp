// Bets that the side that was not restored is the one that the reference predicts worse.
#include "host/methods/transitions/critic.hpp"
#include "host/methods/transitions/moments.hpp"
#include "host/methods/transitions/reference.hpp"

namespace tracegap::transitions {
namespace {

/// Nearly the sign of the gap, whatever its size. A mean surprise under the least is as good as
/// none.
constexpr double kSureLogOdds = 20;
constexpr double kLeastSurprise = 1e-3;
/// It finds most faults in a tenth of the steps that the other critics need.
constexpr double kWeightOfSurprises = 3;

class SurpriseCritic final : public Critic {
 public:
  explicit SurpriseCritic(const Reference& reference) : reference_(reference) {}

  std::vector<double> score(const PairTable& pairs, const Features& /*features*/) override {
    std::vector<double> gaps;
    for (const SharedPair& pair : pairs.pairs) {
      const double own = reference_.surprise(pair->sides[reference_.side()]);
      const double other = reference_.surprise(pair->sides[1 - reference_.side()]);
      gaps.push_back(kSureLogOdds * (other - own) / (other + own + kLeastSurprise));
    }
    for (u32 row = 0; row < pairs.transitions.size(); ++row) {
      if (pairs.transitions[row].misses == nullptr) continue;
      const double sign = pairs.side(row) == reference_.side() ? -1 : 1;
      for (Eigen::Index field = 0; field < excess_.size(); ++field)
        excess_(field) += sign * reference_.surprise(pairs.transitions[row], field);
    }
    return gaps;
  }

  [[nodiscard]] std::vector<double> importance(const Columns& columns) const override {
    std::vector<double> all(columns.fields.size());
    Row::Map(all.data(), excess_.size()) = excess_.max(0);
    return all;
  }

 private:
  const Reference& reference_;
  Row excess_ = 0 * reference_.usual_miss();
};

/// Under noise a wrong constant seldom surprises, but it shifts the mean of the misses.
class MissCritic final : public Critic {
 public:
  explicit MissCritic(const Reference& reference) : reference_(reference) {}

  std::vector<double> score(const PairTable& pairs, const Features& /*features*/) override {
    std::vector<double> gaps;
    for (const SharedPair& pair : pairs.pairs) {
      const auto of = [&](u32 side) {
        return moments_of_misses(steps_in({&pair->sides[side], 1}), reference_);
      };
      gaps.push_back(bet_.score({of(0), of(1)}, pair->transitions()));
    }
    return gaps;
  }

  [[nodiscard]] std::vector<double> importance(const Columns& columns) const override {
    return bet_.earned(columns.fields.size());
  }

 private:
  const Reference& reference_;
  MomentBet bet_{kMomentsOfAMiss};
};

}  // namespace

std::vector<float> moments_of_misses(std::span<const live::TransitionView> steps,
                                     const Reference& reference) {
  const live::RowLayout& layout = reference.layout();
  const Row& usual = reference.usual_miss();
  std::vector<float> sums((layout.quantities.size() + 1) * kMomentsOfAMiss);
  for (const live::TransitionView& step : steps) {
    if (step.misses == nullptr) continue;
    for (Eigen::Index field = 0; field + 1 < usual.size(); ++field) {
      const double miss = step.misses[field];
      const double signal = std::clamp(miss / usual(field), -1.0, 1.0);
      const std::size_t place = layout.first_quantity() + field;
      const double expected = (place < layout.width() ? step.after[place] - step.before[place]
                                                      : step.after[live::RowLayout::kReward]) -
                              miss;
      const double steps_expected = expected / (reference.usual_step()(field) + usual(field));
      float* own = &sums[field * kMomentsOfAMiss];
      own[0] += static_cast<float>(signal);
      own[1] += static_cast<float>(std::abs(signal) - 0.3);
      if (std::isfinite(expected)) own[2] += static_cast<float>(signal * std::tanh(steps_expected));
    }
  }
  return sums;
}

CriticKind critic_of_surprises() {
  return {kReferenceCritic,
          [](const CriticInputs& inputs) {
            return inputs.reference ? std::make_unique<SurpriseCritic>(*inputs.reference) : nullptr;
          },
          kWeightOfSurprises};
}

CriticKind critic_of_misses() {
  return {"reference-moments", [](const CriticInputs& inputs) {
            const bool applies = inputs.reference && !inputs.reference->is_exact();
            return applies ? std::make_unique<MissCritic>(*inputs.reference) : nullptr;
          }};
}

}  // namespace tracegap::transitions

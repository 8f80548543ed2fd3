#pragma once

#include "host/methods/transitions/features.hpp"

namespace tracegap::transitions {

/// How many moments each field has.
inline constexpr std::size_t kMomentsOfAField = 32;

/// Sums over an episode's steps, field by field: of the residual and of its size, each times a
/// constant, the action and the first numbers of the observation. All are standardised.
std::vector<float> moments_of(const PairTable& pairs, std::size_t pair, u32 side,
                              const Features& features);

class Reference;
inline constexpr std::size_t kMomentsOfAMiss = 3;

/// Likewise of a reference's miss, its size, and the miss times the change that was expected.
std::vector<float> moments_of_misses(std::span<const live::TransitionView> steps,
                                     const Reference& reference);

/// Learns which moments have another mean on one side.
class MomentBet {
 public:
  explicit MomentBet(std::size_t moments_of_a_field) : moments_of_a_field_(moments_of_a_field) {}

  /// As a critic's score, from each side's sums over so many transitions in all.
  double score(const std::array<std::vector<float>, 2>& sides, std::size_t transitions);
  /// How much the scores have rested on each field.
  [[nodiscard]] std::vector<double> earned(std::size_t fields) const;

 private:
  struct Total {
    double sum = 0;
    double squares = 0;
    double earned = 0;
  };

  std::size_t moments_of_a_field_;
  std::vector<Total> totals_;
  double pairs_ = 0;
};

}  // namespace tracegap::transitions

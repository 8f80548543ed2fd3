#pragma once

#include "host/methods/transitions/features.hpp"

namespace tracegap::transitions {

/// How many moments each field has.
inline constexpr std::size_t kMomentsOfAField = 32;

/// Sums over an episode's steps, field by field: of the residual and of its size, each times a
/// constant, the action and the first numbers of the observation. All are standardised.
std::vector<float> moments_of(const PairTable& pairs, std::size_t pair, u32 side,
                              const Features& features);

}  // namespace tracegap::transitions

#pragma once

#include "tracegap/simulator.hpp"

namespace tracegap::stats {

/// Fisher's exact test of whether two sides match at one rate: twice the smaller tail of the
/// hypergeometric law. Its time grows as the square root of the counts.
double fisher_p_value(const Replay::Side& first, const Replay::Side& second);

/// The least that it can be where so many match in all. It does not tell which side's they are.
double least_fisher_p_value(std::uint64_t first, std::uint64_t second, std::uint64_t matched);

}  // namespace tracegap::stats

#pragma once

#include "tracegap/simulator.hpp"

namespace tracegap::stats {

/// Fisher's exact test of whether two sides match at one rate: twice the smaller tail of the
/// hypergeometric law. Its time grows as the square root of the counts.
double fisher_p_value(const Replay::Side& first, const Replay::Side& second);

}  // namespace tracegap::stats

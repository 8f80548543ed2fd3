// Two samples of text, given the prompt: maximum mean discrepancies, held against shuffles.
#pragma once

#include "host/methods/tokens/samples.hpp"
#include "host/stats/ledger.hpp"

namespace tracegap::tokens {

/// Whether there are enough ways to deal the completions to the sides for any p-value to be so low.
bool kernel_can_reject(const Samples& samples, double level);

/// It is exact for samples of a size that was fixed beforehand. Empty if it was told to stop.
std::optional<Outcome> kernel_test(const Samples& samples, stats::Ledger alpha, u64 seed,
                                   const std::function<bool()>& goes_on);

}  // namespace tracegap::tokens

// Adding a state where one stands for two.
#pragma once

#include <vector>

#include "host/tools/refine/em.hpp"

namespace tracegap::refining {

/// In a true state, how it was entered says nothing about how it is left. This gives the states
/// that were passed through, each with the log-likelihood that such a dependence would gain beyond
/// chance, and the largest first.
std::vector<Weighted> split_gains(const Tables& tables, BaumWelch& passes, u64 max_bytes);

/// The state's copy comes last. The two take most of each way in by turns, and differ at random in
/// their own rows, so that EM can part them. Every row that changes is free.
Tables with_split(Tables tables, u32 state, Random& random);

}  // namespace tracegap::refining

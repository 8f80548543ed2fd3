// What the options come to when a side is a simulator.
#pragma once

#include "host/transitions/rounds.hpp"

namespace tracegap::live {

/// For a run that no other budget ends.
inline constexpr u64 kDefaultSteps = 1'000'000;

bool has_horizon(const CompareOptions& options);
bool has_episodes(const CompareOptions& options);
bool has_no_budget(const CompareOptions& options);
/// `episodes`, or as good as no limit where another budget takes its place.
u64 most_episodes(const CompareOptions& options);

transitions::Rounds::Plan rounds_for(const CompareOptions& options);

/// Throws `Error` for an option that is only for two models.
void check_live_options(const CompareOptions& options);

}  // namespace tracegap::live

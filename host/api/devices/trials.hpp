// Checks of a back end against the plain code, on made-up systems.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include "kernels/backend.hpp"
#include "kernels/cpu/dealer.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/episode_kind.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

using BackendMaker = std::function<std::unique_ptr<kernels::Backend>(const kernels::Systems&,
                                                                     const kernels::EpisodeKind&)>;

/// Puts a back end through systems and trees of every kind. Returns the name of the first trial in
/// which its counts are not the plain episode's.
std::optional<std::string> first_failed_trial(const BackendMaker& make);

/// The first of those trials takes milliseconds.
bool passes_first_trial(const BackendMaker& make);

/// Deals the crowds of a range of made-up systems with `target` on `workers`, and runs their
/// singles on a back end from `make`. Returns the name of the first on which the counts are not
/// those of the plainest target and back end on one thread.
std::optional<std::string> first_failed_crowd_trial(const BackendMaker& make,
                                                    const kernels::DealerTarget& target,
                                                    const kernels::Workers& workers);

/// Whether the GPU values made-up pairs as the CPU does. It takes milliseconds.
bool passes_belief_trial(kernels::Gpu& gpu);

}  // namespace tracegap

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kernels/backend.hpp"
#include "kernels/episode_kind.hpp"

namespace tracegap {

using BackendMaker = std::function<std::unique_ptr<kernels::Backend>(const kernels::Systems&,
                                                                     const kernels::EpisodeKind&)>;

/// Puts a back end through systems and trees of every kind. Returns the name of the first trial in
/// which its counts are not the plain episode's.
std::optional<std::string> first_failed_trial(const BackendMaker& make);

/// The first of those trials takes milliseconds.
bool passes_first_trial(const BackendMaker& make);

}  // namespace tracegap

// `fields` and `ignore_fields`: simulators that show only a part of what they observe.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// Whether the choice of fields leaves the reward in.
bool keeps_reward(const Matching& matching);

/// Puts in the simulators' places ones that show only the chosen numbers, each under the name that
/// it had. Throws `Error` for a name that matches nothing.
void choose_fields(std::array<std::shared_ptr<Simulator>, 2>& simulators, const Matching& matching,
                   std::vector<std::string>& notes);

}  // namespace tracegap::live

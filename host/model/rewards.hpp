#pragma once

#include <string>

#include "host/model/model_data.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// Rewards are equal when their texts are, so the last bits of a computed value do not matter.
std::string reward_text(double reward);

/// The name of an observation without the "(reward ...)" of each of its parts.
std::string without_rewards(std::string name);

/// Whether the tables list other rewards for some state and action. Models that list the same may
/// still pay otherwise, by coming to other states.
bool list_other_rewards(const Model& first, const Model& second, const Matching& matching);

}  // namespace tracegap

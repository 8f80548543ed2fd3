#pragma once

#include <string>
#include <unordered_map>

#include "host/systems/model/model_data.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// What a sum of ordinary rewards leaves of 0. It has no digits that two systems would share.
inline constexpr double kRoundingResidue = 1e-12;

/// Rewards are equal when their texts are, so the last bits of a computed value do not matter.
std::string reward_text(double reward);

/// Takes a reward in single precision for the same one in double, whichever came first.
class RewardTexts {
 public:
  std::string of(double reward);

 private:
  std::unordered_map<float, double> first_met_;
};

/// The name of an observation without the "(reward ...)" of each of its parts.
std::string without_rewards(std::string name);

/// Whether the tables list other rewards for some state and action. Models that list the same may
/// still pay otherwise, by coming to other states.
bool list_other_rewards(const Model& first, const Model& second, const Matching& matching);

}  // namespace tracegap

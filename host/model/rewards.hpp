#pragma once

#include <string>

#include "host/model/model_data.hpp"
#include "host/model/symbol_match.hpp"

namespace tracegap {

/// Rewards are equal when their texts are, so the last bits of a computed value do not matter.
std::string reward_text(double reward);

/// Whether two models that have states pay different rewards, as far as their tables show.
bool rewards_differ(const ModelData& first, const ModelData& second, const MatchedActions& actions);

}  // namespace tracegap

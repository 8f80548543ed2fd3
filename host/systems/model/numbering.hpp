// Storm numbers states, observations and unnamed choices in the order it comes upon them. So two of
// its files may give one system different numbers, and which is which has to be worked out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/systems/model/model_data.hpp"
#include "host/systems/model/symbol_match.hpp"

namespace tracegap {

/// For each symbol of the second model, the first's that it is.
using Partners = std::vector<std::optional<u32>>;

/// Both models have a `numbering`. Observations pair by their labels, then by behaviour, and only
/// then by number. Nothing is returned where they have real names. Throws `Error` where a verdict
/// would rest on the order of unnamed choices.
std::optional<Partners> partners_of_numbered(const ModelData& first, const ModelData& second,
                                             const MatchedActions& actions, bool observe_rewards,
                                             std::vector<std::string>& notes);

/// Throws `Error` for a label that was to be shown, but that neither model has.
void require_chosen_labels(const ModelData& first, const ModelData& second);

}  // namespace tracegap

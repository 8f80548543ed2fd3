// The one place where an observation becomes text, and where such text is read back: from a
// witness, a policy, or a model's names. The form is
//
//     SYMBOL (mask 110) (terminated) (reward -1)
//
// where each mark may be absent. A symbol that itself ends as a mark does is put in double quotes.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "host/systems/live/observation.hpp"

namespace tracegap::live {

/// No two observations with rewards rounded to these digits have the same text.
std::string to_text(const Observation& observation, unsigned reward_digits);

/// The inverse of `to_text`.
Observation from_text(std::string_view text);

/// A model has its rewards apart, so its name for an observation holds only a mask or an ending.
Observation from_model_name(std::string_view name);

/// As version 0.1 wrote it, and as it is written for two models: with no quotes.
std::string to_unquoted_text(const Observation& observation, unsigned reward_digits);

/// The text without a reward's mark at its end.
std::string_view without_reward(std::string_view text);

/// The names that a policy may know an observation by, the closest first.
std::array<std::string, 4> policy_names(const Observation& observation, unsigned reward_digits);

}  // namespace tracegap::live

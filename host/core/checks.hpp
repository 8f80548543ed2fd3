// Checks on input. Each throws `Error`.
#pragma once

#include <string>

#include "host/core/options.hpp"
#include "tracegap/abilities.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

void require(bool holds, const std::string& message);

void check_reward_options(bool observe_rewards, bool ignore_rewards);

/// For where `fields` and `ignore_fields` cannot be honoured. The reason follows the option's name.
void refuse_choice_of_fields(const Matching& matching, std::string_view reason);

/// Their ranges, and that they do not contradict each other.
void check_options(const CompareOptions& options);

/// `purpose` is what needs the ability, such as an option.
void require_ability(const std::string& name, const Abilities& abilities, Ability ability,
                     std::string_view purpose);
inline void require_ability(const AnySystem& system, Ability ability, std::string_view purpose) {
  require_ability(system.name(), system.abilities(), ability, purpose);
}

}  // namespace tracegap

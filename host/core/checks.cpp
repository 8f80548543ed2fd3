#include "host/core/checks.hpp"

#include <fmt/format.h>

#include "host/core/options.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(message);
}

void check_reward_options(bool observe_rewards, bool ignore_rewards) {
  require(!observe_rewards || !ignore_rewards,
          "`observe_rewards` and `ignore_rewards` contradict each other. Leave one of them out.");
}

void refuse_choice_of_fields(const Matching& matching, std::string_view reason) {
  require(matching.fields.empty() && matching.ignore_fields.empty(),
          fmt::format("`{}` {}. Leave it out.",
                      matching.fields.empty() ? "ignore_fields" : "fields", reason));
}

void check_options(const CompareOptions& options) {
  if (options.agent) refuse_choice_of_fields(options.matching, "hides what a `policy` may read");
  check_ranges(options);
  check_reward_options(options.matching.observe_rewards, options.matching.ignore_rewards);
}

void require_ability(const std::string& name, const Abilities& abilities, Ability ability,
                     std::string_view purpose) {
  if (abilities.*ability) return;
  require(abilities.draw,
          fmt::format("{} is a scorer, which {} cannot use. Give it to 'compare' or "
                      "'diff', with a log of completions or a sampler.",
                      name, purpose.empty() ? "this pair" : purpose));
  const char* wanted = ability == &Abilities::step ? "a system that can be told what to do"
                       : ability == &Abilities::restore
                           ? "a system that can copy its state (see docs/moments.md)"
                           : "a model";
  throw Error(fmt::format("{} is {}, and {} needs {}. {}", name, abilities.kind, purpose, wanted,
                          purpose.starts_with('`') ? "Leave it out." : "Use 'compare' or 'diff'."));
}

}  // namespace tracegap

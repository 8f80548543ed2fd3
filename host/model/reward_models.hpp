// Comparing models that pay several named rewards at once.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "host/model/model_data.hpp"

namespace tracegap {

/// Two models whose one reward numbers the combinations of the rewards that they share.
struct NumberedRewards {
  std::array<Model, 2> models;
  std::vector<std::string> texts;  ///< By number, as "cost=2, time=1".
  std::vector<std::string> notes;

  /// Turns each "NAME (reward NUMBER)" into "NAME (reward TEXT)".
  void spell(std::vector<std::string>& observations) const;
};

/// Nothing if each has one reward already. Throws `Error` if rewards are to be observed, and it is
/// open which belong together.
std::optional<NumberedRewards> match_reward_models(const Model& first, const Model& second,
                                                   bool observe_rewards);

}  // namespace tracegap

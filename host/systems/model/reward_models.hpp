// Comparing models that pay several named rewards at once.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "host/systems/model/model_data.hpp"

namespace tracegap {

/// Two models whose one reward numbers the combinations of the rewards that they share.
struct NumberedRewards {
  std::array<Model, 2> models;
  std::vector<std::string> texts;  ///< By number, as "cost=2, time=1".
  std::vector<std::string> notes;
  /// By number, what the first model's own reward models pay.
  std::vector<std::vector<double>> first_pays;

  /// Turns each "NAME (reward NUMBER)" into "NAME (reward TEXT)".
  void spell(std::vector<std::string>& observations) const;
  /// Turns the numbers back into rewards, in a model that was made from the first.
  void restore(ModelData& model) const;
};

/// For each model, its reward models that the other lacks. Two single ones match whatever their
/// names.
std::array<std::vector<std::string>, 2> unshared_reward_models(const Model& first,
                                                               const Model& second);

/// Nothing if each has one reward already. Throws `Error` if it is open which belong together.
std::optional<NumberedRewards> match_reward_models(const Model& first, const Model& second);

}  // namespace tracegap

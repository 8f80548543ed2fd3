// Rewards as part of the observations: how they are spelled, and which of two models' belong
// together.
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

// An observation with its marks, and its text in witnesses, policies and a model's names:
//
//     SYMBOL (mask 110) (terminated) (reward -1)
//
// Each mark may be absent. A symbol that itself ends as a mark does is put in double quotes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// A time step in terms that both systems share. The tree branches on these.
struct Observation {
  std::string symbol;
  /// A 0 or 1 for each action, or empty.
  std::vector<std::uint8_t> mask{};
  Ending ending = Ending::kNone;
  /// Where rewards are observed.
  std::optional<double> reward{};
};

/// A total order, in which a reward that is NaN equals another.
bool operator<(const Observation& first, const Observation& second);
bool operator==(const Observation& first, const Observation& second);

/// To this many significant decimal digits. There is one zero, and one NaN.
double rounded_reward(double reward, unsigned digits);
/// Only where fewer digits than the default were asked for. Otherwise a tolerance does that work.
inline double coarsened_reward(double reward, unsigned digits) {
  return digits < Matching().reward_digits ? rounded_reward(reward, digits) : reward;
}

/// No two observations with rewards rounded to these digits have the same text.
std::string to_text(const Observation& observation, unsigned reward_digits);
/// As it is written for two models.
std::string to_unquoted_text(const Observation& observation, unsigned reward_digits);

/// The inverse of `to_text`.
Observation from_text(std::string_view text);
/// A model has its rewards apart, so its names hold only masks and endings.
std::vector<Observation> observations_of(const Model& model);
/// The text without a reward's mark at its end.
std::string_view without_reward(std::string_view text);

}  // namespace tracegap::live

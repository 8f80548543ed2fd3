// A model's tables in the shapes that files give them.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

/// Notes what no text format holds. Rows that sum to 1 only within their digits are scaled, since a
/// writer does not keep those digits.
Model for_text_format(const Model& model, std::vector<std::string>& notes);

/// The emission at each next state and action, if it depends on nothing else. Where nothing
/// arrives, any valid one stands in.
std::optional<std::vector<u32>> emissions_on_arrival(const ModelData& model);

/// A field that is empty stands for every value.
struct RewardRule {
  u32 action;
  u32 state;
  std::optional<u32> next;
  std::optional<u32> observation;
  double reward;
};

/// Rules that give every nonzero reward, where later ones override earlier ones.
void for_each_reward(const ModelData& model, const std::function<void(const RewardRule&)>& visit);

}  // namespace tracegap::formats

#include "host/systems/model/rewards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "host/core/text.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

std::string reward_text(double reward) {
  return fmt::format("{:.12g}", std::abs(reward) < kRoundingResidue ? 0 : reward);
}

std::string RewardTexts::of(double reward) {
  // Such as 0.10000000149, but not 0.5, which may be meant just as it is.
  const auto is_widened = [](double number) {
    return static_cast<float>(number) == number && number != std::trunc(number) &&
           to_number(reward_text(number)) != number;
  };
  const double first = first_met_.try_emplace(static_cast<float>(reward), reward).first->second;
  return reward_text(first != reward && (is_widened(first) || is_widened(reward)) ? first : reward);
}

std::string without_rewards(std::string name) {
  constexpr std::string_view kOpening = " (reward ";
  for (std::size_t begin = 0; (begin = name.find(kOpening, begin)) != std::string::npos;) {
    std::size_t end = begin + kOpening.size();
    for (int depth = 1; depth > 0 && end < name.size(); ++end)
      depth += name[end] == '(' ? 1 : name[end] == ')' ? -1 : 0;
    name.erase(begin, end - begin);
  }
  return name;
}

void NumberedRewards::spell(std::vector<std::string>& observations) const {
  for (std::string& name : observations) {
    const std::size_t number = name.rfind(' ') + 1;
    name = name.substr(0, number) + texts[std::stoul(name.substr(number))] + ")";
  }
}

void NumberedRewards::restore(ModelData& model) const {
  // Each of such a model's choices pays the same whatever comes of it.
  Rows<Weighted> rewards;
  for (std::size_t row = 0; row < model.rewards.size(); ++row) {
    const auto& paid = first_pays[static_cast<std::size_t>(model.rewards[row].back().weight)];
    rewards.add_row(std::array{Weighted{kAnyObservation, paid[0]}});
    model.reward_models.values.push_back(paid);
  }
  model.rewards = std::move(rewards);
}

std::array<std::vector<std::string>, 2> unshared_reward_models(const Model& first,
                                                               const Model& second) {
  const std::array own{&first.data().reward_models, &second.data().reward_models};
  std::array<std::vector<std::string>, 2> unshared;
  if (own[0]->values.empty() && own[1]->values.empty()) return unshared;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const std::string& name : own[side]->names) {
      if (std::ranges::count(own[1 - side]->names, name) == 0) unshared[side].push_back(name);
    }
  }
  return unshared;
}

std::optional<NumberedRewards> match_reward_models(const Model& first, const Model& second) {
  const std::array own{&first.data().reward_models, &second.data().reward_models};
  if (own[0]->values.empty() && own[1]->values.empty()) return std::nullopt;
  std::map<std::string, std::array<std::optional<std::size_t>, 2>> places;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t i = 0; i < own[side]->names.size(); ++i) places[own[side]->names[i]][side] = i;
  }
  std::erase_if(places, [](const auto& entry) { return !entry.second[0] || !entry.second[1]; });
  const auto unshared = unshared_reward_models(first, second);
  // Where each has one of its own, that may be the same one under another name.
  if (places.empty() || (!unshared[0].empty() && !unshared[1].empty())) {
    throw Error(fmt::format(
        "it is open which rewards to compare. {} has the reward models: {}. {} has: {}. Choose one "
        "with `reward_model`, name them alike, or give `ignore_rewards`.",
        first.name(), list_names(own[0]->names), second.name(), list_names(own[1]->names)));
  }

  NumberedRewards numbered{{first, second}, {}, {}, {}};
  std::map<std::string, std::size_t> numbers;
  const auto number_of = [&](auto reward_at) {
    std::string text;
    for (const auto& [name, place] : places)
      text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, reward_text(reward_at(place)));
    const auto [entry, fresh] = numbers.try_emplace(text, numbers.size());
    if (fresh) numbered.texts.push_back(text);
    return static_cast<double>(entry->second);
  };
  // The reset pays 0.
  number_of([](const auto& /*place*/) { return 0.0; });
  numbered.first_pays.emplace_back(own[0]->names.size());
  for (std::size_t side = 0; side < 2; ++side) {
    auto model = std::make_shared<ModelData>(numbered.models[side].data());
    Rows<Weighted> rewards;
    for (std::size_t row = 0; row < model->rewards.size(); ++row) {
      const double number = number_of([&](const auto& place) {
        return own[side]->values.empty() ? model->rewards[row].back().weight
                                         : own[side]->values[row][place[side].value_or(0)];
      });
      rewards.add_row(std::array{Weighted{kAnyObservation, number}});
      if (side == 0 && !own[0]->values.empty() &&
          numbered.first_pays.size() < numbered.texts.size())
        numbered.first_pays.push_back(own[0]->values[row]);
    }
    model->rewards = std::move(rewards);
    model->reward_models = {};
    numbered.models[side] = Model(std::move(model));
  }
  if (const auto& alone = unshared[unshared[0].empty() ? 1 : 0]; !alone.empty()) {
    numbered.notes.push_back(fmt::format(
        "These reward models belong to one model alone, and are left out: {}.", list_names(alone)));
  }
  return numbered;
}

}  // namespace tracegap

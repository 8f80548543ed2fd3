#include "host/systems/model/rewards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "host/core/text.hpp"
#include "host/systems/model/reward_models.hpp"
#include "host/systems/model/symbol_match.hpp"

namespace tracegap {
namespace {

/// The rewards that a model's actions can pay.
class Payable {
 public:
  explicit Payable(const ModelData& model) : model_(model) {}

  std::set<std::string> in(u32 begin_state, u32 end_state, u32 action) {
    std::set<u64> kinds;
    for (u32 state = begin_state; state < end_state; ++state) {
      for (const Transition& transition : model_.dynamics.from(state, action)) {
        const bool constant = model_.rewards[transition.reward].size() == 1;
        const u64 kind = u64{transition.reward} << 32 | (constant ? 0 : transition.emission);
        if (kinds.insert(kind).second && !by_kind_.contains(kind)) work_out(kind, transition);
      }
    }
    std::set<std::string> texts;
    for (const u64 kind : kinds) texts.insert(by_kind_[kind].begin(), by_kind_[kind].end());
    return texts;
  }

 private:
  void work_out(u64 kind, const Transition& transition) {
    std::set<double> rewards;
    for (const Weighted& seen : model_.dynamics.emissions[transition.emission]) {
      rewards.insert(model_.reward(transition, seen.index));
    }
    for (const double reward : rewards) by_kind_[kind].push_back(reward_text(reward));
  }

  const ModelData& model_;
  std::unordered_map<u64, std::vector<std::string>> by_kind_;
};

// States can be paired only where both models name them alike; otherwise all are taken together.
bool rewards_differ(const ModelData& first, const ModelData& second,
                    const MatchedActions& actions) {
  const bool paired = first.states == second.states;
  // Most rows pay one amount whatever comes of them, and need no sets.
  const auto sure_reward = [&](const ModelData& model, u32 state, u32 action) {
    const auto row = model.dynamics.from(state, action);
    const auto rewards = model.rewards[row[0].reward];
    const bool sure =
        rewards.size() == 1 &&
        std::ranges::count(row, row[0].reward, &Transition::reward) == std::ssize(row);
    return sure ? rewards[0].weight : std::nan("");
  };
  std::array payable{Payable(first), Payable(second)};
  for (u32 state = 0; state < (paired ? first.dynamics.states : 1); ++state) {
    for (std::size_t action = 0; action < actions.names.size(); ++action) {
      if (paired && sure_reward(first, state, actions.own[0][action]) ==
                        sure_reward(second, state, actions.own[1][action]))
        continue;
      const auto rewards = [&](const ModelData& model, std::size_t side) {
        return payable[side].in(state, paired ? state + 1 : model.dynamics.states,
                                actions.own[side][action]);
      };
      if (rewards(first, 0) != rewards(second, 1)) return true;
    }
  }
  return false;
}

}  // namespace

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

bool list_other_rewards(const Model& first, const Model& second, const Matching& matching) {
  if (first.is_psr() || second.is_psr()) return true;
  const auto numbered = match_reward_models(first, second);
  const std::array models = numbered ? numbered->models : std::array{first, second};
  std::vector<std::string> notes;
  return rewards_differ(models[0].data(), models[1].data(),
                        match_actions(first, second, matching, notes));
}

}  // namespace tracegap

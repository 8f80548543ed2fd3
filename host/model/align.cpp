#include "host/model/align.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "host/model/limits.hpp"
#include "host/model/model_data.hpp"
#include "host/model/symbol_match.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

/// Rewards are equal when their texts are, so the last bits of a computed value do not matter.
std::string reward_text(double reward) {
  return fmt::format("{:.12g}", reward + 0.0);
}

/// Numbers the pairs of an observation and a reward as they turn up.
class RewardedObservations {
 public:
  explicit RewardedObservations(const std::vector<std::string>& plain) : plain_(plain) {}

  u32 index(u32 observation, double reward) {
    const auto [entry, fresh] =
        indices_.try_emplace({observation, reward_text(reward)}, static_cast<u32>(names_.size()));
    if (fresh)
      names_.push_back(fmt::format("{} (reward {})", plain_[observation], entry->first.second));
    return entry->second;
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  const std::vector<std::string>& plain_;
  std::map<std::pair<u32, std::string>, u32> indices_;
  std::vector<std::string> names_;
};

/// `rewarded` is null where rewards are ignored.
Dynamics translate(const ModelData& model, const std::vector<u32>& actions,
                   const std::vector<u32>& observations, RewardedObservations* rewarded) {
  const Dynamics& own = model.dynamics;
  Dynamics shared{own.states, static_cast<u32>(actions.size()), own.start, {}, {}};
  RowPool emissions;
  std::unordered_map<u64, u32> translated;
  const auto translate_emission = [&](const Transition& transition) {
    const u64 key = u64{rewarded != nullptr ? transition.reward : 0} << 32 | transition.emission;
    const auto [entry, fresh] = translated.try_emplace(key);
    if (!fresh) return entry->second;
    std::vector<Weighted> row;
    for (const auto& [observation, weight] : own.emissions[transition.emission]) {
      const u32 plain = observations[observation];
      row.push_back({rewarded != nullptr
                         ? rewarded->index(plain, model.reward(transition, observation))
                         : plain,
                     weight});
    }
    consolidate(row);
    return entry->second = emissions.intern(row);
  };
  for (u32 state = 0; state < own.states; ++state) {
    for (const u32 action : actions) {
      for (const Transition& transition : own.from(state, action)) {
        shared.transitions.push(
            {transition.next, translate_emission(transition), 0, transition.probability});
      }
      shared.transitions.end_row();
    }
  }
  shared.emissions = emissions.rows();
  return shared;
}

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

/// States can be paired only where both models name them alike; otherwise all are taken together.
bool rewards_differ(const ModelData& first, const ModelData& second,
                    const MatchedActions& actions) {
  const bool paired = first.states == second.states;
  std::array payable{Payable(first), Payable(second)};
  for (std::size_t action = 0; action < actions.names.size(); ++action) {
    for (u32 state = 0; state < (paired ? first.dynamics.states : 1); ++state) {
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

AlignedPair align(const Model& first, const Model& second, const Matching& matching) {
  AlignedPair pair;
  const MatchedActions actions = match_actions(first, second, matching, pair.notes);
  const MatchedObservations observations = match_observations(first, second, matching, pair.notes);
  RewardedObservations rewarded(observations.names);
  for (std::size_t side = 0; side < 2; ++side) {
    pair.systems[side] =
        translate((side == 0 ? first : second).data(), actions.own[side], observations.shared[side],
                  matching.observe_rewards ? &rewarded : nullptr);
  }
  pair.actions = actions.names;
  pair.observations = matching.observe_rewards ? rewarded.names() : observations.names;
  if (pair.observations.size() > limits::kObservations) {
    throw Error(
        fmt::format("together the models have {} observations, and the limit is {}. Pool some with "
                    "--observations{}.",
                    pair.observations.size(), limits::kObservations,
                    matching.observe_rewards ? ", or leave out --observe-rewards" : ""));
  }
  if (!matching.observe_rewards && rewards_differ(first.data(), second.data(), actions)) {
    pair.notes.emplace_back(
        "The models' rewards differ, and are ignored. --observe-rewards compares them too.");
  }
  return pair;
}

}  // namespace tracegap

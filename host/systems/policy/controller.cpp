#include "host/systems/policy/controller.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/rewards.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

/// Finds a policy's symbols among those of the run.
struct Fitting {
  const std::string& policy;
  const Model& first;
  const AlignedPair& pair;

  [[noreturn]] void refuse(const std::string& fault) const {
    throw Error(fmt::format("{} does not fit {}: {}", policy, first.name(), fault));
  }

  [[nodiscard]] u32 own_action(std::size_t own) const {
    if (own >= first.actions().size()) {
      refuse(fmt::format("it takes action {}, but the model has {}, counted from 0.", own,
                         first.actions().size()));
    }
    const auto found = std::ranges::lower_bound(pair.own_actions, own);
    if (found == pair.own_actions.end() || *found != own) {
      refuse(fmt::format("it takes the action '{}', which the other system lacks.",
                         first.actions().name(own)));
    }
    return static_cast<u32>(found - pair.own_actions.begin());
  }

  void refuse_if_pooled(u32 own) const {
    if (!std::ranges::binary_search(pair.own_pooled, own)) return;
    refuse(fmt::format("it needs to see '{}', which `observations` pools. Add it to that list.",
                       first.observations().name(own)));
  }
};

class GraphController final : public Controller {
 public:
  GraphController(const Policy& policy, const Fitting& fitting)
      : known_as_(fitting.pair.observations.size(), kNone), nodes_(policy.nodes) {
    if (nodes_.empty()) fitting.refuse("it has no action.");
    if (policy.begins_at_reset && !fitting.pair.reset_step) {
      fitting.refuse(
          "it begins with the observation at reset, which these systems do not both show.");
    }
    fit_actions(policy, fitting);
    fit_observations(policy, fitting);
    if (fitting.pair.reset_step && !policy.begins_at_reset) {
      start_ = static_cast<u32>(nodes_.size());
      nodes_.push_back({0, {}, 0});
    }
  }

  [[nodiscard]] Belief start() const override { return {{start_, 1}}; }
  [[nodiscard]] u32 action(BeliefView memory) const override {
    return static_cast<u32>(nodes_[memory[0].index].action);
  }
  [[nodiscard]] bool goes_on(BeliefView memory, u32 observation) const override {
    return next(memory, observation) != kNone;
  }
  [[nodiscard]] Belief advance(BeliefView memory, const IndexedStep& step) const override {
    return {{static_cast<u32>(next(memory, step.observation)), 1}};
  }

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  [[nodiscard]] std::size_t next(BeliefView memory, u32 observation) const {
    const Policy::Node& node = nodes_[memory[0].index];
    const std::size_t known = known_as_[observation];
    const auto branch =
        std::ranges::lower_bound(node.next, known, {}, &Policy::Branch::observation);
    return branch != node.next.end() && branch->observation == known
               ? branch->node
               : node.otherwise.value_or(kNone);
  }

  void fit_actions(const Policy& policy, const Fitting& fitting) {
    const NameIndex own(names_of(fitting.first.actions()));
    const NameIndex shared(fitting.pair.actions);
    for (Policy::Node& node : nodes_) {
      if (policy.begins_at_reset && &node == nodes_.data()) {
        node.action = 0;
        continue;
      }
      if (node.action >= policy.actions.size())
        fitting.refuse("a node's action is not in its list.");
      const std::string& name = policy.actions[node.action];
      if (const auto index = own.find(name)) {
        node.action = fitting.own_action(*index);
      } else if (const auto in_run = shared.find(name)) {
        node.action = *in_run;
      } else {
        fitting.refuse(fmt::format("it takes the action '{}'. The actions are: {}.", name,
                                   list_names(fitting.pair.actions)));
      }
    }
  }

  void fit_observations(const Policy& policy, const Fitting& fitting) {
    std::vector<bool> used(policy.observations.size());
    for (Policy::Node& node : nodes_) {
      std::ranges::sort(node.next, {}, &Policy::Branch::observation);
      bool within = node.otherwise.value_or(0) < nodes_.size();
      for (const auto& [observation, next] : node.next) {
        within = within && observation < used.size() && next < nodes_.size();
        if (within) used[observation] = true;
      }
      if (!within) fitting.refuse("a node leads to a node or observation that it does not have.");
    }
    const AlignedPair& pair = fitting.pair;
    const NameIndex own(names_of(fitting.first.observations()));
    const NameIndex shared(pair.observations);
    std::vector<std::size_t> by_own(fitting.first.observations().size(), kNone);
    // A name without a reward stands for the observation with any reward.
    std::map<std::string, std::vector<u32>> with_any_reward;
    for (u32 i = 0; i < pair.observations.size(); ++i)
      with_any_reward[without_rewards(pair.observations[i])].push_back(i);
    for (std::size_t i = 0; i < used.size(); ++i) {
      if (!used[i]) continue;
      const std::string& name = policy.observations[i];
      if (const auto index = own.find(name)) {
        fitting.refuse_if_pooled(*index);
        by_own[*index] = i;
      } else if (const auto in_run = shared.find(name)) {
        known_as_[*in_run] = i;
      } else if (const auto paid = with_any_reward.find(name); paid != with_any_reward.end()) {
        for (const u32 each : paid->second) {
          if (known_as_[each] == kNone) known_as_[each] = i;
        }
      } else {
        fitting.refuse(fmt::format(
            "it expects the observation '{}'. The observations are: {}. If it was learned with "
            "`observations`, give the same here; if with rewards, both systems must have them.",
            name, list_names(pair.observations)));
      }
    }
    for (std::size_t i = 0; i < known_as_.size(); ++i) {
      const std::optional<u32> plain = pair.own_observations[i];
      if (known_as_[i] == kNone && plain) known_as_[i] = by_own[*plain];
    }
  }

  std::vector<std::size_t> known_as_;  ///< The policy's index of each of the run's observations.
  std::vector<Policy::Node> nodes_;    ///< With the run's actions.
  u32 start_ = 0;
};

/// Tracks its belief in the model that it was made for, whatever system it acts in. Before the
/// observation at reset, its memory is empty.
class VectorController final : public Controller {
 public:
  VectorController(const AlphaVectors& policy, const Fitting& fitting)
      : vectors_(policy.vectors), first_(fitting.first), pair_(fitting.pair) {
    require_states(first_, "a policy of alpha vectors");
    if (vectors_.empty()) fitting.refuse("it has no vector.");
    if (!pair_.own_pooled.empty()) fitting.refuse_if_pooled(pair_.own_pooled.front());
    block_ = vectors_.front().values.size();
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      const AlphaVectors::Vector& vector = vectors_[i];
      if (block_ == 0 || vector.values.size() != block_ || vector.first_state % block_ != 0 ||
          vector.first_state + block_ > first_.states().size()) {
        fitting.refuse(
            fmt::format("a vector has {} values from state {}, but the model has {} states.",
                        vector.values.size(), vector.first_state, first_.states().size()));
      }
      actions_.push_back(fitting.own_action(vector.action));
      by_block_[vector.first_state / block_].push_back(i);
    }
    if (by_block_.size() == 1 && block_ != first_.states().size()) {
      fitting.refuse(fmt::format("its vectors have {} values, but the model has {} states.", block_,
                                 first_.states().size()));
    }
    home_ = own_system(first_);
    predictor_ = make_predictor(home_.system);
  }

  [[nodiscard]] Belief start() const override {
    return pair_.reset_step ? Belief()
                            : Belief(predictor_->start().begin(), predictor_->start().end());
  }

  [[nodiscard]] u32 action(BeliefView memory) const override {
    if (memory.empty()) return 0;
    const std::size_t block = std::ranges::max(memory, {}, &Weighted::weight).index / block_;
    const auto candidates = by_block_.find(block);
    if (candidates == by_block_.end()) {
      throw Error(
          fmt::format("the policy has no vector for the states from {} of {}, which it reaches.",
                      block * block_, first_.name()));
    }
    std::size_t best = candidates->second.front();
    double best_value = std::numeric_limits<double>::lowest();
    for (const std::size_t i : candidates->second) {
      double value = 0;
      for (const auto& [state, weight] : memory) {
        if (state / block_ == block) value += weight * vectors_[i].values[state % block_];
      }
      // Ties go to the first vector, not to whichever rounding favours.
      if (value - 1e-11 * std::abs(value) > best_value)
        std::tie(best, best_value) = std::pair{i, value};
    }
    return actions_[best];
  }

  [[nodiscard]] bool goes_on(BeliefView, u32 observation) const override {
    return pair_.own_observations[observation].has_value();
  }

  [[nodiscard]] Belief advance(BeliefView memory, const IndexedStep& step) const override {
    const u32 observation = pair_.own_observations[step.observation].value_or(0);
    Belief next;
    if (memory.empty()) {
      next = std::ranges::find(first_.data().openings, observation, &Opening::observation)->state;
      normalise(next);
    } else {
      predictor_->advance(memory, pair_.own_actions[step.action], observation, next);
    }
    return next;
  }

 private:
  const std::vector<AlphaVectors::Vector>& vectors_;
  const Model& first_;
  const AlignedPair& pair_;
  std::size_t block_ = 0;
  std::vector<u32> actions_;
  std::map<std::size_t, std::vector<std::size_t>> by_block_;
  OwnSystem home_;
  std::unique_ptr<Predictor> predictor_;
};

}  // namespace

std::unique_ptr<Controller> make_controller(const GivenPolicy& policy, const Model& first,
                                            const AlignedPair& pair) {
  const Fitting fitting{policy.name, first, pair};
  if (const auto* graph = std::get_if<Policy>(&policy.rule)) {
    return std::make_unique<GraphController>(*graph, fitting);
  }
  return std::make_unique<VectorController>(std::get<AlphaVectors>(policy.rule), fitting);
}

Policy action_sequence(const std::vector<std::string>& actions) {
  Policy policy;
  std::map<std::string, std::size_t> indices;
  for (const std::string& action : actions) {
    const auto [entry, fresh] = indices.try_emplace(action, indices.size());
    if (fresh) policy.actions.push_back(action);
    if (!policy.nodes.empty()) policy.nodes.back().otherwise = policy.nodes.size();
    policy.nodes.push_back({entry->second, {}});
  }
  policy.horizon = static_cast<std::uint32_t>(actions.size());
  return policy;
}

}  // namespace tracegap

#include "host/systems/policy/controller.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "host/systems/description.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/rewards.hpp"
#include "host/systems/policy/fitting.hpp"

namespace tracegap {
namespace {

constexpr std::size_t kUnnamed = ~std::size_t{0};

/// The run's index of one of the first system's actions.
u32 shared_action(std::size_t own, const Symbols& actions, std::span<const u32> own_actions,
                  const Fitting& fitting) {
  if (own >= actions.size()) {
    fitting.refuse(fmt::format("it takes action {}, but the model has {}, counted from 0.", own,
                               actions.size()));
  }
  const auto found = std::ranges::lower_bound(own_actions, own);
  if (found == own_actions.end() || *found != own) {
    fitting.refuse(
        fmt::format("it takes the action '{}', which the other system lacks.", actions.name(own)));
  }
  return static_cast<u32>(found - own_actions.begin());
}

class GraphController final : public Controller {
 public:
  GraphController(PolicyGraph graph, bool reset_step, Recognise recognise)
      : graph_(std::move(graph)), reset_step_(reset_step), recognise_(std::move(recognise)) {}

  [[nodiscard]] Belief start() const override {
    return at(reset_step_ ? graph_.before_reset() : 0);
  }
  [[nodiscard]] u32 action(BeliefView memory) const override {
    return static_cast<u32>(graph_.action(memory[0].index));
  }
  [[nodiscard]] bool goes_on(BeliefView memory, u32 observation) const override {
    return graph_.next(memory[0].index, recognise_(observation)).has_value();
  }
  [[nodiscard]] Belief advance(BeliefView memory, const IndexedStep& step) const override {
    return at(graph_.next(memory[0].index, recognise_(step.observation)).value_or(0));
  }

 private:
  static Belief at(std::size_t node) { return {{static_cast<u32>(node), 1}}; }

  PolicyGraph graph_;
  bool reset_step_;
  Recognise recognise_;
};

/// Tracks its belief in the model that it was made for, whatever system it acts in. Before the
/// observation at reset, its memory is empty.
class VectorController final : public Controller {
 public:
  VectorController(const AlphaVectors& policy, const Fitting& fitting, bool reset_step,
                   std::span<const u32> own_actions, Recognise recognise)
      : vectors_(policy.vectors),
        first_(*fitting.first.model()),
        reset_step_(reset_step),
        own_actions_(own_actions.begin(), own_actions.end()),
        recognise_(std::move(recognise)) {
    require_states(first_, "a policy of alpha vectors");
    if (vectors_.empty()) fitting.refuse("it has no vector.");
    block_ = vectors_.front().values.size();
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      const AlphaVectors::Vector& vector = vectors_[i];
      if (block_ == 0 || vector.values.size() != block_ || vector.first_state % block_ != 0 ||
          vector.first_state + block_ > first_.states().size()) {
        fitting.refuse(
            fmt::format("a vector has {} values from state {}, but the model has {} states.",
                        vector.values.size(), vector.first_state, first_.states().size()));
      }
      actions_.push_back(shared_action(vector.action, first_.actions(), own_actions, fitting));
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
    return reset_step_ ? Belief() : Belief(predictor_->start().begin(), predictor_->start().end());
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
    return !recognise_(observation).empty();
  }

  [[nodiscard]] Belief advance(BeliefView memory, const IndexedStep& step) const override {
    const auto observation = static_cast<u32>(recognise_(step.observation)[0]);
    Belief next;
    if (memory.empty()) {
      next = std::ranges::find(first_.data().openings, observation, &Opening::observation)->state;
      normalise(next);
    } else {
      predictor_->advance(memory, own_actions_[step.action], observation, next);
    }
    return next;
  }

 private:
  const std::vector<AlphaVectors::Vector>& vectors_;
  Model first_;
  bool reset_step_;
  std::vector<u32> own_actions_;
  Recognise recognise_;
  std::size_t block_ = 0;
  std::vector<u32> actions_;
  std::map<std::size_t, std::vector<std::size_t>> by_block_;
  OwnSystem home_;
  std::unique_ptr<Predictor> predictor_;
};

/// For each of the pair's observations, a graph's index for it, or else the first model's.
std::vector<std::size_t> known_as(const GivenPolicy& policy, const Model& first,
                                  const AlignedPair& pair) {
  const Fitting fitting{policy.name, first};
  const auto refuse_if_pooled = [&](u32 own) {
    if (!std::ranges::binary_search(pair.own_pooled, own)) return;
    fitting.refuse(
        fmt::format("it needs to see '{}', which `observations` pools. Add it to that list.",
                    first.observations().name(own)));
  };
  std::vector<std::size_t> known(pair.observations.size(), kUnnamed);
  std::vector<std::size_t> by_own(first.observations().size(), kUnnamed);
  if (const auto* graph = std::get_if<Policy>(&policy.rule)) {
    std::set<std::size_t> used;
    for (const Policy::Node& node : graph->nodes) {
      for (const Policy::Branch& branch : node.next) used.insert(branch.observation);
    }
    const NameIndex own(names_of(first.observations()));
    const NameIndex shared(pair.observations);
    // A name without a reward stands for the observation with any reward.
    std::map<std::string, std::vector<u32>> with_any_reward;
    for (u32 i = 0; i < known.size(); ++i)
      with_any_reward[without_rewards(pair.observations[i])].push_back(i);
    for (const std::size_t i : used) {
      const std::string& name = graph->observations[i];
      if (const auto index = own.find(name)) {
        refuse_if_pooled(*index);
        by_own[*index] = i;
      } else if (const auto in_run = shared.find(name)) {
        known[*in_run] = i;
      } else if (const auto paid = with_any_reward.find(name); paid != with_any_reward.end()) {
        for (const u32 each : paid->second) known[each] = std::min(known[each], i);
      } else {
        fitting.refuse(fmt::format(
            "it expects the observation '{}'. The observations are: {}. If it was learned with "
            "`observations`, give the same here; if with rewards, both systems must have them.",
            name, list_names(pair.observations)));
      }
    }
  } else {
    std::ranges::for_each(pair.own_pooled, refuse_if_pooled);
    std::iota(by_own.begin(), by_own.end(), 0);
  }
  for (std::size_t i = 0; i < known.size(); ++i) {
    const std::optional<u32> own = pair.own_observations[i];
    if (known[i] == kUnnamed && own) known[i] = by_own[*own];
  }
  return known;
}

}  // namespace

void Fitting::refuse(const std::string& fault) const {
  throw Error(fmt::format("{} does not fit {}: {}", policy, first.name(), fault));
}

void Fitting::refuse_action(const std::string& name, std::span<const std::string> all) const {
  refuse(fmt::format("it takes the action '{}'. The actions are: {}.", name, list_names(all)));
}

PolicyGraph::PolicyGraph(const Policy& policy, const Fitting& fitting, bool shows_reset,
                         const std::function<std::size_t(const std::string& action)>& number_of)
    : nodes_(policy.nodes), before_reset_(policy.begins_at_reset ? 0 : nodes_.size()) {
  if (nodes_.empty()) fitting.refuse("it has no action.");
  if (policy.begins_at_reset && !shows_reset)
    fitting.refuse(
        "it begins with the observation at reset, which these systems do not both show.");
  const auto is_node = [&](std::size_t index) {
    return index < nodes_.size() && index != before_reset_;
  };
  for (Policy::Node& node : nodes_) {
    std::ranges::sort(node.next, {}, &Policy::Branch::observation);
    bool within = !node.otherwise || is_node(*node.otherwise);
    for (const auto& [observation, next] : node.next)
      within = within && observation < policy.observations.size() && is_node(next);
    if (!within) fitting.refuse("a node leads to a node or observation that it does not have.");
    const bool acts = is_node(static_cast<std::size_t>(&node - nodes_.data()));
    if (acts && node.action >= policy.actions.size())
      fitting.refuse("a node's action is not in its list.");
    node.action = acts ? number_of(policy.actions[node.action]) : 0;
  }
  if (!policy.begins_at_reset) nodes_.push_back({0, {}, 0});
}

std::optional<std::size_t> PolicyGraph::next(std::size_t node,
                                             std::span<const std::size_t> names) const {
  const std::vector<Policy::Branch>& branches = nodes_[node].next;
  for (const std::size_t name : names) {
    const auto branch = std::ranges::lower_bound(branches, name, {}, &Policy::Branch::observation);
    if (branch != branches.end() && branch->observation == name) return branch->node;
  }
  return nodes_[node].otherwise;
}

std::unique_ptr<Controller> make_controller(const GivenPolicy& policy, const AnySystem& first,
                                            const Alphabet& run, std::span<const u32> own_actions,
                                            Recognise recognise) {
  const Fitting fitting{policy.name, first};
  if (const auto* vectors = std::get_if<AlphaVectors>(&policy.rule)) {
    if (!first.can(&Abilities::tables)) fitting.refuse("alpha vectors need a model's states.");
    return std::make_unique<VectorController>(*vectors, fitting, run.reset_step, own_actions,
                                              std::move(recognise));
  }
  const Symbols actions = description_of(first).actions;
  const NameIndex own(names_of(actions));
  const NameIndex shared(run.actions);
  const auto number_of = [&](const std::string& name) -> std::size_t {
    if (const auto index = own.find(name))
      return shared_action(*index, actions, own_actions, fitting);
    if (const auto index = shared.find(name)) return *index;
    fitting.refuse_action(name, run.actions);
  };
  return std::make_unique<GraphController>(
      PolicyGraph(std::get<Policy>(policy.rule), fitting, run.reset_step, number_of),
      run.reset_step, std::move(recognise));
}

std::unique_ptr<Controller> make_controller(const GivenPolicy& policy, const Model& first,
                                            const AlignedPair& pair) {
  const auto known = std::make_shared<std::vector<std::size_t>>();
  auto controller = make_controller(policy, first, pair, pair.own_actions, [known](u32 seen) {
    return std::span<const std::size_t>(&(*known)[seen], (*known)[seen] == kUnnamed ? 0 : 1);
  });
  // The policy has been checked by now.
  *known = known_as(policy, first, pair);
  return controller;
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

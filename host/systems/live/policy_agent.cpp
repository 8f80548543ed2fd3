// A stored policy as an `Agent`, for the critic of transitions.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "host/systems/live/model_simulator.hpp"
#include "host/systems/live/observation_text.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap {
namespace live {
namespace {

/// The most that `reward_digits` allows.
constexpr unsigned kMostRewardDigits = 15;

/// The numbers in a name such as "(21, 10, 1)" or "{arm2: 3}". A key is not one of them.
std::vector<double> numbers_among_keys(std::string_view symbol) {
  std::vector<double> numbers;
  for (const std::string_view word : split(symbol, " ,()[]{}")) {
    if (const auto number = to_number(word)) numbers.push_back(*number);
  }
  return numbers;
}

/// Finds what an episode shows among a policy's names for observations.
class PolicyNames {
 public:
  explicit PolicyNames(const std::vector<std::string>& names) : as_written_(names) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const Observation named = from_text(names[i]);
      if (named.ending != Ending::kNone) continue;
      if (const auto reward = named.reward; reward && std::isfinite(*reward)) {
        while (digits_ < kMostRewardDigits && rounded_reward(*reward, digits_) != *reward)
          ++digits_;
      }
      const Meaning meaning{i, named.mask, named.reward};
      by_numbers_[numbers_among_keys(named.symbol)].push_back(meaning);
      if (symbols_.add(named.symbol)) by_symbol_.emplace_back();
      by_symbol_[symbols_.find_exactly(named.symbol).value_or(0)].push_back(meaning);
    }
  }

  /// A name with the reward comes before one without.
  [[nodiscard]] std::vector<std::size_t> find(const Seen& seen) const {
    std::vector<std::size_t> found;
    if (const std::vector<Meaning>* meanings = meanings_of(seen)) {
      for (const auto& [index, mask, reward] : *meanings) {
        if (!std::ranges::equal(mask, seen.mask,
                                [](auto a, auto b) { return (a != 0) == (b != 0); }))
          continue;
        if (!reward) {
          found.push_back(index);
        } else if (is_same_reward(*reward, seen.reward)) {
          found.insert(found.begin(), index);
        }
      }
    }
    // A symbol that ends as a mark does may have been stored without its quotes.
    if (const auto unquoted = as_written_.find(seen.symbol); unquoted && found.empty())
      found.push_back(*unquoted);
    return found;
  }

 private:
  struct Meaning {
    std::size_t index;
    std::vector<std::uint8_t> mask;
    std::optional<double> reward;
  };

  [[nodiscard]] const std::vector<Meaning>* meanings_of(const Seen& seen) const {
    if (seen.numbers.empty()) {
      const auto symbol = symbols_.find(seen.symbol);
      return symbol ? &by_symbol_[*symbol] : nullptr;
    }
    if (std::ranges::any_of(seen.numbers, [](double each) { return std::isnan(each); }))
      return nullptr;
    const auto entry = by_numbers_.find({seen.numbers.begin(), seen.numbers.end()});
    return entry != by_numbers_.end() ? &entry->second : nullptr;
  }

  [[nodiscard]] bool is_same_reward(double named, double paid) const {
    return std::isnan(named) ? std::isnan(paid) : rounded_reward(paid, digits_) == named;
  }

  NameIndex as_written_;
  NameIndex symbols_;
  std::vector<std::vector<Meaning>> by_symbol_;
  std::map<std::vector<double>, std::vector<Meaning>> by_numbers_;
  /// A policy does not say how its rewards were rounded. This many digits write them all.
  unsigned digits_ = 1;
};

/// A policy, checked against a system, with each of its actions as an `Actor` writes it.
class FittedPolicy {
 public:
  FittedPolicy(Policy policy, const AnySystem& first)
      : policy_(std::move(policy)),
        names_(policy_.observations),
        system_(description_of(first)),
        actions_(policy_.actions.size()) {
    if (policy_.nodes.empty()) refuse("it has no action.");
    if (policy_.begins_at_reset && !system_.observed_at_reset)
      refuse("it begins with the observation at reset, and this system shows none.");
    const NameIndex listed(names_of(system_.actions));
    for (Policy::Node& node : policy_.nodes) {
      std::ranges::sort(node.next, {}, &Policy::Branch::observation);
      check_branches(node);
      if (policy_.begins_at_reset && &node == policy_.nodes.data()) continue;
      if (node.action >= actions_.size()) refuse("a node's action is not in its list.");
      if (!actions_[node.action].empty()) continue;
      const std::string& name = policy_.actions[node.action];
      actions_[node.action] =
          system_.action_ranges.empty() ? listed_action(name, listed) : continuous_action(name);
    }
  }

  /// Moves on from `node`, and writes the action that it then takes.
  bool act(std::size_t& node, const Seen& seen, std::span<double> action) const {
    if (seen.step > 0 || policy_.begins_at_reset) {
      const std::optional<std::size_t> next = next_node(policy_.nodes[node], seen);
      if (!next) return false;
      node = *next;
    }
    std::ranges::copy(actions_[policy_.nodes[node].action], action.begin());
    return true;
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    throw Error(fmt::format("the policy does not fit {}: {}", system_.name, fault));
  }

  void check_branches(const Policy::Node& node) const {
    const auto is_node = [&](std::size_t index) {
      return index < policy_.nodes.size() && (index > 0 || !policy_.begins_at_reset);
    };
    bool within = !node.otherwise || is_node(*node.otherwise);
    for (const auto& [observation, next] : node.next)
      within = within && observation < policy_.observations.size() && is_node(next);
    if (!within) refuse("a node leads to a node or observation that it does not have.");
    if (!node.next.empty() && !std::ranges::all_of(system_.fields, &Field::is_whole))
      refuse(
          "it branches on named observations, and this system shows real numbers. Give a list "
          "of actions.");
  }

  [[nodiscard]] std::vector<double> listed_action(const std::string& name,
                                                  const NameIndex& listed) const {
    if (const auto index = listed.find(name)) return {static_cast<double>(*index)};
    refuse(fmt::format("it takes the action '{}'. The actions are: {}.", name,
                       list_names(names_of(system_.actions))));
  }

  [[nodiscard]] std::vector<double> continuous_action(const std::string& name) const {
    const std::vector<ActionRange>& ranges = system_.action_ranges;
    std::vector<double> numbers;
    for (const std::string_view word : split(name, " \t\n,;()[]"))
      numbers.push_back(to_number(word).value_or(std::nan("")));
    if (numbers.size() != ranges.size() ||
        std::ranges::any_of(numbers, [](double each) { return std::isnan(each); })) {
      refuse(fmt::format("it takes the action '{}', and an action here is {} finite number{}.",
                         name, ranges.size(), ranges.size() == 1 ? "" : "s"));
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (ranges[i].is_whole && numbers[i] != std::floor(numbers[i]))
        refuse(fmt::format("it takes the action '{}', where {} must be whole.", name, numbers[i]));
    }
    return numbers;
  }

  [[nodiscard]] std::optional<std::size_t> next_node(const Policy::Node& node,
                                                     const Seen& seen) const {
    if (node.next.empty()) return node.otherwise;
    for (const std::size_t observation : names_.find(seen)) {
      const auto branch =
          std::ranges::lower_bound(node.next, observation, {}, &Policy::Branch::observation);
      if (branch != node.next.end() && branch->observation == observation) return branch->node;
    }
    return node.otherwise;
  }

  Policy policy_;
  PolicyNames names_;
  Simulator::Description system_;
  std::vector<std::vector<double>> actions_;
};

}  // namespace
}  // namespace live

Agent agent_for(const Policy& policy, const AnySystem& first) {
  return [fitted = std::make_shared<const live::FittedPolicy>(policy, first)]() -> Actor {
    return [fitted, node = std::size_t{0}](const Seen& seen, std::span<double> action) mutable {
      return fitted->act(node, seen, action);
    };
  };
}

}  // namespace tracegap

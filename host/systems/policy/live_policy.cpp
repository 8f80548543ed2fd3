// A stored policy on systems whose observations are known only as they turn up: as a `Controller`
// for the tree, and as an `Agent` for the critic.
#include "host/systems/policy/live_policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "host/systems/description.hpp"
#include "host/systems/policy/fitting.hpp"

namespace tracegap {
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
  /// A policy does not say how its rewards were rounded: to at least `digits`, and to as many as it
  /// takes to write them.
  PolicyNames(const std::vector<std::string>& names, unsigned digits) : digits_(digits) {
    std::vector<Reading> readings;
    readings.reserve(names.size());
    for (const std::string& name : names)
      readings.push_back({live::from_text(name), readings.size()});
    std::ranges::stable_partition(readings, [](const Reading& it) { return !!it.reward; });
    for (const Reading& reading : readings) {
      if (reading.ending != Ending::kNone) continue;
      if (const auto reward = reading.reward; reward && std::isfinite(*reward)) {
        while (digits_ < kMostRewardDigits && live::rounded_reward(*reward, digits_) != *reward)
          ++digits_;
      }
      by_numbers_[numbers_among_keys(reading.symbol)].push_back(reading);
      add(reading);
    }
    // A symbol that ends as a mark does may have been stored without its quotes.
    for (const Reading& reading : readings) {
      const std::string& name = names[reading.index];
      const std::string unpaid(live::without_reward(name));
      if (unpaid != reading.symbol)
        add({{.symbol = unpaid, .reward = reading.reward}, reading.index});
      if (reading.reward) add({{name}, reading.index});
    }
  }

  /// A name with the reward comes before one without.
  [[nodiscard]] std::vector<std::size_t> find(const Seen& seen, bool has_reward) const {
    const auto is_paid = [&](double reward) {
      return has_reward &&
             (std::isnan(reward) ? std::isnan(seen.reward)
                                 : live::rounded_reward(seen.reward, digits_) == reward);
    };
    std::vector<std::size_t> found;
    for (const Reading& reading : readings_of(seen)) {
      if (std::ranges::equal(reading.mask, seen.mask, [](bool a, bool b) { return a == b; }) &&
          (!reading.reward || is_paid(*reading.reward)))
        found.push_back(reading.index);
    }
    return found;
  }

 private:
  struct Reading : live::Observation {
    std::size_t index;
  };

  void add(const Reading& reading) {
    if (symbols_.add(reading.symbol)) by_symbol_.emplace_back();
    by_symbol_[symbols_.find_exactly(reading.symbol).value_or(0)].push_back(reading);
  }

  [[nodiscard]] std::span<const Reading> readings_of(const Seen& seen) const {
    if (seen.numbers.empty()) {
      if (const auto symbol = symbols_.find(seen.symbol)) return by_symbol_[*symbol];
    } else if (std::ranges::none_of(seen.numbers, [](double each) { return std::isnan(each); })) {
      const auto entry = by_numbers_.find({seen.numbers.begin(), seen.numbers.end()});
      if (entry != by_numbers_.end()) return entry->second;
    }
    return {};
  }

  unsigned digits_;
  NameIndex symbols_;
  std::vector<std::vector<Reading>> by_symbol_;
  std::map<std::vector<double>, std::vector<Reading>> by_numbers_;
};

std::vector<double> continuous_action(const std::string& name,
                                      const std::vector<ActionRange>& ranges,
                                      const Fitting& fitting) {
  std::vector<double> numbers;
  for (const std::string_view word : split(name, " \t\n,;()[]"))
    numbers.push_back(to_number(word).value_or(std::nan("")));
  if (numbers.size() != ranges.size() ||
      std::ranges::any_of(numbers, [](double each) { return std::isnan(each); })) {
    fitting.refuse(
        fmt::format("it takes the action '{}', and an action here is {} finite number{}.", name,
                    ranges.size(), ranges.size() == 1 ? "" : "s"));
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!ranges[i].is_whole || numbers[i] == std::floor(numbers[i])) continue;
    fitting.refuse(
        fmt::format("it takes the action '{}', where {} must be whole.", name, numbers[i]));
  }
  return numbers;
}

}  // namespace

std::unique_ptr<Controller> live::live_controller(const GivenPolicy& policy, const AnySystem& first,
                                                  LiveSystems& systems) {
  const ObservationEncoder& encoder = systems.encoder();
  std::vector<std::string> names;
  if (const auto* graph = std::get_if<Policy>(&policy.rule)) {
    names = graph->observations;
  } else if (first.can(&Abilities::tables)) {
    names = names_of(first.model()->observations());
  }
  const auto recognise = [&encoder, known = PolicyNames(names, encoder.reward_digits()),
                          found = std::vector<std::size_t>()](u32 number) mutable {
    const auto& [symbol, mask, ending, reward] = encoder.observation(number);
    found = known.find({.symbol = symbol, .reward = reward.value_or(0), .mask = mask}, !!reward);
    return std::span<const std::size_t>(found).first(ending == Ending::kNone ? found.size() : 0);
  };
  return make_controller(policy, first, systems.alphabet(), systems.side(0).own_actions(),
                         recognise);
}

Agent agent_for(const Policy& policy, const AnySystem& first) {
  const Fitting fitting{"the policy", first};
  const Simulator::Description system = description_of(first);
  const bool branches =
      !std::ranges::all_of(policy.nodes, [](auto& it) { return it.next.empty(); });
  if (branches && !std::ranges::all_of(system.fields, &Field::is_whole)) {
    fitting.refuse(
        "it branches on named observations, and this system shows real numbers. Give a list of "
        "actions.");
  }
  const NameIndex listed(names_of(system.actions));
  std::vector<std::vector<double>> actions;
  const auto add_action = [&](const std::string& name) {
    if (!system.action_ranges.empty()) {
      actions.push_back(continuous_action(name, system.action_ranges, fitting));
    } else if (const auto index = listed.find(name)) {
      actions.push_back({static_cast<double>(*index)});
    } else {
      fitting.refuse_action(name, names_of(system.actions));
    }
    return actions.size() - 1;
  };
  struct Fitted {
    PolicyGraph graph;
    std::vector<std::vector<double>> actions;
    PolicyNames names;
  };
  const auto fitted =
      std::make_shared<const Fitted>(Fitted{{policy, fitting, system.observed_at_reset, add_action},
                                            std::move(actions),
                                            {policy.observations, 1}});
  return [fitted]() -> Actor {
    return [fitted, node = fitted->graph.before_reset()](const Seen& seen,
                                                         std::span<double> action) mutable {
      const auto next = fitted->graph.next(node, fitted->names.find(seen, true));
      if (!next) return false;
      node = *next;
      std::ranges::copy(fitted->actions[fitted->graph.action(node)], action.begin());
      return true;
    };
  };
}

}  // namespace tracegap

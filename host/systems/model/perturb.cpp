#include "tracegap/perturb.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <utility>

#include "host/core/options.hpp"
#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/predictor.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

using Distribution = std::vector<Weighted>;

constexpr u32 kNoEmission = ~u32{0};
constexpr std::size_t kShownChanges = 10;

/// A copy that shares the large tables, and has no `emission_on_arrival` yet.
ModelData sharing_tables(const Model& source) {
  const ModelData& model = source.data();
  const Dynamics& tables = model.dynamics;
  const auto owner = std::make_shared<const Model>(source);
  // It has no `numbering`, since its states may no longer show one observation each.
  return {.name = model.name,
          .states = model.states,
          .actions = model.actions,
          .observations = model.observations,
          .dynamics = {tables.states, tables.actions, tables.start,
                       tables.transitions.shared(owner), tables.emissions.shared(owner)},
          .rewards = model.rewards.shared(owner),
          .notes = {},
          .openings = model.openings,
          .discount = model.discount,
          .reward_models = model.reward_models,
          .action_keys = model.action_keys,
          .observation_keys = model.observation_keys,
          .lost_digits = model.lost_digits,
          .states_rewards = model.states_rewards,
          .has_terminal_rewards = model.has_terminal_rewards};
}

class Perturber {
 public:
  Perturber(const Model& model, const PerturbOptions& options)
      : old_(model.data().dynamics),
        model_(sharing_tables(model)),
        strength_(options.strength),
        random_(options.seed),
        arrivals_(model.data().emission_on_arrival),
        goes_by_arrival_(!arrivals_.empty()) {
    if (goes_by_arrival_) return;
    arrivals_.assign(old_.transitions.size(), kNoEmission);
    for_each_row([&](std::size_t row, u32 action) {
      for (const Transition& transition : old_.transitions[row])
        arrivals_[arrival(transition.next, action)] = transition.emission;
    });
  }

  void change_transitions(bool swaps) {
    // The states that each action can arrive in. Only these have an observation to show.
    std::vector<std::vector<u32>> targets(old_.actions);
    std::vector<bool> reached(arrivals_.size());
    for_each_row([&](std::size_t row, u32 action) {
      for (const Transition& transition : old_.transitions[row])
        reached[arrival(transition.next, action)] = true;
    });
    for_each_row([&](std::size_t row, u32 action) {
      if (swaps ? reached[row] : arrivals_[row] != kNoEmission)
        targets[action].push_back(static_cast<u32>(row / old_.actions));
    });
    Distribution chances;
    const auto chances_of = [&](std::size_t row) {
      chances.clear();
      for (const Transition& transition : old_.transitions[row])
        chances.push_back({transition.next, transition.probability});
      return std::span<const Weighted>(chances);
    };
    const std::size_t chosen = !swaps ? 0 : choose_row([&](std::size_t row, u32 action) {
      return can_swap(chances_of(row), targets[action].size());
    });

    Rows<Transition> transitions;
    transitions.reserve(arrivals_.size(),
                        old_.transitions.entries() + (swaps ? 1 : arrivals_.size()));
    for_each_row([&](std::size_t row, u32 action) {
      const std::span<const Transition> own = old_.transitions[row];
      if (swaps && row != chosen) return transitions.add_row(own);
      for (const auto& [next, chance] :
           changed(chances_of(row), targets[action], swaps, row, model_.states)) {
        const auto known = std::ranges::lower_bound(own, next, {}, &Transition::next);
        const bool is_new = known == own.end() || known->next != next;
        transitions.push({next, is_new ? arrivals_[arrival(next, action)] : known->emission,
                          is_new ? own.front().reward : known->reward, chance});
      }
      transitions.end_row();
    });
    model_.dynamics.transitions = std::move(transitions);
  }

  void change_observations(bool swaps) {
    std::vector<u32> targets(model_.observations.size());
    for (u32 i = 0; i < targets.size(); ++i) targets[i] = i;
    const std::size_t chosen = !swaps ? 0 : choose_row([&](std::size_t place, u32 /*action*/) {
      return arrivals_[place] != kNoEmission &&
             can_swap(old_.emissions[arrivals_[place]], targets.size());
    });
    Rows<Weighted>& emissions = model_.dynamics.emissions;
    if (!swaps) {
      std::size_t entries = 0;
      for (const u32 emission : arrivals_)
        entries += emission != kNoEmission ? old_.emissions[emission].size() + 1 : 0;
      emissions = {};
      emissions.reserve(arrivals_.size(), entries);
    }
    const auto change = [&](std::size_t place, u32 emission) {
      emissions.add_row(
          changed(old_.emissions[emission], targets, swaps, place, model_.observations));
      return static_cast<u32>(emissions.size() - 1);
    };
    std::vector<u32> replacements = arrivals_;
    for (std::size_t place = 0; place < arrivals_.size(); ++place) {
      if (arrivals_[place] != kNoEmission && (!swaps || place == chosen))
        replacements[place] = change(place, arrivals_[place]);
    }
    Rows<Transition> transitions;
    transitions.reserve(old_.transitions.size(), old_.transitions.entries());
    for_each_row([&](std::size_t row, u32 action) {
      for (Transition transition : old_.transitions[row]) {
        const std::size_t place = arrival(transition.next, action);
        if (transition.emission == arrivals_[place]) {
          transition.emission = replacements[place];
        } else if (!swaps) {
          transition.emission = change(place, transition.emission);
        }
        transitions.push(transition);
      }
      transitions.end_row();
    });
    model_.dynamics.transitions = std::move(transitions);
    arrivals_ = std::move(replacements);
  }

  Perturbed finish() && {
    if (rows_ == 0) refuse();
    model_.name += ", perturbed";
    if (goes_by_arrival_) model_.emission_on_arrival = std::move(arrivals_);
    return {Model(std::make_shared<ModelData>(std::move(model_))), rows_, std::move(changes_)};
  }

 private:
  [[noreturn]] void refuse() const {
    throw Error(fmt::format("{} has no distribution that this kind would change. Try another kind.",
                            model_.name));
  }

  [[nodiscard]] std::size_t arrival(u32 next, u32 action) const {
    return std::size_t{next} * old_.actions + action;
  }

  template <class Visit>
  void for_each_row(Visit visit) const {
    for (u32 state = 0; state < old_.states; ++state) {
      for (u32 action = 0; action < old_.actions; ++action) visit(arrival(state, action), action);
    }
  }

  template <class Items>
  auto any_of(const Items& items) {
    return items[random_() % items.size()];
  }

  template <class Allowed>
  std::size_t choose_row(Allowed allowed) {
    std::vector<u32> rows;
    for_each_row([&](std::size_t row, u32 action) {
      if (allowed(row, action)) rows.push_back(static_cast<u32>(row));
    });
    if (rows.empty()) refuse();
    return any_of(rows);
  }

  static bool can_swap(std::span<const Weighted> chances, std::size_t targets) {
    return chances.size() < targets ||
           std::ranges::count(chances, chances[0].weight, &Weighted::weight) < std::ssize(chances);
  }

  /// Valid until the next call.
  const Distribution& changed(std::span<const Weighted> before, const std::vector<u32>& targets,
                              bool swaps, std::size_t row, const Symbols& outcomes) {
    Distribution& after = after_;
    after.assign(before.begin(), before.end());
    const auto add = [&](u32 index, double weight) {
      const auto place = std::ranges::lower_bound(after, index, {}, &Weighted::index);
      if (place != after.end() && place->index == index) {
        place->weight += weight;
      } else {
        after.insert(place, {index, weight});
      }
    };
    if (swaps) {
      const Weighted one = any_of(before);
      std::vector<u32> others = targets;
      std::erase_if(others, [&](u32 other) { return weight_of(before, other) == one.weight; });
      const u32 other = any_of(others);
      const double chance = weight_of(before, other);
      std::erase_if(after, [&](const Weighted& entry) {
        return entry.index == one.index || entry.index == other;
      });
      add(one.index, std::lerp(one.weight, chance, strength_));
      add(other, std::lerp(chance, one.weight, strength_));
    } else if (outcomes.size() > 1) {
      const double delta = strength_ * static_cast<double>(random_() >> 11) * 0x1p-53;
      const u32 target = any_of(targets);
      for (Weighted& entry : after) {
        if (entry.index != target) entry.weight -= delta / static_cast<double>(outcomes.size() - 1);
      }
      add(target, delta);
    }
    std::erase_if(after, [](const Weighted& entry) { return entry.weight <= 0; });
    if (!swaps) normalise(after);
    record(before, after, row, outcomes);
    return after;
  }

  void record(std::span<const Weighted> before, const Distribution& after, std::size_t row,
              const Symbols& outcomes) {
    const auto size = [](const Perturbed::Change& change) {
      return std::abs(change.after - change.before);
    };
    rows_ += std::ranges::equal(before, after) ? 0 : 1;
    for_each_of_either(before, after, [&](u32 outcome, double was, double is) {
      if (std::abs(is - was) <= (changes_.size() < kShownChanges ? 0 : size(changes_.back())))
        return;
      changes_.push_back({model_.actions.name(row % old_.actions),
                          model_.states.name(row / old_.actions), outcomes.name(outcome), was, is});
      std::ranges::stable_sort(changes_, std::greater(), size);
      if (changes_.size() > kShownChanges) changes_.pop_back();
    });
  }

  const Dynamics& old_;
  ModelData model_;
  double strength_;
  std::mt19937_64 random_;
  /// By next state and action, an emission that is made there.
  std::vector<u32> arrivals_;
  bool goes_by_arrival_;
  Distribution after_;
  std::size_t rows_ = 0;
  std::vector<Perturbed::Change> changes_;
};

}  // namespace

Perturbed perturb(const Model& model, const PerturbOptions& options) {
  require_states(model, "a perturbation");
  require_probabilities(model);
  check_ranges(options);
  const Perturbation kind = options.kind;
  const bool swaps =
      kind == Perturbation::kSwapTransition || kind == Perturbation::kSwapObservation;
  Perturber perturber(model, options);
  if (kind == Perturbation::kSwapTransition || kind == Perturbation::kSpreadTransitions) {
    perturber.change_transitions(swaps);
  } else {
    perturber.change_observations(swaps);
  }
  return std::move(perturber).finish();
}

}  // namespace tracegap

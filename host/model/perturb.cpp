#include "tracegap/perturb.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <utility>

#include "host/base/options.hpp"
#include "host/model/accumulator.hpp"
#include "host/model/model_data.hpp"
#include "host/model/predictor.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

using Distribution = std::vector<Weighted>;

constexpr u32 kNoEmission = ~u32{0};
constexpr std::size_t kShownChanges = 10;

class Perturber {
 public:
  Perturber(const ModelData& model, const PerturbOptions& options)
      : old_(model.dynamics),
        model_(model),
        strength_(options.strength),
        random_(options.seed),
        arrivals_(model.emission_on_arrival) {
    // Its states may no longer show one observation each.
    model_.numbering.reset();
    if (!arrivals_.empty()) return;
    arrivals_.assign(old_.transitions.size(), kNoEmission);
    for (std::size_t row = 0; row < arrivals_.size(); ++row) {
      for (const Transition& transition : old_.transitions[row])
        arrivals_[arrival(row, transition.next)] = transition.emission;
    }
  }

  void change_transitions(bool swaps) {
    // The states that each action can arrive in. Only these have an observation to show.
    std::vector<std::vector<u32>> targets(old_.actions);
    std::vector<bool> reached(arrivals_.size());
    for (std::size_t row = 0; row < reached.size(); ++row) {
      for (const Transition& transition : old_.transitions[row])
        reached[arrival(row, transition.next)] = true;
    }
    for (std::size_t row = 0; row < reached.size(); ++row) {
      if (swaps ? reached[row] : arrivals_[row] != kNoEmission)
        targets[row % old_.actions].push_back(static_cast<u32>(row / old_.actions));
    }
    const auto chances_of = [&](std::size_t row) {
      Distribution chances;
      for (const Transition& transition : old_.transitions[row])
        chances.push_back({transition.next, transition.probability});
      return chances;
    };
    const std::size_t chosen = !swaps ? 0 : choose_row([&](std::size_t row) {
      return can_swap(chances_of(row), targets[row % old_.actions].size());
    });

    Rows<Transition> transitions;
    for (std::size_t row = 0; row < old_.transitions.size(); ++row) {
      const std::span<const Transition> own = old_.transitions[row];
      if (swaps && row != chosen) {
        transitions.add_row(own);
        continue;
      }
      for (const auto& [next, chance] :
           changed(chances_of(row), targets[row % old_.actions], swaps, row, model_.states)) {
        const auto known = std::ranges::lower_bound(own, next, {}, &Transition::next);
        const bool is_new = known == own.end() || known->next != next;
        transitions.push({next, is_new ? arrivals_[arrival(row, next)] : known->emission,
                          is_new ? own.front().reward : known->reward, chance});
      }
      transitions.end_row();
    }
    model_.dynamics.transitions = std::move(transitions);
  }

  void change_observations(bool swaps) {
    std::vector<u32> targets(model_.observations.size());
    for (u32 i = 0; i < targets.size(); ++i) targets[i] = i;
    const auto chances_of = [&](u32 emission) {
      return Distribution(old_.emissions[emission].begin(), old_.emissions[emission].end());
    };
    const std::size_t chosen = !swaps ? 0 : choose_row([&](std::size_t place) {
      return arrivals_[place] != kNoEmission &&
             can_swap(chances_of(arrivals_[place]), targets.size());
    });
    const auto change = [&](std::size_t place, u32 emission) {
      model_.dynamics.emissions.add_row(
          changed(chances_of(emission), targets, swaps, place, model_.observations));
      return static_cast<u32>(model_.dynamics.emissions.size() - 1);
    };
    std::vector<u32> replacements = arrivals_;
    for (std::size_t place = 0; place < arrivals_.size(); ++place) {
      if (arrivals_[place] != kNoEmission && (!swaps || place == chosen))
        replacements[place] = change(place, arrivals_[place]);
    }
    Rows<Transition> transitions;
    for (std::size_t row = 0; row < old_.transitions.size(); ++row) {
      for (Transition transition : old_.transitions[row]) {
        const std::size_t place = arrival(row, transition.next);
        if (transition.emission == arrivals_[place]) {
          transition.emission = replacements[place];
        } else if (!swaps) {
          transition.emission = change(place, transition.emission);
        }
        transitions.push(transition);
      }
      transitions.end_row();
    }
    model_.dynamics.transitions = std::move(transitions);
    if (!model_.emission_on_arrival.empty()) model_.emission_on_arrival = std::move(replacements);
  }

  Perturbed finish() && {
    if (rows_ == 0) refuse();
    model_.name += ", perturbed";
    model_.notes.clear();
    return {Model(std::make_shared<ModelData>(std::move(model_))), rows_, std::move(changes_)};
  }

 private:
  [[noreturn]] void refuse() const {
    throw Error(fmt::format("{} has no distribution that this kind would change. Try another kind.",
                            model_.name));
  }

  [[nodiscard]] std::size_t arrival(std::size_t row, u32 next) const {
    return std::size_t{next} * old_.actions + row % old_.actions;
  }

  template <class Items>
  auto any_of(const Items& items) {
    return items[random_() % items.size()];
  }

  template <class Allowed>
  std::size_t choose_row(Allowed allowed) {
    std::vector<u32> rows;
    for (u32 row = 0; row < old_.transitions.size(); ++row) {
      if (allowed(row)) rows.push_back(row);
    }
    if (rows.empty()) refuse();
    return any_of(rows);
  }

  static bool can_swap(const Distribution& chances, std::size_t targets) {
    return chances.size() < targets ||
           std::ranges::count(chances, chances[0].weight, &Weighted::weight) < std::ssize(chances);
  }

  Distribution changed(const Distribution& before, const std::vector<u32>& targets, bool swaps,
                       std::size_t row, const Symbols& outcomes) {
    Distribution after = before;
    if (swaps) {
      const Weighted one = any_of(before);
      std::vector<u32> others = targets;
      std::erase_if(others, [&](u32 other) { return weight_of(before, other) == one.weight; });
      const u32 other = any_of(others);
      const double chance = weight_of(before, other);
      std::erase_if(after, [&](const Weighted& entry) {
        return entry.index == one.index || entry.index == other;
      });
      after.push_back({one.index, std::lerp(one.weight, chance, strength_)});
      after.push_back({other, std::lerp(chance, one.weight, strength_)});
    } else if (outcomes.size() > 1) {
      const double delta = strength_ * static_cast<double>(random_() >> 11) * 0x1p-53;
      const u32 target = any_of(targets);
      for (Weighted& entry : after) {
        if (entry.index != target) entry.weight -= delta / static_cast<double>(outcomes.size() - 1);
      }
      after.push_back({target, delta});
    }
    consolidate(after);
    std::erase_if(after, [](const Weighted& entry) { return entry.weight <= 0; });
    if (!swaps) normalise(after);
    record(before, after, row, outcomes);
    return after;
  }

  void record(const Distribution& before, const Distribution& after, std::size_t row,
              const Symbols& outcomes) {
    const auto size = [](const Perturbed::Change& change) {
      return std::abs(change.after - change.before);
    };
    rows_ += before != after ? 1 : 0;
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
  Perturber perturber(model.data(), options);
  if (kind == Perturbation::kSwapTransition || kind == Perturbation::kSpreadTransitions) {
    perturber.change_transitions(swaps);
  } else {
    perturber.change_observations(swaps);
  }
  return std::move(perturber).finish();
}

}  // namespace tracegap

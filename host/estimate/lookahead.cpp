#include "host/estimate/lookahead.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/base/hashing.hpp"
#include "host/model/accumulator.hpp"
#include "host/tree/counted_tree.hpp"

namespace tracegap::estimate {
namespace {

/// Rounding leaves equivalent models with rewards far below this.
constexpr double kLeastTrueReward = 1e-22;
/// In nanoseconds, besides the beliefs' entries.
constexpr u64 kNodeWork = 400;
constexpr u64 kChoiceWork = 60;
constexpr u64 kOutcomeWork = 10;
constexpr u64 kTrialStepWork = 100;
/// After so many trials in a row that add nothing, little can be left.
constexpr u32 kMostIdleTrials = 64;
/// A compass draws in proportion to these powers of the pull.
constexpr int kCompassActionPower = 16;
constexpr int kCompassObservationPower = 2;
/// In a trace that is to be tried: whatever turns up.
constexpr u32 kAnyObservation = ~u32{0};

/// How a trial goes on where its trace ends.
enum class Tail : u32 { kGreedy, kRepeat, kRandom, kByCompass };

Filter::Costs belief_costs(const System& system, std::size_t actions) {
  if (std::holds_alternative<Dynamics>(system)) return Filter::costs_of(system);
  const double entries = as_double(mean_row_entries(system, actions));
  return {entries, entries};
}

}  // namespace

Lookahead::Lookahead(const Predictors& models, const Limits& limits)
    : models_(models),
      limits_(limits),
      actions_(static_cast<u32>(models.pair().actions.size())),
      filters_{Filter(models.pair().systems[0], models[0]),
               Filter(models.pair().systems[1], models[1])},
      costs_{belief_costs(models.pair().systems[0], actions_),
             belief_costs(models.pair().systems[1], actions_)} {
  const auto start = [&](std::size_t side) {
    return Belief(models[side].start().begin(), models[side].start().end());
  };
  expand({0, 0, 0, {1, 1}, {start(0), start(1)}});
}

u32 Lookahead::choices_at(u32 node) const {
  return node == 0 && models_.pair().reset_step ? 1 : actions_;
}

bool Lookahead::may_follow(u32 node, const Outcome& outcome) const {
  const Node& from = nodes_[node];
  return from.depth + 1 < limits_.steps &&
         std::min(from.reach[0] * outcome.chances[0], from.reach[1] * outcome.chances[1]) >=
             limits_.least_reach;
}

double Lookahead::future(Aim aim, const Outcome& outcome) const {
  if (outcome.child == 0) return 0;
  return worth(aim, outcome.child) *
         (aim == kEvidence ? 1 : limits_.gamma * outcome.chances[0] * outcome.chances[1]);
}

const Lookahead::Outcome* Lookahead::find(u32 node, const IndexedStep& step) const {
  const std::span<const Outcome> all = outcomes(choice(node, step.action));
  const auto found = std::ranges::lower_bound(all, step.observation, {}, &Outcome::observation);
  return found != all.end() && found->observation == step.observation && may_follow(node, *found)
             ? &*found
             : nullptr;
}

void Lookahead::expand(Node node) {
  const auto index = static_cast<u32>(nodes_.size());
  const std::size_t known_outcomes = outcomes_.size();
  const auto [first_reach, second_reach] = node.reach;
  choices_.resize(choices_.size() + actions_);
  for (u32 action = 0; action < choices_at(index); ++action) {
    for (std::size_t side = 0; side < 2; ++side)
      filters_[side].predict(node.beliefs[side], action, chances_[side]);
    Choice& added = choices_[std::size_t{index} * actions_ + action];
    added.first_outcome = static_cast<u32>(outcomes_.size());
    for_each_of_either(chances_[0], chances_[1], [&](u32 observation, double p1, double p2) {
      outcomes_.push_back({observation, 0, {p1, p2}});
      const double squared_gap = (p1 - p2) * (p1 - p2);
      if (squared_gap < kLeastTrueReward) return;
      added.reward += squared_gap;
      added.evidence +=
          first_reach * second_reach * squared_gap / (first_reach * p1 + second_reach * p2);
    });
    added.outcomes = static_cast<u32>(outcomes_.size()) - added.first_outcome;
    added.worth = {added.reward, added.evidence};
  }
  const std::size_t new_outcomes = outcomes_.size() - known_outcomes;
  work_ += kNodeWork + actions_ * kChoiceWork + new_outcomes * kOutcomeWork;
  // Twice, for what the vectors hold in reserve.
  bytes_ += 2 * (sizeof(Node) + actions_ * sizeof(Choice) + new_outcomes * sizeof(Outcome));
  for (std::size_t side = 0; side < 2; ++side) {
    const std::size_t entries = node.beliefs[side].size();
    work_ += static_cast<u64>(as_double(entries) *
                              (actions_ * costs_[side].predict + costs_[side].advance));
    bytes_ += 2 * entries * sizeof(Weighted);
  }
  nodes_.push_back(std::move(node));
  rank_choices(index);
}

u32 Lookahead::follow(u32 node, u32 action, const Outcome& outcome) {
  if (outcome.child != 0) return outcome.child;
  Node child{node, action, nodes_[node].depth + 1, {}, {}};
  for (std::size_t side = 0; side < 2; ++side) {
    child.reach[side] = nodes_[node].reach[side] * outcome.chances[side];
    filters_[side].advance(nodes_[node].beliefs[side], {action, outcome.observation},
                           child.beliefs[side]);
  }
  const auto index = static_cast<u32>(nodes_.size());
  outcomes_[static_cast<std::size_t>(&outcome - outcomes_.data())].child = index;
  expand(std::move(child));
  return index;
}

void Lookahead::rank_choices(u32 node) {
  for (const Aim aim : {kDivergence, kEvidence}) {
    u32& best = nodes_[node].best[aim];
    for (u32 action = 0; action < actions_; ++action) {
      if (choice(node, action).worth[aim] > choice(node, best).worth[aim]) best = action;
    }
  }
}

void Lookahead::back_up(u32 node) {
  for (; node != 0; node = nodes_[node].parent) {
    const u32 parent = nodes_[node].parent;
    Choice& taken = choices_[std::size_t{parent} * actions_ + nodes_[node].action];
    taken.worth = {taken.reward, taken.evidence};
    for (const Outcome& outcome : outcomes(taken)) {
      for (const Aim aim : {kDivergence, kEvidence}) taken.worth[aim] += future(aim, outcome);
    }
    rank_choices(parent);
  }
}

void Lookahead::add(std::span<const IndexedStep> trace) {
  u32 node = 0;
  for (const IndexedStep& step : trace.first(trace.size() - 1)) {
    const Outcome* outcome = find(node, step);
    if (outcome == nullptr || is_full()) break;
    node = follow(node, step.action, *outcome);
  }
  back_up(node);
  idle_trials_ = 0;
}

u32 Lookahead::below(std::size_t count) {
  return static_cast<u32>(hashed(limits_.seed, draws_++) % count);
}

template <class Weight>
u32 Lookahead::draw(u32 count, Weight weight) {
  double left = 0;
  for (u32 i = 0; i < count; ++i) left += weight(i);
  left *= as_double(hashed(limits_.seed, draws_++) >> 11) * 0x1p-53;
  for (u32 i = 0; i < count; ++i) {
    left -= weight(i);
    if (left < 0) return i;
  }
  return count;
}

// Runners-up are drawn too, since a choice that has had more trials looks better than it is.
std::vector<IndexedStep> Lookahead::draw_worthy_trace(Aim aim) {
  std::vector<IndexedStep> trace;
  for (u32 node = 0; worth(aim, node) > 0;) {
    const u32 action = draw(actions_, [&](u32 each) {
      const double part = choice(node, each).worth[aim] / worth(aim, node);
      return part * part * part * part;
    });
    if (action == actions_) break;
    const Choice& taken = choice(node, action);
    const std::span<const Outcome> all = outcomes(taken);
    const double own = aim == kEvidence ? taken.evidence : taken.reward;
    const u32 drawn = draw(taken.outcomes + 1, [&](u32 each) {
      return each < taken.outcomes ? future(aim, all[each]) : own;
    });
    trace.push_back({action, drawn < taken.outcomes ? all[drawn].observation : kAnyObservation});
    if (drawn >= taken.outcomes) break;
    node = all[drawn].child;
  }
  return trace;
}

/// Changes an observation or an action, or puts in or leaves out a step.
void Lookahead::vary(std::vector<IndexedStep>& trace) {
  if (trace.empty()) return;
  const auto cut = trace.begin() + below(trace.size());
  if (below(2) == 0) {
    for (IndexedStep& step : std::span(cut, trace.end())) step.observation = kAnyObservation;
  }
  const IndexedStep other{below(2) == 0 ? cut->action : below(actions_), kAnyObservation};
  switch (below(4)) {
    case 0:
      trace.insert(cut, other);
      break;
    case 1:
      trace.erase(cut);
      break;
    default:
      *cut = other;
  }
}

/// Its observation is any, and its action random, where nothing pulls.
IndexedStep Lookahead::step_by_compass(u32 node) {
  if (!compass_) return {below(actions_), kAnyObservation};
  Compass& compass = *compass_;
  const Belief& belief = nodes_[node].beliefs[0];
  const u32 steps_after = limits_.steps - nodes_[node].depth - 1;
  work_ += (actions_ + 4) * belief.size() * compass.work_per_entry();
  std::vector<double> by_action(choices_at(node));
  for (u32 action = 0; action < by_action.size(); ++action)
    by_action[action] = compass.pull(belief, action, steps_after);
  const double most = std::ranges::max(by_action);
  if (most <= 0) return {below(actions_), kAnyObservation};
  const u32 action =
      draw(choices_at(node),
           [&](u32 each) { return std::pow(by_action[each] / most, kCompassActionPower); }) %
      actions_;
  std::vector<Weighted> pulls;
  compass.pulls(belief, action, steps_after, pulls);
  const u32 drawn = draw(static_cast<u32>(pulls.size()), [&](u32 each) {
    return std::pow(pulls[each].weight / most, kCompassObservationPower);
  });
  return {action, drawn < pulls.size() ? pulls[drawn].index : kAnyObservation};
}

void Lookahead::run_trial(Aim aim, u64 until) {
  // A few trials start afresh, so that one early find does not get them all.
  constexpr u32 kTrialsPerFreshStart = 8;
  std::vector<IndexedStep> trace;
  auto tail = static_cast<Tail>(below(static_cast<std::size_t>(Tail::kByCompass)));
  if (compass_ && below(2) == 0) {
    tail = Tail::kByCompass;
    trace = draw_worthy_trace(aim);
    trace.resize(std::size_t{below(trace.size() + 1)} * below(2));
  } else if (repeated_actions_ < actions_ && below(2) == 0) {
    tail = Tail::kRepeat;
    trace.assign(models_.pair().reset_step ? 2 : 1, {repeated_actions_++, kAnyObservation});
  } else if (below(kTrialsPerFreshStart) != 0) {
    trace = draw_worthy_trace(aim);
    vary(trace);
  }
  u32 node = 0;
  for (std::size_t depth = 0; work_ < until && !is_full(); ++depth) {
    work_ += kTrialStepWork + actions_;
    IndexedStep step{below(actions_), kAnyObservation};
    if (depth < trace.size()) {
      step = trace[depth];
    } else if (tail == Tail::kByCompass) {
      step = step_by_compass(node);
    } else if (tail == Tail::kGreedy && worth(aim, node) > 0) {
      step.action = nodes_[node].best[aim];
    } else if (tail == Tail::kRepeat && node != 0) {
      step.action = nodes_[node].action;
    }
    step.action %= choices_at(node);
    const Outcome* outcome = find(node, step);
    if (outcome == nullptr) {
      const std::span<const Outcome> all = outcomes(choice(node, step.action));
      const u32 drawn = draw(static_cast<u32>(all.size()), [&](u32 each) {
        const auto [p1, p2] = all[each].chances;
        return !may_follow(node, all[each]) ? 0 : aim == kEvidence ? std::min(p1, p2) : p1 * p2;
      });
      if (drawn == all.size()) break;
      outcome = &all[drawn];
    }
    node = follow(node, step.action, *outcome);
  }
  back_up(node);
}

bool Lookahead::search(u64 until) {
  while (work_ < until) {
    if (is_full() || idle_trials_ >= kMostIdleTrials + 2 * actions_) return false;
    const std::size_t known = nodes_.size();
    run_trial(below(2) == 0 ? kDivergence : kEvidence, until);
    idle_trials_ = nodes_.size() == known ? idle_trials_ + 1 : 0;
  }
  return true;
}

}  // namespace tracegap::estimate

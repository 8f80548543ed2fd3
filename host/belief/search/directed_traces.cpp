#include "host/belief/search/directed_traces.hpp"

#include <cmath>
#include <unordered_set>

#include "host/core/hashing.hpp"
#include "host/core/heuristic.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap::belief {
namespace {

Heuristic directed_traces{"learner", "directed-traces"};

constexpr u64 kTransitionWork = 2;
constexpr u64 kTraceStepWork = 500;
/// So that of two ways to a change, the shorter pulls more.
constexpr float kPullDecay = 0.9F;
/// A trace is drawn in proportion to these powers of the pull.
constexpr int kActionPower = 16;
constexpr int kObservationPower = 2;
/// Where more than one row in this many differs, rewards show the way by themselves.
constexpr std::size_t kRowsPerChange = 2;
/// After so many traces in a row that were drawn before, few others can be left.
constexpr u32 kMostRepeats = 8;

/// By state and action, the total variation between the two rows. Empty if too many differ.
std::vector<float> changes_between(const Dynamics& first, const Dynamics& second) {
  constexpr double kLeastChange = 1e-12;
  // For each emission of the first, the second's that it last met, and how far apart they are.
  std::vector<Weighted> met(first.emissions.size(), {~u32{0}, 0});
  const auto distance = [&](u32 own, u32 other) {
    if (met[own].index != other) {
      met[own] = {other, 0};
      for_each_of_either(first.emissions[own], second.emissions[other],
                         [&](u32, double p, double q) { met[own].weight += std::abs(p - q) / 2; });
    }
    return met[own].weight;
  };
  std::vector<float> changes(first.transitions.size());
  std::size_t changed = 0;
  for (std::size_t row = 0; row < changes.size(); ++row) {
    const std::span<const Transition> others = second.transitions[row];
    auto other = others.begin();
    double change = 0;
    for (const Transition& own : first.transitions[row]) {
      while (other != others.end() && other->next < own.next) ++other;
      change += own.probability;
      if (other == others.end() || other->next != own.next) continue;
      const double shared = std::min(own.probability, other->probability);
      change = change - shared + shared * distance(own.emission, other->emission);
      ++other;
    }
    if (change < kLeastChange) continue;
    changes[row] = static_cast<float>(change);
    if (++changed * kRowsPerChange > changes.size()) return {};
  }
  return changed == 0 ? std::vector<float>() : changes;
}

}  // namespace

DirectedTraces::DirectedTraces(const Predictors& systems, u32 steps, std::vector<float> changes)
    : filter_(systems.filter(0)),
      steps_(steps),
      reset_step_(systems.pair().reset_step),
      work_per_entry_(kTransitionWork * (1 + systems.row_entries(0))),
      changes_(std::move(changes)),
      by_steps_left_(1, std::vector<float>(filter_->dimension())) {}

std::optional<DirectedTraces> DirectedTraces::between(const Predictors& systems, u32 steps,
                                                      u64 most_work, u64 max_bytes) {
  if (!directed_traces || systems.filter(0) == nullptr || systems.filter(1) == nullptr)
    return std::nullopt;
  const Dynamics& first = systems.filter(0)->dynamics();
  const Dynamics& second = systems.filter(1)->dynamics();
  const u64 vectors = max_bytes / (first.states * sizeof(float));
  if (first.states != second.states || vectors <= first.actions + 1) return std::nullopt;
  const u64 levels = std::min<u64>({steps, vectors - first.actions,
                                    most_work / (kTransitionWork * first.transitions.entries())});
  std::vector<float> changes = levels > 0 ? changes_between(first, second) : std::vector<float>();
  if (changes.empty()) return std::nullopt;
  DirectedTraces directed(systems, steps, std::move(changes));
  while (directed.by_steps_left_.size() < levels) {
    std::vector<float> pulls(first.states);
    for (u32 state = 0; state < first.states; ++state) {
      for (u32 action = 0; action < first.actions; ++action) {
        pulls[state] =
            std::max(pulls[state], directed.pull(state, action, directed.by_steps_left_.back()));
      }
    }
    directed.by_steps_left_.push_back(std::move(pulls));
  }
  return directed;
}

float DirectedTraces::pull(u32 state, u32 action, const std::vector<float>& later) const {
  const Dynamics& dynamics = filter_->dynamics();
  float sum = 0;
  for (const Transition& transition : dynamics.from(state, action))
    sum += static_cast<float>(transition.probability) * later[transition.next];
  return changes_[std::size_t{state} * dynamics.actions + action] + kPullDecay * sum;
}

u32 DirectedTraces::draw(std::span<const Weighted> weights, int power) {
  const double most = std::ranges::max(weights, {}, &Weighted::weight).weight;
  // By multiplying, which rounds alike on every machine.
  const auto chance = [&](const Weighted& entry) {
    double product = 1;
    for (int i = 0; most > 0 && i < power; ++i) product *= entry.weight / most;
    return product;
  };
  double left = 0;
  for (const Weighted& entry : weights) left += chance(entry);
  left *= static_cast<double>(hashed(0, draws_++) >> 11) * 0x1p-53;
  for (const Weighted& entry : weights) {
    left -= chance(entry);
    if (left < 0) return entry.index;
  }
  return weights.back().index;
}

u32 DirectedTraces::draw_action(BeliefView belief, u32 choices, const std::vector<float>& later) {
  std::vector<Weighted> pulls;
  for (u32 action = 0; action < choices; ++action) {
    Weighted& sum = pulls.emplace_back(Weighted{action, 0});
    for (const auto& [state, weight] : belief) sum.weight += weight * pull(state, action, later);
  }
  return draw(pulls, kActionPower);
}

/// By the pull that is left after each, times its chance; or where none is, by its chance.
u32 DirectedTraces::draw_observation(BeliefView belief, u32 action,
                                     const std::vector<float>& later) {
  thread_local Accumulator scratch;
  Accumulator& sums = scratch;
  const Dynamics& dynamics = filter_->dynamics();
  for (const auto& [state, weight] : belief) {
    for (const Transition& transition : dynamics.from(state, action))
      sums.add(transition.emission, weight * transition.probability * later[transition.next]);
  }
  std::vector<Weighted> pulls;
  sums.drain(pulls);
  for (const auto& [emission, weight] : pulls) {
    for (const Weighted& seen : dynamics.emissions[emission])
      sums.add(seen.index, weight * seen.weight);
  }
  sums.drain_sorted(pulls);
  if (pulls.empty()) filter_->predict(belief, action, pulls);
  return draw(pulls, kObservationPower);
}

Trace DirectedTraces::draw_trace() {
  Trace trace;
  Belief belief(filter_->start().begin(), filter_->start().end());
  Belief next;
  while (trace.size() < steps_ && !belief.empty()) {
    const u32 choices = trace.empty() && reset_step_ ? 1 : filter_->dynamics().actions;
    const std::vector<float>& later = level(steps_ - static_cast<u32>(trace.size()) - 1);
    const u32 action = draw_action(belief, choices, later);
    trace.push_back({action, draw_observation(belief, action, later)});
    work_ += kTraceStepWork + (choices + 2) * belief.size() * work_per_entry_;
    filter_->advance_unsorted(belief, action, trace.back().observation, next);
    belief.swap(next);
  }
  return trace;
}

std::vector<Trace> DirectedTraces::draw_traces(u64 work) {
  std::vector<Trace> traces;
  std::unordered_set<u64> drawn;
  const u64 end = work_ + work;
  for (u32 repeats = 0; work_ < end && repeats < kMostRepeats;) {
    Trace trace = draw_trace();
    u64 key = 0;
    for (const auto& [action, observation] : trace)
      key = hashed(key, u64{action} << 32 | observation);
    repeats = drawn.insert(key).second ? 0 : repeats + 1;
    if (repeats == 0) traces.push_back(std::move(trace));
  }
  return traces;
}

}  // namespace tracegap::belief

#include "host/exact/lookahead.hpp"

#include <algorithm>

#include "host/model/accumulator.hpp"

namespace tracegap {
namespace {

/// A wider row costs more to clear and read than sparse predictions do.
constexpr std::size_t kWidestChances = 4096;
/// Beyond this, a table takes long to fill and misses the cache.
constexpr u64 kMostLookaheadBytes = 32 << 20;
/// A dense row is about this many times quicker for each entry.
constexpr std::size_t kDenseAdvantage = 3;

}  // namespace

Lookahead::Lookahead(const Predictors& systems, std::size_t side, u64 max_bytes)
    : predictor_(systems[side]),
      dynamics_(std::get_if<Dynamics>(&systems.pair().systems[side])),
      observations_(systems.pair().observations.size()),
      width_(systems.pair().actions.size() * observations_) {
  if (dynamics_ != nullptr) fill_tables(std::min(max_bytes / 2, kMostLookaheadBytes));
}

void Lookahead::fill_tables(u64 max_bytes) {
  const Rows<Weighted>& emissions = dynamics_->emissions;
  if (emissions.size() * observations_ * sizeof(double) <= max_bytes) {
    emitted_.resize(emissions.size() * observations_);
    for (std::size_t emission = 0; emission < emissions.size(); ++emission) {
      for (const auto& [observation, chance] : emissions[emission])
        emitted_[observation * emissions.size() + emission] = chance;
    }
  }
  if (width_ > kWidestChances || dynamics_->states * width_ * sizeof(Weighted) > max_bytes) return;
  std::vector<Weighted> chances;
  for (u32 state = 0; state < dynamics_->states; ++state) {
    for (u32 action = 0; action < dynamics_->actions; ++action) {
      predictor_.predict(std::array{Weighted{state, 1}}, action, chances);
      for (const auto& [observation, chance] : chances)
        sparse_.push({static_cast<u32>(action * observations_ + observation), chance});
    }
    sparse_.end_row();
  }
  if (sparse_.entries() * kDenseAdvantage < dynamics_->states * width_) return;
  dense_.resize(dynamics_->states * width_);
  for (std::size_t state = 0; state < sparse_.size(); ++state) {
    for (const auto& [column, chance] : sparse_[state]) dense_[state * width_ + column] = chance;
  }
  sparse_ = {};
}

u64 Lookahead::bytes() const {
  return (dense_.size() + emitted_.size()) * sizeof(double) + sparse_.entries() * sizeof(Weighted);
}

void Lookahead::predict_all(BeliefView belief, std::vector<double>& chances) const {
  chances.assign(width_, 0);
  const std::size_t width = width_;
  double* __restrict sums = chances.data();
  for (const auto [state, weight] : belief) {
    if (dense_.empty()) {
      for (const auto& [column, chance] : sparse_[state]) sums[column] += weight * chance;
      continue;
    }
    const double* __restrict row = &dense_[state * width];
    for (std::size_t column = 0; column < width; ++column) sums[column] += weight * row[column];
  }
}

void Lookahead::act(BeliefView belief, u32 action, Pending& pending) const {
  pending.before = belief;
  pending.action = action;
  if (emitted_.empty()) return predictor_.predict(belief, action, pending.chances);
  thread_local struct {
    std::vector<u32> places;
    Accumulator sums;
  } scratch;
  std::vector<u32>& places = scratch.places;
  if (places.size() < dynamics_->states) places.resize(dynamics_->states);
  std::vector<Pending::Arrival>& found = pending.arrivals;
  found.clear();
  // Nothing here needs a belief to be sorted, or to hold each state once.
  for (const auto [state, weight] : belief) {
    for (const Transition& step : dynamics_->from(state, action)) {
      u32& place = places[step.next];
      if (place >= found.size() || found[place].next != step.next ||
          found[place].emission != step.emission) {
        place = static_cast<u32>(found.size());
        found.push_back({step.next, step.emission, 0});
      }
      found[place].weight += weight * step.probability;
    }
  }
  Accumulator& sums = scratch.sums;
  for (const auto& [next, emission, weight] : found) {
    for (const auto& [observation, chance] : dynamics_->emissions[emission])
      sums.add(observation, weight * chance);
  }
  sums.drain_sorted(pending.chances);
}

void Lookahead::observe(const Pending& pending, u32 observation, Belief& next) const {
  if (emitted_.empty())
    return predictor_.advance(pending.before, pending.action, observation, next);
  const double* emitted = &emitted_[observation * dynamics_->emissions.size()];
  const double chance = weight_of(pending.chances, observation);
  next.clear();
  for (const auto& [state, emission, weight] : pending.arrivals) {
    if (const double joint = weight * emitted[emission]; joint > 0)
      next.push_back({state, joint / chance});
  }
}

}  // namespace tracegap

#include "host/sources/filter.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tracegap {
namespace {

/// The observations whose sums are kept in registers together.
constexpr u32 kBlock = 8;
/// Past these, rows with their zeros written out cost more than sparse ones, or leave the cache.
constexpr u32 kMostDenseWidth = 32;
constexpr u64 kMostDenseEntries = u64{1} << 19;
/// An entry of a sparse row costs about as much as this many of a dense one.
constexpr double kSparseEntryCost = 5;

/// 0 if the system is too large for dense rows.
u32 dense_width(const Dynamics& dynamics) {
  const u64 rows = std::max(dynamics.transitions.size(), dynamics.emissions.size());
  u32 width = 0;
  for (std::size_t row = 0; row < dynamics.emissions.size(); ++row) {
    for (const Weighted& seen : dynamics.emissions[row]) {
      width = std::max(width, seen.index / kBlock * kBlock + kBlock);
    }
  }
  return width <= kMostDenseWidth && rows * width <= kMostDenseEntries ? width : 0;
}

template <class Entry>
double mean_size(const Rows<Entry>& rows) {
  return static_cast<double>(rows.entries()) / static_cast<double>(rows.size());
}

}  // namespace

Filter::Costs Filter::costs_of(const System& system) {
  const auto* dynamics = std::get_if<Dynamics>(&system);
  if (dynamics == nullptr) return {};
  const double transitions = mean_size(dynamics->transitions);
  if (const u32 width = dense_width(*dynamics); width != 0) {
    return {1 + width / 16.0, 2 + 1.5 * transitions};
  }
  return {2 + 3 * transitions + 2 * mean_size(dynamics->emissions), 15 + 5 * transitions};
}

Filter::Filter(const System& system, const Predictor& predictor)
    : predictor_(predictor), costs_(costs_of(system)) {
  const auto* dynamics = std::get_if<Dynamics>(&system);
  width_ = dynamics != nullptr ? dense_width(*dynamics) : 0;
  if (width_ == 0) return;
  dynamics_ = dynamics;
  const std::size_t emissions = dynamics->emissions.size();
  emitted_.resize(emissions * width_);
  for (std::size_t emission = 0; emission < emissions; ++emission) {
    for (const auto& [observation, weight] : dynamics->emissions[emission]) {
      emitted_[observation * emissions + emission] = weight;
    }
  }
  for (u32 action = 0; action < dynamics->actions; ++action) {
    for (u32 state = 0; state < dynamics->states; ++state) {
      std::array<double, kMostDenseWidth> row{};
      for (const Transition& transition : dynamics->from(state, action)) {
        for (const auto& [observation, weight] : dynamics->emissions[transition.emission]) {
          row[observation] += transition.probability * weight;
        }
      }
      for (u32 i = 0; i < width_; ++i) {
        if (row[i] > 0) sparse_shown_.push({i, row[i]});
      }
      sparse_shown_.end_row();
    }
  }
  if (mean_size(sparse_shown_) * kSparseEntryCost < width_) return;
  shown_.resize(sparse_shown_.size() * width_);
  for (std::size_t row = 0; row < sparse_shown_.size(); ++row) {
    for (const auto& [observation, weight] : sparse_shown_[row]) {
      shown_[row * width_ + observation] = weight;
    }
  }
  sparse_shown_ = {};
}

void Filter::add_shown(BeliefView belief, u32 action, double* sums) const {
  const std::size_t first_row = std::size_t{action} * dynamics_->states;
  if (shown_.empty()) {
    for (const auto& [state, weight] : belief) {
      for (const Weighted& seen : sparse_shown_[first_row + state]) {
        sums[seen.index] += weight * seen.weight;
      }
    }
    return;
  }
  for (u32 block = 0; block < width_; block += kBlock) {
    std::array<double, kBlock> block_sums{};
    for (const auto& [state, weight] : belief) {
      const double* row = &shown_[(first_row + state) * width_ + block];
#pragma GCC unroll 8
      for (u32 i = 0; i < kBlock; ++i) block_sums[i] += weight * row[i];
    }
    std::ranges::copy(block_sums, sums + block);
  }
}

void Filter::predict(BeliefView belief, u32 action, std::vector<Weighted>& chances) const {
  if (dynamics_ == nullptr) return predictor_.predict(belief, action, chances);
  std::array<double, kMostDenseWidth> sums{};
  add_shown(belief, action, sums.data());
  std::array<Weighted, kMostDenseWidth> possible;
  std::size_t size = 0;
  for (u32 i = 0; i < width_; ++i) {
    possible[size] = {i, sums[i]};
    size += sums[i] > 0 ? 1 : 0;
  }
  chances.assign(possible.begin(), possible.begin() + size);
}

void Filter::advance(BeliefView belief, const IndexedStep& step, Belief& next) const {
  if (dynamics_ == nullptr) return predictor_.advance(belief, step.action, step.observation, next);
  thread_local struct {
    std::vector<double> sums;
    std::vector<u32> reached;
  } scratch;
  if (scratch.sums.size() < dynamics_->states) {
    scratch.sums.resize(dynamics_->states);
    scratch.reached.resize(dynamics_->states + 1);
  }
  double* sums = scratch.sums.data();
  u32* reached = scratch.reached.data();
  const double* emitted = &emitted_[step.observation * dynamics_->emissions.size()];
  std::size_t size = 0;
  for (const auto& [state, weight] : belief) {
    for (const Transition& transition : dynamics_->from(state, step.action)) {
      const double share = weight * transition.probability * emitted[transition.emission];
      double& sum = sums[transition.next];
      reached[size] = transition.next;
      size += static_cast<std::size_t>(sum == 0) & static_cast<std::size_t>(share > 0);
      sum += share;
    }
  }
  double total = 0;
  for (const u32 state : std::span(reached, size)) total += sums[state];
  next.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    next[i] = {reached[i], std::exchange(sums[reached[i]], 0) / total};
  }
}

}  // namespace tracegap

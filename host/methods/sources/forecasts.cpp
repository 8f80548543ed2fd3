#include "host/methods/sources/forecasts.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "host/systems/model/accumulator.hpp"
#include "kernels/cpu/dealer.hpp"

namespace tracegap {
namespace {

/// An outcome's key is the top of its weight as a float, over its position. So keys are distinct,
/// and sort nearly as the weights do, which is all that dealing needs.
constexpr u32 kPositionMask = 0xffff;

void sort_descending(std::vector<u32>& keys) {
  // Up to here, counting each key's betters without a branch is quicker than sorting.
  constexpr std::size_t kMostRanked = 32;
  if (keys.size() > kMostRanked) {
    std::ranges::sort(keys, std::greater());
    return;
  }
  std::array<std::int32_t, kMostRanked> padded{};
  std::array<std::int32_t, kMostRanked> ranks{};
  std::ranges::copy(keys, padded.begin());
  for (const u32 key : keys) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kMostRanked; ++i) {
      ranks[i] += static_cast<std::int32_t>(key) > padded[i] ? 1 : 0;
    }
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    keys[static_cast<std::size_t>(ranks[i])] = static_cast<u32>(padded[i]);
  }
}

}  // namespace

Forecasts::Forecasts(const Predictors& filters, std::size_t workers, u64 max_bytes)
    : filters_(filters), max_bytes_(max_bytes), scratch_(workers) {}

void Forecasts::follow(const TreeShape& tree) {
  tree_ = &tree;
  kept_.resize(tree.node_count());
  forecasts_.resize(tree.edge_count());
  for (Scratch& scratch : scratch_) {
    scratch.path.resize(tree.levels().size());
    wanted_bytes_ += std::exchange(scratch.unreported_bytes, 0);
  }
}

bool Forecasts::may_keep(std::size_t bytes, Scratch& scratch) {
  // Reporting every request would make the threads queue on one cache line.
  constexpr u64 kMostUnreported = u64{1} << 15;
  if (is_full()) return false;
  scratch.unreported_bytes += bytes;
  if (scratch.unreported_bytes > kMostUnreported) {
    wanted_bytes_ += std::exchange(scratch.unreported_bytes, 0);
  }
  return !is_full();
}

void Forecasts::release(std::size_t worker) {
  scratch_[worker].passing.clear();
}

std::optional<BeliefPair> Forecasts::known_beliefs(NodeId node, const Scratch& scratch) const {
  if (node == kRoot) return BeliefPair{filters_[0].start(), filters_[1].start()};
  if (const Kept& kept = kept_[node]; kept.beliefs != nullptr) {
    return BeliefPair{BeliefView(kept.beliefs, kept.sizes[0]),
                      BeliefView(kept.beliefs + kept.sizes[0], kept.sizes[1])};
  }
  const Passed& passed = scratch.path[tree_->node(node).depth];
  if (passed.node != node) return std::nullopt;
  return BeliefPair{passed.beliefs[0], passed.beliefs[1]};
}

BeliefPair Forecasts::beliefs(NodeId node, std::size_t worker) {
  Scratch& scratch = scratch_[worker];
  scratch.missing.clear();
  std::optional<BeliefPair> known;
  for (NodeId at = node; !(known = known_beliefs(at, scratch)); at = tree_->parent_of(at)) {
    scratch.missing.push_back(at);
  }
  BeliefPair pair = *known;
  if (scratch.missing.empty()) return pair;
  for (auto at = scratch.missing.rbegin(); at != scratch.missing.rend(); ++at) {
    Passed& passed = scratch.path[tree_->node(*at).depth];
    passed.node = *at;
    const auto [action, observation] = tree_->last_step(*at);
    for (u32 system = 0; system < 2; ++system) {
      filters_[system].advance_unsorted(pair[system], action, observation, passed.beliefs[system]);
      pair[system] = passed.beliefs[system];
    }
  }
  const std::size_t size = pair[0].size() + pair[1].size();
  if (may_keep(size * sizeof(Weighted), scratch)) {
    auto* copy = scratch.lasting.take<Weighted>(size);
    std::ranges::copy(pair[1], std::ranges::copy(pair[0], copy).out);
    kept_[node].beliefs = copy;
    kept_[node].sizes = {static_cast<u32>(pair[0].size()), static_cast<u32>(pair[1].size())};
  }
  return pair;
}

EdgeForecast Forecasts::work_out(EdgeId edge, std::size_t worker) {
  Scratch& scratch = scratch_[worker];
  const BeliefPair pair = beliefs(tree_->node_of(edge), worker);
  for (u32 system = 0; system < 2; ++system) {
    filters_[system].predict(pair[system], tree_->action_of(edge), scratch.chances[system]);
  }
  scratch.merged.clear();
  scratch.keys.clear();
  for_each_of_either(
      scratch.chances[0], scratch.chances[1], [&](u32 observation, double first, double second) {
        const auto weight = std::bit_cast<u32>(static_cast<float>(first + second));
        scratch.keys.push_back((weight & ~kPositionMask) | static_cast<u32>(scratch.merged.size()));
        scratch.merged.push_back({observation, {first, second}});
      });
  sort_descending(scratch.keys);

  const std::size_t outcomes = scratch.keys.size();
  const std::size_t front = (outcomes + 1) / 2;
  const std::size_t size = front + 2 * (outcomes + 1) + kernels::kSpareTails;
  const bool keep = may_keep(size * sizeof(double), scratch);
  double* tails = (keep ? scratch.lasting : scratch.passing).take<double>(size) + front;
  u32* observations = reinterpret_cast<u32*>(tails) - outcomes;
  double* second_tails = tails + outcomes + 1;
  tails[outcomes] = 0;
  std::fill_n(second_tails + outcomes, 1 + kernels::kSpareTails, 0);
  std::array<double, 2> sums{};
  for (std::size_t i = outcomes; i-- > 0;) {
    const Chance& chance = scratch.merged[scratch.keys[i] & kPositionMask];
    observations[i] = chance.observation;
    tails[i] = sums[0] += chance.of[0];
    second_tails[i] = sums[1] += chance.of[1];
  }
  const EdgeForecast forecast{tails, static_cast<u32>(outcomes)};
  if (keep) forecasts_[edge] = forecast;
  return forecast;
}

std::span<const kernels::Column> Forecasts::states(NodeId node, u32 system, std::size_t worker) {
  Scratch& scratch = scratch_[worker];
  const BeliefView belief = beliefs(node, worker)[system];
  const kernels::Column*& kept = kept_[node].states[system];
  if (kept != nullptr) return {kept, belief.size()};
  const bool keep = may_keep(belief.size() * sizeof(kernels::Column), scratch);
  const std::span columns(
      (keep ? scratch.lasting : scratch.passing).take<kernels::Column>(belief.size()),
      belief.size());
  scratch.outcomes.clear();
  for (const auto& [state, weight] : belief) scratch.outcomes.push_back({{0, state}, weight});
  scratch.builder.build(scratch.outcomes, columns);
  if (keep) kept = columns.data();
  return columns;
}

}  // namespace tracegap

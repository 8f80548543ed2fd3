#include "host/model/dynamics.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tracegap {

void consolidate(std::vector<Weighted>& entries) {
  std::ranges::stable_sort(entries, {}, &Weighted::index);
  std::size_t kept = 0;
  for (const Weighted& entry : entries) {
    if (kept > 0 && entries[kept - 1].index == entry.index) {
      entries[kept - 1].weight += entry.weight;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
}

u32 RowPool::intern(std::span<const Weighted> row) {
  constexpr u64 kOddMixer = 0x9e3779b97f4a7c15;
  u64 hash = 0;
  for (const auto& [index, weight] : row) {
    hash = (std::rotl(hash, 23) + index) * kOddMixer + std::bit_cast<u64>(weight);
  }
  for (auto [match, end] = by_hash_.equal_range(hash); match != end; ++match) {
    if (std::ranges::equal(rows_[match->second], row)) return match->second;
  }
  const auto id = static_cast<u32>(rows_.size());
  rows_.add_row(row);
  by_hash_.emplace(hash, id);
  return id;
}

double last_step_probability(const Dynamics& dynamics, std::span<const IndexedStep> trace) {
  std::vector<Weighted> belief = dynamics.start;
  double probability = 1;
  for (const auto& [action, observation] : trace) {
    std::vector<Weighted> next;
    probability = 0;
    for (const auto& [state, weight] : belief) {
      for (const Transition& transition : dynamics.from(state, action)) {
        const auto emission = dynamics.emissions[transition.emission];
        const auto seen = std::ranges::lower_bound(emission, observation, {}, &Weighted::index);
        if (seen == emission.end() || seen->index != observation) continue;
        next.push_back({transition.next, weight * transition.probability * seen->weight});
        probability += next.back().weight;
      }
    }
    if (probability == 0) return 0;
    consolidate(next);
    for (Weighted& entry : next) entry.weight /= probability;
    belief = std::move(next);
  }
  return std::min(probability, 1.0);
}

}  // namespace tracegap

#include <algorithm>
#include <cmath>

#include "host/belief/proof/trace_walk.hpp"
#include "host/systems/model/row_pairs.hpp"

namespace tracegap {
namespace {

/// Scaling a row to sum to 1 moves its entries by less than this share.
constexpr double kScalingError = 1e-13;
/// Nearer rows are found at once by trying every trace, which also gives the widest gap.
constexpr u32 kLeastDistance = 2;

bool is_unedited(const Weighted& a, const Weighted& b) {
  return a.index == b.index && std::abs(a.weight - b.weight) <= kScalingError * a.weight;
}

struct WayToState {
  u32 distance = ~u32{0};
  TraceTree::Link link{};
  double log_chance = 0;
};

/// Goes breadth first from the start, and keeps the likeliest of the shortest ways to each state.
/// Returns those to the nearest states that have an edited row, the likeliest first.
std::vector<WayToState> ways_to_edits(const Dynamics& first, const Dynamics& second,
                                      double furthest, TraceTree& tree, WorkBudget& budget) {
  WorkBudget::Claim memory(budget);
  memory.add(first.states * (sizeof(WayToState) + 2 * sizeof(TraceTree::Link) + 2 * sizeof(u32)));
  std::vector<WayToState> ways(first.states);
  EmissionPairCache same_emissions(first.emissions.size());
  const auto is_same = [&](const Transition& a, const Transition& b) {
    return is_unedited({a.next, a.probability}, {b.next, b.probability}) &&
           same_emissions.get(a.emission, b.emission, [&] {
             return std::ranges::equal(first.emissions[a.emission], second.emissions[b.emission],
                                       is_unedited);
           }) != 0;
  };
  std::vector<u32> level;
  for (const auto& [state, chance] : first.start) {
    ways[state] = {0, {}, std::log(chance)};
    level.push_back(state);
  }
  std::vector<WayToState> found;
  for (u32 distance = 0; !level.empty() && distance < furthest && found.empty(); ++distance) {
    for (const u32 state : std::exchange(level, {})) {
      const u32 node = distance == 0 ? 0 : tree.add(ways[state].link);
      bool is_edited = false;
      for (u32 action = 0; action < first.actions; ++action) {
        const std::span<const Transition> row = first.from(state, action);
        budget.spend(row.size());
        is_edited = is_edited || !std::ranges::equal(row, second.from(state, action), is_same);
        if (is_edited && distance < kLeastDistance) return {};
        for (const auto& [next, emission, reward, probability] : row) {
          WayToState& way = ways[next];
          if (way.distance <= distance) continue;
          budget.spend(first.emissions[emission].size());
          const Weighted seen = std::ranges::max(first.emissions[emission], {}, &Weighted::weight);
          const double log_chance = ways[state].log_chance + std::log(probability * seen.weight);
          const bool is_new = way.distance > distance + 1;
          if (is_new) level.push_back(next);
          if (is_new || log_chance > way.log_chance)
            way = {distance + 1, {node, {action, seen.index}}, log_chance};
        }
      }
      if (is_edited) found.push_back(ways[state]);
    }
  }
  std::ranges::stable_sort(found, std::greater(), &WayToState::log_chance);
  return found;
}

}  // namespace

void follow_edits(TraceWalk& walk, double tolerance, u64 most_work) {
  if (walk.is_psr(0) || walk.is_psr(1)) return;
  const auto& first = std::get<Dynamics>(walk.systems().pair().systems[0]);
  const auto& second = std::get<Dynamics>(walk.systems().pair().systems[1]);
  if (first.states != second.states || !std::ranges::equal(first.start, second.start, is_unedited))
    return;
  // Any further, and the rows that pass for unedited could add up to a difference.
  const double furthest = std::min<double>(tolerance / (2 * kScalingError), walk.longest_wanted());
  TraceTree tree;
  const auto ways = ways_to_edits(first, second, std::floor(furthest), tree, walk.budget());
  // The first way is followed to its end whatever it costs.
  const u64 end = walk.budget().work() + most_work;
  walk.allow(TraceWalk::kUnlimitedWork);
  for (const WayToState& way : ways) {
    walk.completed(way.distance);
    walk.finish(walk.follow(walk.begin(), tree.steps(way.link)));
    if (walk.has_witness() || walk.budget().work() > end) return;
  }
}

}  // namespace tracegap

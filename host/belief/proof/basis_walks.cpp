#include "host/belief/proof/basis_walks.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "host/belief/proof/span.hpp"

namespace tracegap {
namespace {

/// Marks the observations that leave few states possible, if most do. Their beliefs are kept in
/// spans of their own, which stay small where one span for all would fill in.
std::vector<bool> telling_observations(const AlignedPair& pair, Budget& budget) {
  // A telling observation leaves at most one state in this many, and a state shows about this many.
  constexpr u64 kFew = 4;
  std::vector<bool> telling(pair.observations.size());
  std::vector<u64> possible(telling.size());
  u64 states = 0;
  for (const System& system : pair.systems) {
    const auto* dynamics = std::get_if<Dynamics>(&system);
    if (dynamics == nullptr) return telling;
    states += dynamics->states;
    Budget::Claim memory(budget);
    memory.add(dynamics->states * sizeof(u32));
    std::vector<u32> latest(dynamics->states, ~u32{0});
    std::vector<std::pair<u32, u32>> arrivals;
    for (std::size_t row = 0; row < dynamics->transitions.size(); ++row) {
      budget.spend(dynamics->transitions[row].size());
      for (const Transition& transition : dynamics->transitions[row]) {
        if (std::exchange(latest[transition.next], transition.emission) == transition.emission)
          continue;
        memory.add(2 * sizeof(arrivals[0]));
        arrivals.emplace_back(transition.next, transition.emission);
      }
    }
    std::ranges::sort(arrivals);
    arrivals.erase(std::ranges::unique(arrivals).begin(), arrivals.end());
    std::vector<u32> counted_for(telling.size(), ~u32{0});
    for (const auto& [state, emission] : arrivals) {
      budget.spend(dynamics->emissions[emission].size());
      for (const Weighted& seen : dynamics->emissions[emission]) {
        if (std::exchange(counted_for[seen.index], state) != state) ++possible[seen.index];
      }
    }
  }
  if (std::accumulate(possible.begin(), possible.end(), u64{0}) > kFew * states) return telling;
  for (std::size_t i = 0; i < telling.size(); ++i) telling[i] = kFew * possible[i] <= states;
  return telling;
}

class PairSpans {
 public:
  explicit PairSpans(TraceWalk& walk)
      : walk_(walk), telling_(telling_observations(walk.systems().pair(), walk.budget())) {}

  /// Returns whether it was not covered yet.
  bool insert(const Extension& extension) {
    const u32 offset = walk_.systems()[0].dimension();
    joined_.clear();
    for (u32 side = 0; side < 2; ++side) {
      for (const auto& [index, weight] : extension.beliefs[side]) {
        const double value = weight * extension.shares[side];
        if (!std::isfinite(value)) return false;
        if (value != 0) joined_.push_back({index + side * offset, value});
      }
    }
    const auto noise = [this, offset](u32 index) {
      return walk_.is_psr(index < offset ? 0 : 1) ? walk_.psr_error() : 0;
    };
    const u32 observation = extension.link.step.observation;
    return spans_.try_emplace(telling_[observation] ? observation : ~u32{0}, noise, walk_.budget())
        .first->second.insert(joined_);
  }

 private:
  TraceWalk& walk_;
  std::vector<bool> telling_;
  std::unordered_map<u32, Span> spans_;
  std::vector<Weighted> joined_;
};

}  // namespace

void walk_span(TraceWalk& walk) {
  std::deque<Prefix> waiting{walk.begin()};
  std::optional<PairSpans> spans;
  for (; !waiting.empty(); waiting.pop_front()) {
    walk.extend(waiting.front(), [&](const Extension& extension) {
      if (!spans) spans.emplace(walk);
      if (spans->insert(extension)) waiting.push_back(walk.keep(extension));
    });
    walk.drop(waiting.front());
    walk.completed(1);
  }
  walk.finish();
}

void walk_basis(TraceWalk& walk, const ExactSearch& exact, u64 most_work) {
  const u64 end = walk.budget().work() + most_work;
  // The links are in the order in which the walk meets them.
  const auto place = [](u32 parent, const IndexedStep& step) {
    return std::tuple{parent, step.action, step.observation};
  };
  const std::vector<TraceTree::Link>& links = exact.basis.links;
  std::deque<std::pair<u32, Prefix>> waiting{{0, walk.begin()}};
  for (u32 next = 1; !waiting.empty() && walk.budget().work() < end; waiting.pop_front()) {
    walk.extend(waiting.front().second, [&](const Extension& extension) {
      const auto here = place(waiting.front().first, extension.link.step);
      while (next < links.size() && place(links[next].parent, links[next].step) < here) ++next;
      if (next < links.size() && place(links[next].parent, links[next].step) == here)
        waiting.emplace_back(next, walk.keep(extension));
    });
    walk.drop(waiting.front().second);
  }
  walk.finish();
  for (const std::vector<IndexedStep>& trace : exact.unequal) {
    if (walk.budget().work() < end + most_work) walk.check_precisely(trace);
  }
}

}  // namespace tracegap

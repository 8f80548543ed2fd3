// The trees of histories that a belief search grows, one for each pair of systems. They keep values
// but no beliefs, and are laid out alike on both devices.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/beliefs/scorer.hpp"

namespace tracegap::kernels::beliefs {

/// A history. Values are doubles, and what only guides the search is floats, so that two devices
/// whose sums differ by rounding still grow the same tree.
struct Node {
  double weight;   ///< Of the branch that leads here.
  double lower;    ///< The value of the best tester so far.
  float estimate;  ///< With a guess for what has not been tried.
  /// A visit finds something new below if its effort times this is at least 1.
  float priority;
  u32 best;   ///< The action that gives `lower`.
  u32 edges;  ///< The cell of the first action's. A leaf has none.
  u32 sibling;
  u32 observation;
};

/// A history and an action. An open branch is one that has no child.
struct Edge {
  double reward;
  double lower;
  float found;     ///< The reward and the children's estimates.
  float open;      ///< The weight of the open branches.
  float heaviest;  ///< Of those.
  float priority;  ///< The greatest of the children's, each times its weight.
  u32 child;
  u32 is_stale;  ///< Whether its children have been visited since it added them up.
};

/// Holds a node or an edge. Cell 0 stands for none, and pair `i` has its root in cell `i + 1`.
struct alignas(Node) Cell {
  unsigned char bytes[sizeof(Node)];
};
static_assert(sizeof(Edge) == sizeof(Cell));

TRACEGAP_HOST_DEVICE Node& node_at(Cell* cells, u32 index) {
  return *reinterpret_cast<Node*>(cells + index);
}
TRACEGAP_HOST_DEVICE Edge* edges_at(Cell* cells, u32 index) {
  return reinterpret_cast<Edge*>(cells + index);
}

struct Pair {
  Scorer scorer;
  u32 actions;
  u32 observations;
  u32 steps;  ///< The horizon, plus 1 for a reset step.
  /// These two hold still during a pass, so its result does not depend on the order of its work.
  float effort;
  float scale;  ///< About the root's value.
  /// Those valued so far, and the number at which a pass is cut. CUDA's atomics take only this
  /// type.
  unsigned long long histories;
  unsigned long long most_histories;
};

/// A history to visit: its parent's two beliefs, and the step that leads from them.
struct Task {
  u32 pair;
  u32 node;
  u32 action;
  u32 observation;
  /// The pass's, times the shares and the weights on the way here.
  float effort;
  u32 has_branched;
  u32 sizes[2];
  u64 beliefs;  ///< Where they begin among those of the task's level.
  double chances[2];
  double odds;
};

TRACEGAP_HOST_DEVICE Task root_task(u32 pair, float effort) {
  return {pair, pair + 1, 0, 0, effort, 0, {0, 0}, 0, {1, 1}, 1};
}

/// A history that a pair's best tester reaches. The first are the pairs' roots, and parents come
/// before their children.
struct Test {
  double weight;  ///< Of the whole history, over the root's value.
  float reward;
  u32 action;  ///< Until it has been read out, its node.
  u32 parent;
  u32 observation;
};

TRACEGAP_HOST_DEVICE Test root_test(u32 pair, const Node& root) {
  const bool divides = root.lower > kLeastReward && root.lower < HUGE_VAL;
  return {divides ? 1 / root.lower : 1, 0, pair + 1, 0, 0};
}

class Forest {
 public:
  Forest() = default;
  Forest(const Forest&) = delete;
  Forest& operator=(const Forest&) = delete;
  virtual ~Forest() = default;

  /// Visits all that is due in the pairs that have an effort, and counts their `histories`. Returns
  /// false if `keep_going`, which any thread may call, or the memory cut it short. The values hold
  /// either way, and what was left stays due.
  virtual bool run_pass(std::span<Pair> pairs, const std::function<bool()>& keep_going) = 0;

  [[nodiscard]] virtual const Node& root(u32 pair) const = 0;
  [[nodiscard]] virtual bool is_full() const = 0;
  /// Leaves out the subtrees that hold no more than this share of their root's value.
  virtual std::vector<Test> best_tests(double least_share) = 0;
};

/// Works off the tasks of the level `top` and all that they lead to. A level has limited room, so
/// a wide one goes in pieces, depth first. `Levels` has:
///   - `descend(from)`, which visits a piece of each level from there down, and returns the depth
///     after the last one that may hold tasks;
///   - `is_exhausted(depth)` and `back_up(depth)`, which also empties the level.
/// Returns false if `keep_going` left tasks unvisited.
template <class Levels, class KeepGoing>
bool work_off(Levels& levels, u32 top, const KeepGoing& keep_going) {
  for (u32 from = top;;) {
    u32 end = levels.descend(from);
    while (end > top && levels.is_exhausted(end - 1)) levels.back_up(--end);
    if (end == top) return true;
    if (!keep_going()) {
      while (end > top) levels.back_up(--end);
      return false;
    }
    from = end - 1;
  }
}

}  // namespace tracegap::kernels::beliefs

// Reaching the histories that ordinary rounds would not, with a few episodes in lockstep.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "host/methods/histories/steering.hpp"
#include "host/methods/tree/system_pair.hpp"

namespace tracegap::histories {

/// A round deepens the tree by only one level. A *rollout* repeats one long sequence of actions,
/// and extends the tree for as long as many processes of both systems see the same.
///
/// *Novelty search*, as in Go-Explore, takes observations for the only sign that a test has got
/// somewhere. Histories fall into cells: by their last observation and how often it has come in a
/// row, and by the steps since each of the first few observations that the systems show. An archive
/// holds the history that gets to each cell most surely and soonest, and all its actions are tried.
/// That walks a lock of n steps in about n tries for each action.
class Explorer {
 public:
  /// All must outlive it. Its episodes and steps are added to the result's.
  Explorer(SystemPair& systems, Tree& tree, u64 seed, Comparison& result);

  // Each takes a small share of the run, and stops short of `budget` episodes in all.
  void roll_out(u64 budget);
  void search_novelty(u64 budget);

  // Each adds the next few that have had less than their part of `share` of the episodes.
  void add_rollout_ends(double share, u64 round, std::vector<Destination>& destinations);
  void add_archive(double share, u64 round, std::vector<Destination>& destinations);

 private:
  struct Cell {
    NodeId node;
    double merit;
  };
  struct Archived {
    u32 cells = 0;
    /// When its actions were last read. It is 0 while they wait in `open_`.
    u64 visits = 0;
  };

  EdgeId walk(u32 episodes, std::span<const u32> planned, std::span<const IndexedStep> history);
  void open(NodeId node);
  void offer(const BranchId& branch, double reach, std::span<const IndexedStep> history);
  void add_in_turn(std::span<const EdgeId> edges, std::size_t& turn, double share, u64 most,
                   std::vector<Destination>& destinations) const;

  SystemPair& systems_;
  Tree& tree_;
  u64 seed_;
  Comparison& result_;
  std::vector<EdgeId> rollout_ends_;
  std::size_t ends_turn_ = 0;

  std::vector<u32> landmarks_;
  std::unordered_map<u64, Cell> cells_;
  std::map<NodeId, Archived> archive_{{kRoot, {.cells = 1}}};
  std::size_t archive_turn_ = 0;
  /// The archive's edges that are still to be tried and read, by depth.
  std::set<std::pair<u32, EdgeId>> open_;
  u64 novelty_cost_ = 0;
};

}  // namespace tracegap::histories

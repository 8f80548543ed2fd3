// Exploring from the histories whose recent observations are new.
#pragma once

#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "host/methods/histories/steering.hpp"
#include "host/methods/tree/system_pair.hpp"

namespace tracegap::histories {

/// Observations are the only sign that a test has got somewhere. Each sort of recent observations
/// has a pioneer: the history that gets there most surely and soonest. Trying every action of every
/// pioneer walks a lock of n steps in about n tries for each action.
///
/// The sorts are the last two observations; the last one and how often it has come in a row; and
/// how long it is since each of the first few that the systems show.
class Novelty {
 public:
  struct Spent {
    u64 episodes = 0;
    u64 steps = 0;
  };

  /// Both must outlive this.
  Novelty(Tree& tree, const kernels::Workers& workers);

  /// Reads what the pioneers' actions have shown. Then it repeats pioneers in a few episodes each,
  /// to try their untried actions, in a small share of the run and at most `most_episodes`.
  Spent explore(SystemPair& systems, u64 episodes_so_far, u64 most_episodes);

  /// Takes in turn the pioneers that have had less than their part of `share`.
  std::vector<Destination> next_destinations(u64 episodes_so_far, u64 round_episodes, double share);

 private:
  static constexpr std::size_t kLandmarks = 4;

  /// What a history's observations come to.
  struct Recent {
    std::vector<IndexedStep> history;
    double reach = 1;  ///< The chance of its observations, given its actions.
    u32 run = 0;
  };
  struct Record {
    NodeId node;
    double merit;
  };
  struct Pioneer {
    u32 records = 0;
    u32 next_action = 0;
    u64 visits_when_read = 0;
    double weight = 1;  ///< In steering.
  };

  [[nodiscard]] Recent recall(NodeId node) const;
  void read(EdgeId edge, const Recent& recent);
  void offer(const BranchId& branch, double reach, const Recent& recent);
  void retire(NodeId node);
  Spent venture(SystemPair& systems, u64 first_episode, u32 episodes, EdgeId edge,
                const Recent& recent);

  Tree& tree_;
  const kernels::Workers& workers_;
  std::size_t most_records_;
  std::vector<u32> landmarks_;
  std::unordered_map<u64, Record> records_;  ///< By sort.
  std::map<NodeId, Pioneer> pioneers_;
  /// Those with actions left to try, by depth.
  std::set<std::pair<u32, NodeId>> open_;
  u64 cost_ = 0;
  NodeId turn_ = kRoot;
};

}  // namespace tracegap::histories

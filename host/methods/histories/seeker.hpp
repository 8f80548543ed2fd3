// Where the episodes go, and what is bet on them, until there is a verdict.
#pragma once

#include <deque>
#include <optional>

#include "host/methods/histories/betting.hpp"
#include "host/methods/histories/context_betting.hpp"
#include "host/methods/histories/guide.hpp"
#include "host/methods/histories/novelty.hpp"
#include "host/methods/histories/rollouts.hpp"
#include "host/methods/histories/scouting.hpp"
#include "host/stats/portfolio.hpp"

namespace tracegap::histories {

/// The learner seeks value, and a deep or rare difference has little. The verdict needs it all the
/// same.
class Seeker {
 public:
  /// The tree and the learner must be new. All must outlive the seeker.
  Seeker(Tree& tree, Learner& learner, const Scouting& scouting, const kernels::Workers& workers);

  /// Settles the bets on a round.
  void settle(const RoundData& round);
  [[nodiscard]] const stats::Portfolio& portfolio() const { return portfolio_; }
  /// That of the bets that won most.
  [[nodiscard]] std::optional<Finding> finding(const SystemPair& systems) const;
  /// Whether it tries every action after every short history, which takes a large tree.
  [[nodiscard]] bool sweeps() const { return sweeps_; }
  /// Whether some gap is one that chance seldom explains.
  [[nodiscard]] bool has_suspect() const { return suspect_.has_value(); }

  /// Spares the host, where episodes are cheap.
  void hurry();
  /// The verdict is in, so only the test that reads single edges goes on.
  void rest();

  /// Sets the policy for one round.
  Detour steer_round(Rollouts& rollouts, u64 episodes_so_far, u64 round, u64 budget);
  /// The same after the verdict, to find the edges that a pooled test has only hinted at.
  Detour steer_to_hints(u64 round);
  /// Runs at most `most_episodes` of its own, between rounds.
  Novelty::Spent explore(SystemPair& systems, u64 episodes_so_far, u64 most_episodes);
  /// Reads the edges that the learner has just read.
  void review();

 private:
  [[nodiscard]] std::vector<Destination> finalists(u64 round) const;

  Tree& tree_;
  const EdgeSummaries& summaries_;
  const kernels::Workers& workers_;
  /// There is no point where the models agree, and no freedom under a given policy.
  bool explores_;
  bool sweeps_;
  BettingTest edge_bets_;
  std::deque<ContextBetting> context_bets_;
  std::optional<Guide> guide_;
  std::vector<SequentialTest*> tests_;
  stats::Portfolio portfolio_;
  Novelty novelty_;
  std::optional<EdgeId> suspect_;
};

}  // namespace tracegap::histories

#include "host/methods/histories/seeker.hpp"

#include <algorithm>

#include "host/methods/histories/gaps.hpp"
#include "host/methods/histories/halving.hpp"
#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
namespace {

/// Shares of a round: for the most surprising gap, to confirm or clear it quickly; for the other
/// hints; for the pioneers; and for the models' route, which leaves the rest only their part of
/// what remains.
constexpr double kSuspectShare = 0.3;
constexpr double kHalvingShare = 0.3;
constexpr double kPioneersShare = 0.15;
constexpr double kRouteShare = 0.9;
/// A route is taken if the run's episodes would gain at least this much log e-value on it.
constexpr double kLeastRouteEvidence = 1;
/// The hint that makes a contender. Among many actions, an edge has too few visits for much.
constexpr float kContendingHint = 3;
constexpr float kContendingHintInSweeps = 1;
/// Among contenders, a context's hint counts this much beside an edge's own.
constexpr float kContextHintWeight = 0.5;
/// The models' bets start with this many times the wealth of each other gambler.
constexpr double kGuideWeight = 6;
/// In a hurry, contexts are read at this many edges a round.
constexpr std::size_t kHurriedContextEdges = 2048;

}  // namespace

Seeker::Seeker(Tree& tree, Learner& learner, const Scouting& scouting,
               const kernels::Workers& workers)
    : tree_(tree),
      summaries_(learner.summaries()),
      workers_(workers),
      explores_(scouting.kinship == Kinship::kUnknown && !tree.is_scripted()),
      sweeps_(explores_ && has_many_actions(tree.spec())),
      edge_bets_(summaries_, workers),
      novelty_(tree, workers) {
  // The best bet on models that are known to be equal is none.
  if (scouting.kinship == Kinship::kEqual) return;
  const auto enrol = [&](SequentialTest& test, stats::Bet bet, double weight = 1) {
    tests_.push_back(&test);
    portfolio_.enrol(bet, weight);
  };
  enrol(edge_bets_, stats::Bet::kTreeEdges);
  if (scouting.kinship == Kinship::kClose) return;
  const auto bet_by = [&](Context context, stats::Bet bet) {
    enrol(context_bets_.emplace_back(context, tree.spec(), summaries_, workers), bet);
  };
  bet_by(Context::kAction, stats::Bet::kTreeActions);
  bet_by(Context::kObservationAndAction, stats::Bet::kTreeObservations);
  if (sweeps_) bet_by(Context::kStepBefore, stats::Bet::kTreeSteps);
  if (!scouting.known) return;
  enrol(guide_.emplace(*scouting.known, tree, summaries_, workers), stats::Bet::kTreeSteered,
        kGuideWeight);
  learner.know(tree, guide_->known_edges());
}

void Seeker::settle(const RoundData& round) {
  if (tests_.empty() || portfolio_.p_value() == stats::kSmallestPValue) return;
  std::vector<double> log_wealths;
  log_wealths.reserve(tests_.size());
  for (SequentialTest* test : tests_) log_wealths.push_back(test->update(round));
  portfolio_.settle(log_wealths);
}

std::optional<Finding> Seeker::finding(const SystemPair& systems) const {
  return tests_[portfolio_.richest()]->finding(tree_, systems);
}

void Seeker::hurry() {
  if (sweeps_) return;
  for (ContextBetting& bets : context_bets_) bets.read_at_most(kHurriedContextEdges);
}

void Seeker::rest() {
  for (ContextBetting& bets : context_bets_) bets.read_at_most(0);
}

std::vector<Destination> Seeker::finalists(u64 round) const {
  if (!explores_) return {};
  const float bar = sweeps_ ? kContendingHintInSweeps : kContendingHint;
  auto contenders = gather<Contender>(
      summaries_.changed_edges(), workers_, [&](EdgeId edge, std::vector<Contender>& found) {
        const EdgeSummary& summary = summaries_[edge];
        // An edge that shows more than one observation is the likelier to hide a gap.
        const bool varies = sweeps_ && summary.null_variance > 0 && summary.both_squared < 1;
        const float hint = summary.hint + (varies ? kContendingHintInSweeps : 0);
        if (hint < bar) return;
        float in_context = 0;
        for (const ContextBetting& bets : context_bets_)
          in_context = std::max(in_context, bets.hint(tree_, edge));
        found.push_back({edge, hint + kContextHintWeight * in_context});
      });
  return halve(tree_, std::move(contenders), kHalvingShare, round);
}

Detour Seeker::steer_to_hints(u64 round) {
  return steer(tree_, finalists(round));
}

Detour Seeker::steer_round(Rollouts& rollouts, u64 episodes_so_far, u64 round, u64 budget) {
  std::vector<Destination> destinations = finalists(round);
  const auto add = [&](const std::vector<Destination>& more) {
    destinations.insert(destinations.end(), more.begin(), more.end());
  };
  if (suspect_) destinations.push_back({*suspect_, kSuspectShare});
  if (explores_)
    add(novelty_.next_destinations(episodes_so_far, round,
                                   kPioneersShare + (sweeps_ ? kPioneersShare : 0)));
  // In a sweep, the pioneers need their share more.
  if (!sweeps_) add(rollouts.next_destinations(tree_, episodes_so_far, round));
  Route route;
  if (guide_ && guide_->evidence_rate() * as_double(budget) >= kLeastRouteEvidence) {
    route = {guide_->route(), kRouteShare};
    for (Destination& each : destinations) each.share *= 1 - kRouteShare;
  }
  return steer(tree_, destinations, route);
}

Novelty::Spent Seeker::explore(SystemPair& systems, u64 episodes_so_far, u64 most_episodes) {
  return explores_ ? novelty_.explore(systems, episodes_so_far, most_episodes) : Novelty::Spent{};
}

void Seeker::review() {
  const std::vector<Gap> gaps =
      find_gaps(tree_, summaries_, summaries_.changed_edges(), notable_surprise(tree_), workers_);
  suspect_.reset();
  if (!gaps.empty()) suspect_ = std::ranges::max(gaps, {}, &Gap::surprise).edge;
  if (sweeps_) sweep(tree_, summaries_.changed_nodes(), workers_);
}

}  // namespace tracegap::histories

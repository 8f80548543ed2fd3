#include "host/methods/histories/bets.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "host/methods/tree/passes.hpp"
#include "host/stats/power.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::histories {
namespace {

/// A hint is an observation's squared z-score. No bet is placed where all are below this.
constexpr double kLeastHint = 1.5;
/// The most of a stake that one draw may lose, with a learned tilt and with the models' own. The
/// latter is below 1 since a chance may have underflowed.
constexpr double kMostLearnedLoss = 0.8;
constexpr double kMostKnownLoss = 1 - 1e-6;
/// Observations and contexts beyond these share their sums. That blunts the bets, and no more.
constexpr u32 kMostTallies = 64;
constexpr u64 kMostPools = u64{1} << 15;
/// Of the tree's memory, what a context is allowed. A full one takes a sixteenth of it.
constexpr u64 kTreeBytesPerPool = 16 << 10;

/// What one round counted at an edge.
struct FreshCounts {
  std::vector<kernels::NovelCount> by_observation;
  double first = 0;
  double second = 0;

  /// Valid until the thread's next call.
  static const FreshCounts& at(const PlayedCounts& round, EdgeId edge) {
    thread_local FreshCounts kept;
    FreshCounts& fresh = kept;
    fresh.by_observation.clear();
    fresh.first = fresh.second = 0;
    const auto add = [&](u32 observation, const kernels::CountPair& count) {
      if ((count[0] | count[1]) == 0) return;
      fresh.by_observation.push_back({edge.value, observation, count});
      fresh.first += count[0];
      fresh.second += count[1];
    };
    round.tree.for_each_slot(edge, [&](SlotId slot, u32 observation) {
      add(observation, round.counts.slots[slot.value]);
    });
    for (const kernels::NovelCount& novel :
         std::ranges::equal_range(round.counts.novel, edge.value, {}, &kernels::NovelCount::edge))
      add(novel.observation, novel.count);
    return fresh;
  }

  [[nodiscard]] bool has_both() const { return first > 0 && second > 0; }
  [[nodiscard]] double first_share() const { return first / (first + second); }

  template <class TiltOf>
  [[nodiscard]] double log_payoff(double most_loss, TiltOf tilt_of) const {
    if (!has_both()) return 0;
    const double share = first_share();
    double sum = 0;
    for (const auto& [edge, observation, count] : by_observation) {
      const double tilt =
          std::clamp(tilt_of(observation), -most_loss / (1 - share), most_loss / share);
      sum += stats::log_tilted_payoff(count[0], count[1], share, tilt);
    }
    return sum;
  }

  /// What both systems show anyway tells nothing, and a bet on it only loses. So learned tilts are
  /// centred on the edge's earlier counts.
  template <class TiltOf>
  [[nodiscard]] double log_learned_payoff(const Tree& tree, EdgeId edge, TiltOf tilt_of) const {
    double usual = 0;
    tree.for_each_branch(edge, [&](const Branch& branch) {
      usual += as_double(branch.seen[0] + branch.seen[1]) * tilt_of(branch.observation);
    });
    usual /= as_double(tree.visits(edge)[0] + tree.visits(edge)[1] + 1);
    return log_payoff(kMostLearnedLoss,
                      [&](u32 observation) { return tilt_of(observation) - usual; });
  }
};

/// The sums of the Cochran-Mantel-Haenszel statistic for one observation, over edges and rounds.
struct LeanSums {
  float excess = 0;  ///< The first system's count, less what equal systems would give it.
  float variance = 0;
  float seen = 0;

  /// Of `first` and `second` draws, so many showed it.
  void add(const std::array<double, 2>& count, double first, double second) {
    const double shown = count[0] + count[1];
    const auto tally = stats::Tally::of_shares(count[0], shown, first, first + second);
    excess += static_cast<float>(tally.excess);
    variance += static_cast<float>(tally.variance);
    seen += static_cast<float>(shown);
  }

  [[nodiscard]] float hint() const { return excess * excess / (variance + 0.25F); }

  /// Out of `all` draws. It is shrunk, since chance alone gives a hint of 1.
  [[nodiscard]] float tilt(float all) const {
    return (1 - 1 / std::max(hint(), 1.0F)) * (1 - seen / all) * excess / (variance + 1);
  }
};

/// Divides one wealth among numbered bets, with stakes that grow where they have won.
class Stakes {
 public:
  /// Takes hints, with the numbers of their bets, before the round that those are for. The
  /// strongest get the best odds, which shrink just fast enough that their sum stays small. That
  /// sum is the most that all false hints together can take from the log wealth.
  void open(std::vector<std::pair<float, u32>> hints) {
    std::ranges::sort(hints, std::greater());
    for (const auto& [hint, bet] : hints) {
      if (!would_open(hint, bet)) break;
      if (bet >= log_odds_.size()) log_odds_.resize(bet + 1);
      ++opened_;
      log_odds_[bet] = static_cast<float>(-std::log(opened_ * (1 + std::log(opened_))));
      opening_hint_ = kLeastHint + std::log1p(opened_);
    }
  }

  [[nodiscard]] bool is_open(u32 bet) const { return bet < log_odds_.size() && log_odds_[bet]; }
  /// The more are open, the less a weak hint at another could ever pay.
  [[nodiscard]] bool would_open(float hint, u32 bet) const {
    return hint > opening_hint_ && !is_open(bet);
  }

  /// Staking the share s = odds / (1 + odds) multiplies the wealth by 1 - s + s * E.
  void settle(u32 bet, double log_e_value) {
    if (!is_open(bet)) return;
    const double log_odds = log_odds_[bet].value_or(0);
    log_wealth_ += softplus(log_odds + log_e_value) - softplus(log_odds);
    log_odds_[bet] = static_cast<float>(log_odds + log_e_value);
  }

  [[nodiscard]] double log_wealth() const { return log_wealth_; }

 private:
  /// log(1 + e^x)
  static double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

  std::vector<std::optional<float>> log_odds_;
  double opened_ = 0;
  double opening_hint_ = kLeastHint;
  double log_wealth_ = 0;
};

class EdgeBets final : public BetFamily {
 public:
  EdgeBets(const EdgeSummaries& summaries, const kernels::Workers& workers)
      : summaries_(summaries), workers_(workers) {}

  double settle(const PlayedCounts& round) override {
    stakes_.open(gather<std::pair<float, u32>>(summaries_.changed_edges(), workers_,
                                               [&](EdgeId edge, auto& found) {
                                                 const float hint = summaries_[edge].hint;
                                                 if (stakes_.would_open(hint, edge.value))
                                                   found.emplace_back(hint, edge.value);
                                               }));
    const auto bet = [&](EdgeId edge, auto& found) {
      if (summaries_[edge].hint <= kLeastHint || !stakes_.is_open(edge.value)) return;
      const auto tilt_of = [&](u32 observation) { return tilt(round.tree, {edge, observation}); };
      found.emplace_back(
          edge.value, FreshCounts::at(round, edge).log_learned_payoff(round.tree, edge, tilt_of));
    };
    for (const auto& [edge, log_value] : gather<std::pair<u32, double>>(round.edges, workers_, bet))
      stakes_.settle(edge, log_value);
    return stakes_.log_wealth();
  }

  [[nodiscard]] double tilt(const Tree& tree, const BranchId& branch) const override {
    const auto [first, second] = as_doubles(tree.visits(branch.edge));
    LeanSums sums;
    sums.add(as_doubles(tree.find(branch).value_or(Branch{}).seen), first, second);
    return sums.hint() > kLeastHint ? sums.tilt(static_cast<float>(first + second)) : 0;
  }

 private:
  const EdgeSummaries& summaries_;
  const kernels::Workers& workers_;
  Stakes stakes_;
};

class ContextBets final : public BetFamily {
 public:
  ContextBets(SharedContext context, const TreeSpec& spec) : context_(context) {
    const u64 before =
        context == SharedContext::kAction ? 0 : std::min(spec.observations, kMostTallies);
    pools_.resize(std::min(
        {spec.actions * (before + 1), kMostPools, spec.max_bytes / kTreeBytesPerPool + 1}));
  }

  double settle(const PlayedCounts& round) override {
    std::vector<u32> touched;
    u32 numbered = numbered_;
    for (const EdgeId edge : round.edges.first(std::min(round.most_pooled, round.edges.size()))) {
      const FreshCounts& fresh = FreshCounts::at(round, edge);
      if (!fresh.has_both()) continue;
      const u32 index = pool_of(round.tree, edge);
      Pool& pool = pools_[index];
      if (!std::exchange(pool.touched, true)) touched.push_back(index);
      if (pool.hint > kLeastHint && stakes_.is_open(index)) {
        pool.log_e_value += fresh.log_learned_payoff(
            round.tree, edge, [&](u32 observation) { return tilt_in(pool, observation); });
      }
      for (const auto& [own_edge, observation, count] : fresh.by_observation) {
        numbered = std::max(numbered, observation + 1);
        const u32 place = observation % kMostTallies;
        if (place >= pool.sums.size()) pool.sums.resize(place + 1);
        pool.sums[place].add(as_doubles({count[0], count[1]}), fresh.first, fresh.second);
      }
    }
    numbered_ = numbered;
    std::vector<std::pair<float, u32>> hints;
    for (const u32 index : touched) {
      Pool& pool = pools_[index];
      stakes_.settle(index, pool.log_e_value);
      pool.revise();
      if (stakes_.would_open(pool.hint, index)) hints.emplace_back(pool.hint, index);
    }
    stakes_.open(std::move(hints));
    return stakes_.log_wealth();
  }

  [[nodiscard]] double tilt(const Tree& tree, const BranchId& branch) const override {
    const u32 index = pool_of(tree, branch.edge);
    return stakes_.is_open(index) ? tilt_in(pools_[index], branch.observation) : 0;
  }

 private:
  /// The edges of one context. Observations are taken modulo `kMostTallies`.
  struct Pool {
    std::vector<LeanSums> sums;
    // These two are fixed between rounds.
    std::vector<float> tilts;
    float hint = 0;
    // These two are of the round that is being read.
    double log_e_value = 0;
    bool touched = false;

    void revise() {
      *this = {std::move(sums), {}};
      float all = 0;
      for (const LeanSums& each : sums) all += each.seen;
      for (const LeanSums& each : sums) {
        tilts.push_back(each.tilt(all));
        hint = std::max(hint, each.hint());
      }
    }
  };

  [[nodiscard]] u32 pool_of(const TreeShape& tree, EdgeId edge) const {
    const NodeId node = tree.node_of(edge);
    u32 key = tree.action_of(edge);
    if (context_ != SharedContext::kAction && node != kRoot) {
      const auto [action, observation] = tree.last_step(node);
      if (context_ == SharedContext::kStepBefore) key = action;
      key += (observation % kMostTallies + 1) * tree.spec().actions;
    }
    return key % static_cast<u32>(pools_.size());
  }

  /// A simulator's new observations are numbered as they turn up, which tells their side. So they
  /// get no tilt.
  [[nodiscard]] double tilt_in(const Pool& pool, u32 observation) const {
    const u32 place = observation % kMostTallies;
    return observation < numbered_ && place < pool.tilts.size() ? pool.tilts[place] : 0;
  }

  SharedContext context_;
  /// The observations below this number had turned up before this round.
  u32 numbered_ = 0;
  std::vector<Pool> pools_;
  Stakes stakes_;
};

class ModelBets final : public BetFamily {
 public:
  explicit ModelBets(std::span<const KnownEdge> edges) : edges_(edges) {}

  double settle(const PlayedCounts& round) override {
    for (const EdgeId edge : round.edges) {
      if (edge.value >= edges_.size()) break;
      if (edges_[edge.value].reward == 0) continue;
      const FreshCounts& fresh = FreshCounts::at(round, edge);
      log_wealth_ += fresh.log_payoff(kMostKnownLoss, [&](u32 observation) {
        return best_tilt({edge, observation}, fresh.first_share());
      });
    }
    return log_wealth_;
  }

  [[nodiscard]] double tilt(const Tree& /*tree*/, const BranchId& branch) const override {
    return branch.edge.value < edges_.size() ? best_tilt(branch, 0.5) : 0;
  }

 private:
  [[nodiscard]] double best_tilt(const BranchId& branch, double first_share) const {
    const auto& [first, second] = edges_[branch.edge.value].chances;
    const double p1 = weight_of(first, branch.observation);
    const double p2 = weight_of(second, branch.observation);
    return p1 == p2 ? 0 : stats::tilt_for(p1, p2, first_share);
  }

  std::span<const KnownEdge> edges_;
  double log_wealth_ = 0;
};

}  // namespace

std::unique_ptr<BetFamily> bets_by_edge(const EdgeSummaries& summaries,
                                        const kernels::Workers& workers) {
  return std::make_unique<EdgeBets>(summaries, workers);
}

std::unique_ptr<BetFamily> bets_by_context(SharedContext context, const TreeSpec& spec) {
  return std::make_unique<ContextBets>(context, spec);
}

std::unique_ptr<BetFamily> bets_by_models(std::span<const KnownEdge> edges) {
  return std::make_unique<ModelBets>(edges);
}

// A bet needs a hint from an earlier round, so an edge's first visits win nothing.
double gross_evidence_in(const PlayedCounts& round, double enough) {
  double evidence = 0;
  for (const EdgeId edge : round.edges) {
    if (evidence >= enough) break;
    const bool is_reset = round.tree.spec().reset_step && round.tree.node_of(edge) == kRoot;
    if (is_reset || std::ranges::min(round.tree.visits(edge)) == 0) continue;
    const FreshCounts& fresh = FreshCounts::at(round, edge);
    evidence += stats::gross_evidence(fresh.first, fresh.second);
  }
  return evidence;
}

}  // namespace tracegap::histories

#pragma once

#include <array>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "host/methods/transitions/boosted_critic.hpp"
#include "host/methods/transitions/event_critic.hpp"
#include "host/methods/transitions/moment_critic.hpp"
#include "host/methods/transitions/wealth.hpp"
#include "kernels/workers.hpp"

namespace tracegap::transitions {

/// Keeps the latest pairs, up to a number of them and of their transitions.
class RecentPairs {
 public:
  RecentPairs(std::size_t most_pairs, std::size_t most_transitions)
      : most_pairs_(most_pairs), most_transitions_(most_transitions) {}

  void add(const SharedPair& pair);
  [[nodiscard]] const std::deque<SharedPair>& pairs() const { return pairs_; }

 private:
  std::size_t most_pairs_;
  std::size_t most_transitions_;
  std::size_t transitions_ = 0;
  std::deque<SharedPair> pairs_;
};

/// The critics, and the bets on their scores. No pair is scored by anything that has seen it.
class Panel {
 public:
  /// The workers must outlive it.
  Panel(const Features& features, u64 seed, u64 max_bytes, const kernels::Workers& workers);
  Panel(const Panel&) = delete;
  Panel& operator=(const Panel&) = delete;
  ~Panel() = default;

  /// Is shown the pairs as the critics see them, part by part, on any one thread.
  using Onlooker = std::function<void(const Described&, const Features&)>;

  /// Bets on the pairs, and then learns from them.
  void judge(const std::vector<SharedPair>& pairs, const Onlooker& onlooker);
  /// Trains on all that it has judged, if that has grown enough. Another thread does it while the
  /// next pairs are played.
  void train_if_due();
  /// Starts the bets afresh, with more noise in these fields.
  void blur(std::span<const u32> fields, double factor);

  [[nodiscard]] const Features& features();
  [[nodiscard]] const Wealth& wealth() const { return wealth_; }
  [[nodiscard]] double p_value() const { return wealth_.p_value(); }
  /// How strongly a score has been winning of late, as a log; and the pairs that it won on.
  [[nodiscard]] double streak() const { return wealth_.streak(wealth_.leader()); }
  [[nodiscard]] const std::deque<SharedPair>& won_pairs() const {
    return won_[wealth_.leader()].pairs();
  }
  /// Those that the best scores have had most to say of, right or wrong; and simply the latest.
  [[nodiscard]] std::vector<SharedPair> telling_pairs() const;
  [[nodiscard]] const std::deque<SharedPair>& latest_pairs() const { return latest_.pairs(); }
  /// For each field, how much the winning critics rest on it.
  [[nodiscard]] std::vector<double> blame();
  /// The most transitions that anything should keep or read at once.
  [[nodiscard]] std::size_t most_transitions() const { return most_transitions_; }

 private:
  static constexpr std::size_t kBoostedCritics = 4;
  /// The moment critic's, the event critic's two, and two of each boosted one.
  enum Score : std::size_t { kMoments, kEvents, kBoosted = 3, kScores = 3 + 2 * kBoostedCritics };
  using Gaps = std::array<double, kScores>;
  using enum stats::Bet;
  static constexpr std::array<stats::Bet, kScores> kFamilies{
      kCriticMoments, kCriticEvents,   kCriticEvents,  kCriticSteps,
      kCriticSteps,   kCriticResets,   kCriticResets,  kCriticEndings,
      kCriticEndings, kCriticOutliers, kCriticOutliers};

  void train();
  void wait();
  void restart_online_critics();
  std::vector<Described> describe(const std::vector<SharedPair>& pairs);
  u64 next_seed() { return hashed(seed_, ++seeds_used_); }

  const kernels::Workers& workers_;
  u64 seed_;
  u64 seeds_used_ = 0;
  std::size_t most_transitions_;
  std::size_t most_events_;
  Features features_;
  MomentCritic moments_;
  EventCritic events_;
  std::vector<BoostedCritic> boosted_;
  Wealth wealth_{kFamilies};
  RecentPairs latest_;
  std::vector<RecentPairs> won_;
  std::vector<RecentPairs> telling_;
  u64 transitions_ = 0;
  u64 trained_on_ = 0;
  u64 trainings_ = 0;
  /// Last, so that it is waited for before anything that it uses goes.
  std::future<void> training_;
};

}  // namespace tracegap::transitions

#pragma once

#include <deque>
#include <future>

#include "host/methods/transitions/critic.hpp"
#include "host/methods/transitions/pair_bets.hpp"
#include "host/stats/portfolio.hpp"
#include "kernels/workers.hpp"

namespace tracegap::transitions {

/// The enrolled critics, and the bets on their scores. No pair is scored by anything that has
/// learnt from it.
class Panel {
 public:
  /// The reference, which may be null, and the workers must outlive it.
  Panel(const Features& features, const Reference* reference, u64 seed, u64 max_bytes,
        const kernels::Workers& workers);

  /// Bets on the pairs. `look` is shown them as the critics see them, part by part, on any thread.
  void judge(const std::vector<SharedPair>& pairs,
             const std::function<void(const PairTable&, const Features&)>& look);
  /// Refits the features and trains the critics, if the pairs have grown enough. Another thread
  /// does it while the next pairs are played.
  void train_if_due();
  /// Starts the bets afresh, with more noise in a field.
  void blur(u32 field, double factor);

  [[nodiscard]] const Features& features();
  [[nodiscard]] const stats::Portfolio& portfolio() const { return portfolio_; }
  /// The log of the wealth that a gross difference would have won by now.
  [[nodiscard]] double best_case() const;
  /// Of the critic that has won most of late: the log of that gain, and the latest pairs on which
  /// it was confident, rightly or not.
  [[nodiscard]] double recent_gain() const { return leader().bets.recent_gain(); }
  [[nodiscard]] std::string_view leaders_name() const { return leader().kind.name; }
  [[nodiscard]] std::vector<SharedPair> decisive_pairs() const { return leader().decisive.all(); }
  [[nodiscard]] std::vector<SharedPair> latest_pairs() const { return latest_.all(); }
  /// For each field, how much the winning critics rest on it.
  [[nodiscard]] std::vector<double> importance();
  /// The most transitions that anything should keep or read at once.
  [[nodiscard]] std::size_t most_transitions() const { return most_transitions_; }

 private:
  /// The latest pairs that fit in so many transitions.
  struct RecentPairs {
    std::size_t most_transitions;
    std::size_t transitions = 0;
    std::deque<SharedPair> pairs{};

    void add(const SharedPair& pair);
    [[nodiscard]] std::vector<SharedPair> all() const { return {pairs.begin(), pairs.end()}; }
  };
  struct Member {
    CriticKind kind;
    std::unique_ptr<Critic> critic;
    RecentPairs decisive;
    PairBets bets{};
  };

  [[nodiscard]] const Member& leader() const;
  std::unique_ptr<Critic> make(const CriticKind& kind);
  void start_bets();
  void train(bool restarts);
  void wait();
  u64 next_seed() { return hashed(seed_, ++seeds_used_); }

  const Reference* reference_;
  const kernels::Workers& workers_;
  u64 seed_;
  u64 seeds_used_ = 0;
  u64 max_bytes_;
  std::size_t most_transitions_;
  u64 early_transitions_;
  Features features_;
  std::vector<Member> members_;
  stats::Portfolio portfolio_;
  RecentPairs latest_;
  u64 pairs_ = 0;
  u64 transitions_ = 0;
  u64 trained_on_ = 0;
  /// Last, so that it is waited for before anything that it uses goes.
  std::future<void> training_;
};

}  // namespace tracegap::transitions

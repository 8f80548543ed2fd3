// Tests episodes that any policy made against a reference. Each step gets a partner, which the
// reference draws from the same state with the same action. If observations show the whole state,
// the two are exchangeable given all that came before, however the action was chosen.
#pragma once

#include "host/methods/transitions/moments.hpp"
#include "host/methods/transitions/pair_bets.hpp"
#include "host/methods/transitions/reference.hpp"
#include "host/stats/ledger.hpp"
#include "host/stats/portfolio.hpp"

namespace tracegap::transitions {

class RestoredStepTest {
 public:
  /// The reference must outlive this. On its own side, the test checks the restoring, and so it
  /// allows for fewer flaws.
  RestoredStepTest(Reference& reference, u32 side, stats::Ledger alpha);

  /// Until its bets are won. From then on it only gathers pieces, up to so many of this episode.
  void read(const live::Episode& episode, std::size_t most_pieces);

  [[nodiscard]] double p_value() const { return alpha_.adjusted(portfolio_.p_value()); }
  [[nodiscard]] bool is_won() const { return alpha_.rejects(portfolio_.p_value()); }
  [[nodiscard]] bool could_have_found() const;
  [[nodiscard]] const stats::Portfolio& portfolio() const { return portfolio_; }
  /// Those that it has bet on.
  [[nodiscard]] u64 steps() const { return steps_; }
  /// For each of its wins, the step of the episode.
  [[nodiscard]] const std::vector<double>& wins() const { return wins_; }
  /// Those at a step that ended the episode.
  [[nodiscard]] std::size_t wins_on_endings() const { return wins_on_endings_; }
  /// The place among the misses of the field that it has won most on.
  [[nodiscard]] std::size_t telling_field() const;
  /// Stretches of the episodes, with their misses. It keeps those that surprised, if any stand out.
  [[nodiscard]] const std::vector<live::Episode>& pieces() const { return pieces_; }

 private:
  enum Wager : std::size_t { kSteps, kEndings, kMoments };

  [[nodiscard]] std::vector<live::Episode> partners_of(const live::Episode& piece);
  void add_memory(std::array<std::vector<float>, 2>& moments);
  void bet(const live::TransitionView& step, const live::TransitionView& partner, u32 place);

  Reference& reference_;
  u32 side_;
  stats::Ledger alpha_;
  stats::Portfolio portfolio_;
  std::array<PairBets, 3> bets_;
  MomentBet moments_{kMomentsOfAMiss};
  bool has_bet_on_ending_ = false;
  /// For each field, the episode's last and the sum of all.
  std::vector<std::array<float, 2>> earlier_misses_;
  u64 steps_ = 0;
  std::vector<double> wins_;
  std::size_t wins_on_endings_ = 0;
  Row excess_ = 0 * reference_.usual_miss();
  std::vector<live::Episode> pieces_;
};

}  // namespace tracegap::transitions

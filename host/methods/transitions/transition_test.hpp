#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/methods/transitions/explanation.hpp"
#include "host/methods/transitions/panel.hpp"
#include "host/methods/transitions/reference_schedule.hpp"
#include "host/methods/transitions/rounds.hpp"
#include "host/methods/transitions/settings.hpp"
#include "host/stats/ledger.hpp"
#include "host/systems/live/concurrent_test.hpp"

namespace tracegap::transitions {

/// The test of single transitions: it searches until its bets win, then finds a rule that says why,
/// and checks that on fresh pairs. It runs alone, or beside the tree.
class TransitionTest final : public live::ConcurrentTest {
 public:
  struct Plan {
    stats::Ledger alpha;
    /// Who acts in its own pairs.
    Agent agent{};
    bool has_testers = true;
    /// Beside the tree, it rests after reading so many steps, unless it is on to something.
    u64 allowance = RunContext::kUnlimited;
    /// If set, being truncated after this step is no difference.
    std::optional<u32> truncations_count_until{};
  };

  /// All must outlive this. Throws `Error` if the observations do not match.
  TransitionTest(live::LiveSystems& systems, const CriticSettings& settings, Plan plan,
                 const kernels::Workers& workers);

  /// It only reads the pairs that it is given, and plays none.
  TransitionTest(live::Recorder recorder, RunContext& context, const CriticSettings& settings,
                 Plan plan, const kernels::Workers& workers);

  /// Before the first pairs. One that plays its own finds a reference by itself.
  void use(std::unique_ptr<Reference> reference);
  [[nodiscard]] ReferenceSetting reference_setting() {
    return {recorder_, context_, {settings_.atol, settings_.rtol}, settings_.seed};
  }
  [[nodiscard]] Reference* reference() const { return reference_.get(); }
  /// Whether the critic that has won most of late is one that reads the reference's misses.
  [[nodiscard]] bool rests_on_reference() const;
  /// Once it has read pairs: the latest on which that critic was confident, and then the latest of
  /// the rest, each from the newest.
  [[nodiscard]] std::vector<SharedPair> telling_pairs() const;
  [[nodiscard]] const Features& features() { return panel_->features(); }

  /// Plays a round. Returns its pairs, or 0 if none fits.
  u64 play_round(u64 most_pairs);

  live::Recorder* recorder() override { return is_resting() ? nullptr : &recorder_; }
  void read(std::vector<EpisodePair> pairs) override;
  u64 take_turn(u64 fair, u64 spare) override;

  /// It allows for its share of alpha.
  [[nodiscard]] double p_value() const;
  /// Whether it has read enough pairs that a gross difference would have won its bets.
  [[nodiscard]] bool could_have_found() const;
  /// The steps at which the bets were won. Empty while the tolerance may explain that.
  [[nodiscard]] std::optional<u64> found_after() const;
  /// In that case, why the run can neither pass nor fail. Otherwise empty.
  [[nodiscard]] std::string doubt() const;
  /// Whether it has found a difference, and has done what it can to place it.
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] bool cuts_longest_episodes() const { return rounds_ && rounds_->cuts_longest(); }
  [[nodiscard]] u64 pairs_read() const { return coverage_.pairs; }

  /// Adds its p-value, its bets, its coverage and its notes; and its verdict and finding, if any.
  void add_answer(Comparison& result) const;
  /// Of discrete systems, where there is a finding.
  [[nodiscard]] std::optional<Witness> witness() const;

 private:
  [[nodiscard]] std::vector<std::string> notes() const;
  [[nodiscard]] bool is_resting() const;
  [[nodiscard]] bool has_finding() const;
  void pass_over_truncation(std::vector<EpisodePair>& pairs);
  void focus_on_winnings();
  void explain();
  void review(const Explanation& explanation);

  RunContext& context_;
  const CriticSettings& settings_;
  Plan plan_;
  const kernels::Workers& workers_;
  live::Recorder recorder_;
  /// Null where it plays no pairs of its own.
  live::LiveSystems* systems_ = nullptr;
  std::unique_ptr<Rounds> rounds_;
  std::unique_ptr<Reference> reference_;
  std::optional<ReferenceSchedule> schedule_;
  /// Made at the first pairs, which fix how symbols are read.
  std::unique_ptr<Panel> panel_;
  Coverage coverage_;
  u64 steps_read_ = 0;
  std::optional<u64> won_after_;
  u64 pairs_when_won_ = 0;
  std::optional<Explanation> explanation_;
  u32 attempts_ = 0;
  /// The steps read when the explanation was made; or with none, when the next is due.
  u64 attempt_at_ = 0;
  bool has_given_up_ = false;
  std::optional<u32> ignored_truncation_;
  std::set<std::string> within_tolerance_;
};

}  // namespace tracegap::transitions

#pragma once

#include <deque>

#include "host/methods/recorded/runner.hpp"
#include "host/methods/transitions/restored_steps.hpp"

namespace tracegap::recorded {

/// Holds a log's steps against a restored simulator, whatever policy made them. That rests on the
/// restoring, so the simulator's own replays must pass the same test.
class ReactingLog {
 public:
  /// The runner and the recorder must outlive this. With `may_be_cut`, what the log calls a
  /// termination may only be where its recorder stopped.
  ReactingLog(std::unique_ptr<transitions::Reference> reference, Runner& runner,
              live::Recorder& recorder, stats::Ledger alpha, u64 episodes, bool may_be_cut);

  /// A logged episode with its replay. Throws `Abandoned` if the run stops, as `conclude` does.
  void read(live::EpisodePair pair);
  /// Whether it has found a difference, and has enough to name the causes.
  [[nodiscard]] bool is_settled() const;
  void conclude(double alpha);

  [[nodiscard]] transitions::Reference& reference() const { return *reference_; }
  [[nodiscard]] const transitions::RestoredStepTest& test() const { return logged_; }
  /// Why it can neither pass nor fail. Empty if it can.
  [[nodiscard]] std::string doubt() const;
  /// Beside the answer of the test of resets.
  void add_answer(Comparison& result);

 private:
  void check(const live::Episode& replay);
  [[nodiscard]] u64 steps_to_check() const;

  std::unique_ptr<transitions::Reference> reference_;
  Runner& runner_;
  live::Recorder& recorder_;
  u32 own_ = reference_->side();
  std::size_t pieces_of_an_episode_;
  bool may_be_cut_;
  transitions::RestoredStepTest logged_;
  transitions::RestoredStepTest replayed_;
  u32 longest_checked_ = 0;
  bool is_checked_ = false;
  std::vector<live::EpisodePair> first_pairs_;
  /// The latest logged episodes that it won on, each up to its last win.
  std::deque<live::Episode> won_on_;
  /// Empty where the reference cannot say.
  std::optional<bool> rests_on_hidden_state_;
  Coverage coverage_;
  std::vector<Cause> causes_;
};

}  // namespace tracegap::recorded

// One pair of models on its way through `diff`.
#pragma once

#include "host/belief/bounds/narrower.hpp"
#include "host/belief/proof/written_pair.hpp"
#include "host/core/stopwatch.hpp"
#include "host/methods/closeness/certifier.hpp"
#include "tracegap/diff.hpp"

namespace tracegap {

/// Its steps are called in the order below, and each takes the answer to the question of the one
/// before, if that asked one. Its clock runs during its own steps, and by what the answers took.
class PairDiff {
 public:
  /// Takes the progress so far. Any thread may call it.
  using Watcher = std::function<bool(const DiffProgress&)>;

  /// The models and the watcher must outlive it.
  PairDiff(const Model& first, const Model& second, DiffOptions options, double seconds,
           const Watcher& watcher);

  /// Seeks the verdict. Asks for the value unless the models agree within the horizon.
  std::optional<ValueQuestion> prove();
  /// Asks for the total variation, if closeness needs it.
  std::optional<ValueQuestion> take_value(std::optional<ValueAnswer> value);
  /// Episodes may have this many threads.
  Diff finish(const std::optional<ValueAnswer>& variation, unsigned threads);

  /// Stops the clock until the next step.
  void pause() { spent_ += std::exchange(step_, {}).seconds(); }
  [[nodiscard]] double seconds_left() const { return seconds_ - spent_; }
  [[nodiscard]] double seconds_to_narrow() const;
  /// While a question is being answered.
  [[nodiscard]] DiffProgress progress(double share_of_narrowing) const;

 private:
  void resume(const std::optional<ValueAnswer>& answer);
  bool settle_verdict();
  void take_witness(const std::vector<IndexedStep>& trace, std::optional<Witness> witness,
                    bool proved);
  void take_weightiest(const std::vector<IndexedStep>& trace);
  [[nodiscard]] bool needs_variation() const;
  [[nodiscard]] bool is_variation_open() const;
  void explain();
  void draw_episodes(unsigned threads);
  void judge_closeness(double within);
  [[nodiscard]] std::string why_undecided() const;
  [[nodiscard]] double share_spent() const { return (spent_ + step_.seconds()) / seconds_; }
  /// Reports progress, and allows work up to this part of the time.
  std::function<bool()> until(double end);

  Stopwatch step_;
  double spent_ = 0;
  const Model& first_;
  const Model& second_;
  DiffOptions options_;
  const CompareOptions& comparing_ = options_.comparing;
  double seconds_;
  const Watcher& watcher_;
  WrittenPair pair_{first_, second_, comparing_.matching, comparing_.max_memory};
  Scoring scoring_{pair_.aligned, options_.narrowing.measure, comparing_.gamma};
  u32 steps_ = pair_.steps(comparing_.tree_horizon());
  Estimate bounds_{0, 0, scoring_.most()};
  closeness::BoundPair variation_{0, 1};
  std::vector<IndexedStep> witness_;
  bool agree_ = false;
  bool wants_episodes_ = false;
  Diff result_;
};

}  // namespace tracegap

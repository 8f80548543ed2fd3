// One pair of models on its way through `diff`.
#pragma once

#include <functional>
#include <optional>

#include "host/belief/bounds/narrower.hpp"
#include "host/core/stopwatch.hpp"
#include "host/methods/closeness/certifier.hpp"
#include "tracegap/diff.hpp"

namespace tracegap {

/// Its steps are called in the order below. Each question's answer must be given before the next
/// step. Its clock runs during its own steps, and by what the answers took.
class PairDiff {
 public:
  /// Takes the progress so far. Any thread may call it.
  using Watcher = std::function<bool(const DiffProgress&)>;

  /// The models and the watcher must outlive it.
  PairDiff(const Model& first, const Model& second, DiffOptions options, double seconds,
           const Watcher& watcher);
  PairDiff(const PairDiff&) = delete;
  PairDiff& operator=(const PairDiff&) = delete;

  /// Seeks the verdict. Asks for the value unless the models agree within the horizon.
  std::optional<ValueQuestion> prove();
  void take_value(ValueAnswer answer, bool is_slow, double seconds);
  /// Closeness needs the total variation too.
  std::optional<ValueQuestion> ask_variation();
  void take_variation(const ValueAnswer& answer, double seconds);
  /// Episodes may have this many threads.
  Diff finish(unsigned threads);

  [[nodiscard]] double seconds_spent() const { return spent_; }
  /// Those that are left for narrowing.
  [[nodiscard]] double seconds_to_narrow() const;
  /// While a question is being answered.
  [[nodiscard]] DiffProgress progress(double share_of_narrowing) const;

 private:
  class Timed;

  bool settle_verdict();
  void seek_far_witness(u32 equal_length);
  void confirm(const std::vector<IndexedStep>& trace);
  void take_witness(const std::vector<IndexedStep>& trace, const std::array<double, 2>& last_step);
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
  const Model& first_;
  const Model& second_;
  DiffOptions options_;
  const CompareOptions& comparing_;
  double seconds_;
  const Watcher& watcher_;
  u64 memory_;
  AlignedPair pair_;
  Predictors systems_;
  Scoring scoring_;
  u32 steps_;
  double spent_;
  Estimate bounds_;
  closeness::Interval variation_{0, 1};
  std::vector<IndexedStep> witness_;
  std::vector<Policy::Node> tester_{Policy::Node{0, {}}};
  bool agree_ = false;
  bool wants_episodes_ = false;
  Diff result_;
};

}  // namespace tracegap

// A search for good testers, with exact beliefs and rewards. Each gives a certain lower bound.
#pragma once

#include <memory>
#include <optional>

#include "host/belief/search/cpu_forest.hpp"
#include "host/belief/search/directed_traces.hpp"
#include "kernels/cuda/gpu.hpp"

namespace tracegap::belief {

using kernels::beliefs::Objective;
using kernels::beliefs::Scorer;

Scorer scorer_for(const AlignedPair& pair, Objective objective, double gamma);

struct Subject {
  /// They must outlive the search, which is far quicker if they are `tabulated`.
  const Predictors* systems;
  Scorer scorer;
  u32 steps;  ///< The horizon, plus 1 for a reset step.
};

struct BestTester {
  std::vector<Policy::Node> policy;
  /// The history and the action that add most to the value, if any add something.
  std::optional<std::pair<std::vector<IndexedStep>, u32>> weightiest;
};

/// Searches many pairs together, in passes of growing effort. What a whole pass finds for a pair
/// does not depend on the other pairs, the threads or the device.
class BeliefSearch {
 public:
  /// With a budget, a pair ends with the pass that reaches so many histories. A pass that would
  /// take it to four times as many is cut short.
  BeliefSearch(std::span<const Subject> subjects, u64 max_bytes, std::optional<u64> budget,
               const kernels::Workers& workers);

  /// Puts the histories of each pair's traces in its tree, as far as the horizon. Only on the CPU.
  /// Each pair's first trace comes whatever `keep_going` says. Any thread may call the two.
  void seed(
      const std::function<std::vector<Trace>(u32 pair)>& traces_for,
      const std::function<bool()>& keep_going = [] { return true; });
  /// Any thread may call `keep_going`. What a pass leaves undone, the next one does.
  void run_pass(const std::function<bool()>& keep_going);
  /// The pair takes no part in later passes.
  void retire(u32 pair) { records_[pair].is_retired = true; }

  /// Whether all the systems have the tables that a GPU needs.
  [[nodiscard]] bool suits_gpu() const;
  /// Goes on there, in at most so much of its memory. This and later calls may throw
  /// `kernels::GpuError`.
  void move_to(kernels::Gpu& gpu, u64 max_bytes);
  /// Forgets all that was found on the GPU.
  void return_to_cpu();
  [[nodiscard]] bool is_on_gpu() const { return on_gpu_ != nullptr; }

  /// The value of the best tester so far.
  [[nodiscard]] double lower(u32 pair) const { return forest().root(pair).lower; }
  /// What the last three quarters of the histories added to that, as a share of it.
  [[nodiscard]] double recent_gain(u32 pair) const;
  [[nodiscard]] u64 histories(u32 pair) const { return pairs_[pair].histories; }
  [[nodiscard]] bool has_spent_budget(u32 pair) const {
    return budget_ && histories(pair) >= *budget_;
  }
  [[nodiscard]] bool was_cut(u32 pair) const {
    return histories(pair) >= pairs_[pair].most_histories;
  }
  [[nodiscard]] bool can_go_on(u32 pair) const;
  [[nodiscard]] bool out_of_memory() const { return forest().is_full(); }
  /// Of the CPU, in nanoseconds that are reckoned from the models alone.
  [[nodiscard]] u64 work() const { return on_cpu_.work(); }
  /// A GPU may find testers too large for the host's memory. Their least rewarding parts are then
  /// left out.
  [[nodiscard]] std::vector<BestTester> best_testers();

 private:
  struct Milestone {
    u64 histories;
    double lower;
  };
  struct PassRecord {
    double effort = 0;  ///< Of the last whole pass.
    std::vector<Milestone> passes;
    bool is_retired = false;
  };

  [[nodiscard]] const Forest& forest() const { return *in_use_; }
  [[nodiscard]] double next_effort(u32 pair) const;
  void rescale(u32 pair);

  std::vector<const Predictors*> systems_;
  u64 max_bytes_;
  std::optional<u64> budget_;
  const kernels::Workers& workers_;
  std::vector<Pair> pairs_;
  std::vector<PassRecord> records_;
  CpuForest on_cpu_;
  std::unique_ptr<Forest> on_gpu_;
  Forest* in_use_ = &on_cpu_;
  std::pair<std::vector<Pair>, std::vector<PassRecord>> before_moving_;
};

}  // namespace tracegap::belief

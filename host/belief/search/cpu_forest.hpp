#pragma once

#include <atomic>
#include <deque>

#include "host/belief/search/walker.hpp"
#include "kernels/paged_array.hpp"
#include "kernels/workers.hpp"

namespace tracegap::belief {

/// The threads share the tasks of the levels near the roots. One that takes a task with little of
/// the effort works off all below it alone, so that its beliefs stay in that core's cache.
class CpuForest final : public Forest {
 public:
  /// The systems and the workers must outlive it.
  CpuForest(std::vector<const Predictors*> systems, u32 most_steps, u64 max_bytes,
            const kernels::Workers& workers);

  bool run_pass(std::span<Pair> pairs, const std::function<bool()>& keep_going) override;
  [[nodiscard]] const Node& root(u32 pair) const override {
    return kernels::beliefs::node_at(state_.cells, pair + 1);
  }
  [[nodiscard]] bool is_full() const override { return state_.used > most_cells_; }
  std::vector<Test> best_tests(double least_share) override;

  /// Between passes, gives each pair's tree to one thread's walker.
  void for_each_tree(std::span<Pair> pairs, const std::function<void(u32, Walker&)>& tend);

  [[nodiscard]] std::span<const Cell> cells() const {
    return cells_.span().first(std::min<u64>(state_.used, state_.room));
  }
  /// In nanoseconds, reckoned from the sizes of the beliefs.
  [[nodiscard]] u64 work() const { return state_.work; }

 private:
  class SharedLevels;

  void make_room();

  const kernels::Workers& workers_;
  u64 most_cells_;
  u64 level_bytes_;
  kernels::PagedArray<Cell> cells_;
  PassState state_;
  std::deque<Walker> walkers_;
  std::vector<TaskLevel> levels_;
};

}  // namespace tracegap::belief

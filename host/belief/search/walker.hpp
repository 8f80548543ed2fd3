// One CPU thread's part in a pass of the belief search.
#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "host/belief/search/pair_forecaster.hpp"

namespace tracegap::belief {

using kernels::beliefs::Cell;
using kernels::beliefs::Edge;
using kernels::beliefs::Forest;
using kernels::beliefs::Node;
using kernels::beliefs::Pair;
using kernels::beliefs::Task;
using kernels::beliefs::Test;

/// What the threads share.
struct PassState {
  std::vector<const Predictors*> systems;
  std::span<Pair> pairs;
  const std::function<bool()>* keep_going = nullptr;
  Cell* cells = nullptr;
  u64 room = 0;
  std::atomic<bool> is_stopped = false;
  /// It passes `room` once a request has been refused.
  alignas(64) std::atomic<u64> used = 0;
  std::atomic<u64> work = 0;
};

/// Tasks of one depth, with their parents' beliefs.
struct TaskLevel {
  std::vector<Task> tasks;
  std::vector<Weighted> beliefs;
  std::size_t taken = 0;

  [[nodiscard]] bool is_exhausted() const { return taken == tasks.size(); }
  /// An empty level always has.
  [[nodiscard]] bool has_room(std::size_t most_tasks, u64 most_bytes) const {
    return tasks.size() < most_tasks && beliefs.size() * sizeof(Weighted) <= most_bytes;
  }
  void take_over(TaskLevel& other);
  void back_up(const PassState& state, u32 depth);
  void clear();
};

class alignas(64) Walker {
 public:
  Walker(PassState& state, u32 most_steps, u64 level_bytes);

  /// Visits a task of `level` and all that is due below it, and backs their values up.
  void work_off(const Task& task, const TaskLevel& level, u32 depth);
  /// Visits the task and no more. The caller must take its children over.
  TaskLevel& visit_alone(Task& task, const TaskLevel& level, u32 depth);
  /// Values a history and those on the way to it, whatever the effort.
  void plant(u32 pair, std::span<const IndexedStep> trace);

  /// Asks `keep_going` about once a millisecond.
  bool may_go_on();

  // For `kernels::beliefs::work_off`.
  u32 descend(u32 from);
  [[nodiscard]] bool is_exhausted(u32 depth) const { return levels_[depth].is_exhausted(); }
  void back_up(u32 depth) { levels_[depth].back_up(state_, depth); }

  // For `kernels::beliefs::Visit`.
  u32 allocate(u32 cells);
  [[nodiscard]] u32 child(u32 /*first*/, u32 observation) const { return children_[observation]; }
  static u32 link(Edge& edge, u32 child) { return std::exchange(edge.child, child); }
  void queue(Task task);

 private:
  void visit(Task& task, const TaskLevel& level, u32 depth, const IndexedStep* wanted = nullptr);
  void update(const Task& task, const TaskLevel& level, u32 depth);
  void branch(const kernels::beliefs::Visit& visit, u32 action,
              const kernels::beliefs::Forecast& forecast, u32 wanted);
  void report(u32 pair);
  [[nodiscard]] bool has_spent(u32 pair) const;

  PassState& state_;
  u64 level_bytes_;
  std::vector<TaskLevel> levels_;
  u32 next_cell_ = 0;
  u32 cells_left_ = 0;
  u64 histories_ = 0;
  u64 work_ = 0;
  u64 work_since_poll_ = 0;

  // Of the visit in hand.
  std::array<Belief, 2> beliefs_;
  PairForecaster forecaster_;
  std::vector<Edge> scored_;
  std::vector<float> efforts_;
  std::vector<u32> children_;  ///< By observation, for one edge. Otherwise it is all 0.
  TaskLevel* next_ = nullptr;
  std::optional<u64> beliefs_in_next_;
};

}  // namespace tracegap::belief

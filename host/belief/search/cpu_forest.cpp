#include "host/belief/search/cpu_forest.hpp"

#include <algorithm>
#include <mutex>

namespace tracegap::belief {
namespace {

/// The beliefs of waiting tasks get this part of the memory.
constexpr u64 kMemoryPerLevelsByte = 8;
/// A task is light if it has less than one part in this many of a thread's share of the effort.
constexpr float kLightTasksPerThread = 32;
/// Enough that the threads seldom wait for the last.
constexpr std::size_t kSharedPieceTasks = 4096;
/// Address space is taken ahead of need, so that a pass seldom runs out of it.
constexpr u64 kLeastCells = 1 << 20;
constexpr u64 kRoomPerUsedCell = 8;

}  // namespace

class CpuForest::SharedLevels {
 public:
  SharedLevels(CpuForest& forest, std::size_t roots)
      : forest_(forest),
        levels_(forest.levels_),
        threads_(forest.workers_.size()),
        light_share_(static_cast<float>(roots) /
                     (kLightTasksPerThread * static_cast<float>(threads_))) {}

  u32 descend(u32 from) {
    u32 depth = from;
    for (; !is_exhausted(depth) && !forest_.state_.is_stopped; ++depth) visit_piece(depth);
    return depth + 1;
  }

  [[nodiscard]] bool is_exhausted(u32 depth) const { return levels_[depth].is_exhausted(); }
  void back_up(u32 depth) { levels_[depth].back_up(forest_.state_, depth); }

 private:
  void visit_piece(u32 depth) {
    TaskLevel& level = levels_[depth];
    TaskLevel& next = levels_[depth + 1];
    if (level.taken == 0) std::ranges::stable_sort(level.tasks, std::greater(), &Task::effort);
    std::atomic<std::size_t> taken = level.taken;
    std::atomic<bool> is_next_full = false;
    std::mutex next_mutex;
    const std::size_t takers = std::min(threads_, level.tasks.size() - level.taken);
    forest_.workers_.for_ranges(takers, 1, [&](std::size_t, std::size_t, std::size_t worker) {
      Walker& walker = forest_.walkers_[worker];
      for (std::size_t i = 0;
           !is_next_full && walker.may_go_on() && (i = taken++) < level.tasks.size();) {
        Task& task = level.tasks[i];
        if (threads_ == 1 || task.effort < light_share_ * forest_.state_.pairs[task.pair].effort) {
          walker.work_off(task, level, depth);
          continue;
        }
        TaskLevel& children = walker.visit_alone(task, level, depth);
        const std::scoped_lock lock(next_mutex);
        next.take_over(children);
        if (!next.has_room(kSharedPieceTasks, forest_.level_bytes_)) is_next_full = true;
      }
    });
    level.taken = std::min<std::size_t>(taken, level.tasks.size());
  }

  CpuForest& forest_;
  std::vector<TaskLevel>& levels_;
  std::size_t threads_;
  float light_share_;
};

CpuForest::CpuForest(std::vector<const Predictors*> systems, u32 most_steps, u64 max_bytes,
                     const kernels::Workers& workers)
    : workers_(workers),
      most_cells_(std::clamp<u64>((max_bytes - max_bytes / kMemoryPerLevelsByte) / sizeof(Cell),
                                  systems.size() + 1, ~u32{0})),
      level_bytes_(max_bytes / kMemoryPerLevelsByte / most_steps / 2),
      levels_(most_steps + 1) {
  state_.used = systems.size() + 1;
  state_.systems = std::move(systems);
  make_room();
  for (u32 pair = 0; pair < state_.systems.size(); ++pair)
    kernels::beliefs::node_at(state_.cells, pair + 1) = {1, 0, 0, 1, 0, 0, 0, 0};
  for (std::size_t worker = 0; worker < workers.size(); ++worker)
    walkers_.emplace_back(state_, most_steps, level_bytes_ / workers.size());
}

void CpuForest::make_room() {
  const u64 wanted = std::min(std::max(state_.used * kRoomPerUsedCell, kLeastCells), most_cells_);
  state_.room = std::max(state_.room, wanted);
  cells_.resize(state_.room);
  state_.cells = cells_.data();
}

bool CpuForest::run_pass(std::span<Pair> pairs, const std::function<bool()>& keep_going) {
  make_room();
  state_.pairs = pairs;
  state_.keep_going = &keep_going;
  state_.is_stopped = false;
  for (u32 pair = 0; pair < pairs.size(); ++pair) {
    if (pairs[pair].effort > 0)
      levels_[0].tasks.push_back(kernels::beliefs::root_task(pair, pairs[pair].effort));
  }
  SharedLevels levels(*this, levels_[0].tasks.size());
  kernels::beliefs::work_off(levels, 0, [&] { return !state_.is_stopped; });
  return !state_.is_stopped;
}

void CpuForest::for_each_tree(std::span<Pair> pairs,
                              const std::function<void(u32, Walker&)>& tend) {
  make_room();
  state_.pairs = pairs;
  workers_.for_ranges(pairs.size(), 1, [&](std::size_t pair, std::size_t, std::size_t worker) {
    tend(static_cast<u32>(pair), walkers_[worker]);
  });
}

std::vector<Test> CpuForest::best_tests(double least_share) {
  std::vector<Test> tests;
  tests.reserve(state_.systems.size());
  for (u32 pair = 0; pair < state_.systems.size(); ++pair)
    tests.push_back(kernels::beliefs::root_test(pair, root(pair)));
  for (u32 place = 0; place < tests.size(); ++place) {
    Test test = tests[place];
    kernels::beliefs::read_out(state_.cells, test, place, least_share,
                               [&](const Test& child) { tests.push_back(child); });
    tests[place] = test;
  }
  return tests;
}

}  // namespace tracegap::belief

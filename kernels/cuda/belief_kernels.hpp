// The belief search's kernels. A block visits a history, and a warp backs one up.
#pragma once

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "kernels/beliefs/filter.hpp"
#include "kernels/beliefs/rules.hpp"
#include "kernels/cuda/belief_forest.hpp"
#include "kernels/cuda/calls.hpp"

namespace tracegap::kernels::beliefs {

inline constexpr u32 kMostVisitThreads = 1024;
inline constexpr u32 kBackUpThreads = 256;

template <class T>
struct FlatRow {
  const T* first;
  u32 count;

  [[nodiscard]] TRACEGAP_HOST_DEVICE const T* data() const { return first; }
  [[nodiscard]] TRACEGAP_HOST_DEVICE u32 size() const { return count; }
  [[nodiscard]] TRACEGAP_HOST_DEVICE const T* begin() const { return first; }
  [[nodiscard]] TRACEGAP_HOST_DEVICE const T* end() const { return first + count; }
};

template <class T>
struct FlatRows {
  const u32* bounds;
  const T* items;

  TRACEGAP_HOST_DEVICE FlatRow<T> operator[](u32 row) const {
    return {items + bounds[row], bounds[row + 1] - bounds[row]};
  }
};

/// A `FlatSystem` on the GPU.
struct FlatSystemView {
  FlatRows<Move> moves;
  FlatRows<Emitted> emissions;
  FlatRows<u32> classes;
  const double* start_weights;
  const u32* shown_bounds;
  const u32* shown_columns;
  const double* shown_chances;
  u32 actions;

  [[nodiscard]] TRACEGAP_HOST_DEVICE FlatRow<Move> from(u32 state, u32 action) const {
    return moves[state * actions + action];
  }
};

struct LevelCounts {
  u32 tasks;
  u32 taken;  ///< It may pass `tasks`.
  u32 entries;
};

/// Where a block's numbers lie, counted in doubles. The two systems' forecasts come first.
struct BlockLayout {
  u32 columns;
  u32 beliefs[2];
  u32 edges;
  u32 efforts;
  u32 size;
};

struct ForestView {
  Cell* cells;
  unsigned long long* used;  ///< It passes `room` once a request has been refused.
  u32 room;
  Pair* pairs;
  const FlatSystemView* sides;  ///< Two for each pair.

  /// Each level has an equal stretch of these. Its entries are the beliefs of its tasks' parents.
  LevelCounts* counts;
  Task* tasks;
  u32* states;
  double* weights;
  u32 level_tasks;
  u32 level_entries;
  /// Past these, no more tasks are taken. The rest holds all that the blocks at work can add.
  u32 enough_tasks;
  u32 enough_entries;

  BlockLayout layout;
  double* block_numbers;  ///< Only where they do not fit in shared memory.
};

struct Warp {
  static constexpr u32 kSize = kWarpLanes;

  [[nodiscard]] __device__ static u32 rank() { return own_lane(); }

  /// Whole warps exchange by shuffles, and leave CUB's storage untouched.
  template <class T, class Operation>
  [[nodiscard]] __device__ static T combine(T value, Operation operation) {
    typename cub::WarpReduce<T>::TempStorage reducing;
    typename cub::WarpScan<T>::TempStorage sharing;
    return cub::WarpScan<T>(sharing).Broadcast(
        cub::WarpReduce<T>(reducing).Reduce(value, operation), 0);
  }
};

/// What a block's threads share about the history in hand.
struct InHand {
  Task task;
  Pair pair;
  u32 place;  ///< Of the task in its level.
  u32 nonzero[2];
  u32 written[2];
  u32 first_entry;  ///< Of its beliefs in the next level.
  bool has_task;
  bool is_leaf;
  bool branches;
};

class HistoryBlock {
 public:
  __device__ HistoryBlock(const ForestView& forest, u32 depth, double* numbers, InHand& hand)
      : forest_(forest), depth_(depth), numbers_(numbers), hand_(hand) {}

  /// For one thread.
  __device__ void take_task() const {
    LevelCounts& level = forest_.counts[depth_];
    const volatile LevelCounts& next = forest_.counts[depth_ + 1];
    hand_.has_task = false;
    while (!hand_.has_task) {
      if (next.tasks > forest_.enough_tasks || next.entries > forest_.enough_entries) return;
      hand_.place = atomicAdd(&level.taken, 1U);
      if (hand_.place >= level.tasks) return;
      hand_.task = own_task();
      hand_.pair = forest_.pairs[hand_.task.pair];
      hand_.has_task = hand_.pair.histories < hand_.pair.most_histories;
    }
    hand_.is_leaf = visit().node().edges == 0;
    if (hand_.is_leaf) atomicAdd(&forest_.pairs[hand_.task.pair].histories, 1ULL);
    hand_.nonzero[0] = hand_.nonzero[1] = hand_.written[0] = hand_.written[1] = 0;
  }

  __device__ void clear(u32 side) const {
    for (u32 i = threadIdx.x; i < columns(); i += blockDim.x) chances(side)[i] = 0;
    for (u32 i = threadIdx.x, size = own_class(side).size(); i < size; i += blockDim.x)
      belief(side)[i] = depth_ == 0 ? system(side).start_weights[i] : 0;
  }

  /// The belief after the task's step. A thread for each entry of the parent's.
  __device__ void update(u32 side) const {
    const Task& task = hand_.task;
    const u64 first =
        u64{depth_} * forest_.level_entries + task.beliefs + u64{side} * task.sizes[0];
    const double scale = 1 / task.chances[side];
    double* sums = belief(side);
    for (u32 i = threadIdx.x; i < task.sizes[side]; i += blockDim.x) {
      const double weight = forest_.weights[first + i] * scale;
      for_each_arrival(system(side), forest_.states[first + i], task.action, task.observation,
                       [&](const Move&, const Emitted& seen, double chance) {
                         atomicAdd(&sums[seen.slot], weight * chance);
                       });
    }
  }

  /// Every column's chance. A warp takes a state's row at a time, and a lane an entry. Neighbouring
  /// states mostly have the same columns, so a lane adds in a register until its column changes.
  __device__ void forecast(u32 side) const {
    constexpr u32 kHeld = 3;
    const u32* shown_columns = system(side).shown_columns;
    const double* shown_chances = system(side).shown_chances;
    const FlatRow<u32> states = own_class(side);
    double* sums = chances(side);
    const u32 lane = Warp::rank();
    u32 held_column[kHeld] = {};
    double held[kHeld] = {};
    u32 nonzero = 0;
    for (u32 base = threadIdx.x - lane; base < states.size(); base += blockDim.x) {
      const double own = base + lane < states.size() ? belief(side)[base + lane] : 0;
      u32 own_begin = 0;
      u32 own_end = 0;
      if (own > 0) {
        const u32* bounds = system(side).shown_bounds + states.first[base + lane];
        own_begin = bounds[0];
        own_end = bounds[1];
      }
      u32 mask = __ballot_sync(kAllLanes, own > 0);
      nonzero += __popc(mask);
      for (; mask != 0; mask &= mask - 1) {
        const int source = __ffs(static_cast<int>(mask)) - 1;
        const double weight = __shfl_sync(kAllLanes, own, source);
        const u32 begin = __shfl_sync(kAllLanes, own_begin, source) + lane;
        const u32 end = __shfl_sync(kAllLanes, own_end, source);
        TRACEGAP_UNROLL
        for (u32 k = 0; k < kHeld; ++k) {
          const u32 entry = begin + kWarpLanes * k;
          if (entry >= end) break;
          const u32 column = shown_columns[entry];
          if (column != held_column[k]) {
            if (held[k] != 0) atomicAdd(&sums[held_column[k]], held[k]);
            held_column[k] = column;
            held[k] = 0;
          }
          held[k] += weight * shown_chances[entry];
        }
        for (u32 entry = begin + kWarpLanes * kHeld; entry < end; entry += kWarpLanes)
          atomicAdd(&sums[shown_columns[entry]], weight * shown_chances[entry]);
      }
    }
    TRACEGAP_UNROLL
    for (u32 k = 0; k < kHeld; ++k) {
      if (held[k] != 0) atomicAdd(&sums[held_column[k]], held[k]);
    }
    if (lane == 0 && nonzero != 0) atomicAdd(&hand_.nonzero[side], nonzero);
  }

  /// A team for each action.
  template <class Team>
  __device__ void score() const {
    const Visit own = visit();
    for (u32 action = threadIdx.x / Team::kSize; action < own.choices();
         action += blockDim.x / Team::kSize) {
      const Edge edge = own.score(Team{}, forecast_of(action));
      if (Team::rank() == 0) scored()[action] = edge;
    }
  }

  /// For one warp.
  __device__ void plan() {
    const Visit own = visit();
    const bool branches = own.appraise(Warp{}, hand_.is_leaf ? scored() : own.edges(), efforts()) &&
                          (!hand_.is_leaf || own.keep(Warp{}, scored(), *this));
    if (threadIdx.x != 0) return;
    hand_.branches = branches;
    if (!branches) return;
    own_task().has_branched = 1;
    hand_.first_entry =
        atomicAdd(&forest_.counts[depth_ + 1].entries, hand_.nonzero[0] + hand_.nonzero[1]);
  }

  /// A belief leaves the block only for children, and without its zeros.
  __device__ void hand_down(u32 side) const {
    const FlatRow<u32> states = own_class(side);
    const u64 first =
        u64{depth_ + 1} * forest_.level_entries + hand_.first_entry + u64{side} * hand_.nonzero[0];
    const u32 lane = Warp::rank();
    for (u32 base = threadIdx.x - lane; base < states.size(); base += blockDim.x) {
      const double weight = base + lane < states.size() ? belief(side)[base + lane] : 0;
      const u32 mask = __ballot_sync(kAllLanes, weight > 0);
      if (mask == 0) continue;
      const u32 before = lane == 0 ? atomicAdd(&hand_.written[side], u32(__popc(mask))) : 0;
      const u64 place =
          first + __shfl_sync(kAllLanes, before, 0) + __popc(mask & ((1U << lane) - 1));
      if (weight == 0) continue;
      forest_.states[place] = states.first[base + lane];
      forest_.weights[place] = weight;
    }
  }

  /// A warp for each action that is due.
  __device__ void branch() {
    const Visit own = visit();
    for (u32 action = threadIdx.x / kWarpLanes; action < own.choices();
         action += blockDim.x / kWarpLanes) {
      if (efforts()[action] > 0)
        own.branch(Warp{}, action, efforts()[action], forecast_of(action), *this);
    }
  }

  // For `Visit`.
  [[nodiscard]] __device__ u32 allocate(u32 cells) const {
    const unsigned long long first =
        atomicAdd(forest_.used, static_cast<unsigned long long>(cells));
    return first + cells <= forest_.room ? static_cast<u32>(first) : 0;
  }
  [[nodiscard]] __device__ u32 child(u32 next, u32 observation) const {
    while (next != 0 && node_at(forest_.cells, next).observation != observation)
      next = node_at(forest_.cells, next).sibling;
    return next;
  }
  __device__ static u32 link(Edge& edge, u32 child) { return atomicExch(&edge.child, child); }
  __device__ void queue(Task task) const {
    task.beliefs = hand_.first_entry;
    task.sizes[0] = hand_.nonzero[0];
    task.sizes[1] = hand_.nonzero[1];
    const u32 place = atomicAdd(&forest_.counts[depth_ + 1].tasks, 1U);
    forest_.tasks[u64{depth_ + 1} * forest_.level_tasks + place] = task;
  }

 private:
  [[nodiscard]] __device__ Task& own_task() const {
    return forest_.tasks[u64{depth_} * forest_.level_tasks + hand_.place];
  }
  [[nodiscard]] __device__ Visit visit() const {
    return {forest_.cells, hand_.pair, hand_.task, depth_};
  }
  [[nodiscard]] __device__ const FlatSystemView& system(u32 side) const {
    return forest_.sides[2 * hand_.task.pair + side];
  }
  [[nodiscard]] __device__ u32 columns() const {
    return hand_.pair.actions * hand_.pair.observations;
  }
  [[nodiscard]] __device__ FlatRow<u32> own_class(u32 side) const {
    const u32 column = hand_.task.action * hand_.pair.observations + hand_.task.observation;
    return system(side).classes[depth_ == 0 ? columns() : column];
  }
  [[nodiscard]] __device__ double* chances(u32 side) const {
    return numbers_ + static_cast<std::size_t>(side * forest_.layout.columns);
  }
  [[nodiscard]] __device__ double* belief(u32 side) const {
    return numbers_ + forest_.layout.beliefs[side];
  }
  [[nodiscard]] __device__ Edge* scored() const {
    return reinterpret_cast<Edge*>(numbers_ + forest_.layout.edges);
  }
  [[nodiscard]] __device__ float* efforts() const {
    return reinterpret_cast<float*>(numbers_ + forest_.layout.efforts);
  }
  [[nodiscard]] __device__ Forecast forecast_of(u32 action) const {
    const u32 first = action * hand_.pair.observations;
    return {{chances(0) + first, chances(1) + first}, nullptr, hand_.pair.observations};
  }

  const ForestView& forest_;
  u32 depth_;
  double* numbers_;
  InHand& hand_;
};

/// Takes the level's tasks until there are none, or the next level is full.
template <bool kInSharedMemory>
__global__ void __launch_bounds__(kMostVisitThreads)
    visit_level(const __grid_constant__ ForestView forest, u32 depth) {
  __shared__ InHand hand;
  double* numbers = kInSharedMemory ? dynamic_shared<double>()
                                    : forest.block_numbers + u64{blockIdx.x} * forest.layout.size;
  HistoryBlock block(forest, depth, numbers, hand);
  for (;;) {
    if (threadIdx.x == 0) block.take_task();
    __syncthreads();
    if (!hand.has_task) return;
    for (u32 side = 0; side < 2; ++side) block.clear(side);
    __syncthreads();
    for (u32 side = 0; side < 2; ++side) block.update(side);
    __syncthreads();
    for (u32 side = 0; side < 2; ++side) block.forecast(side);
    __syncthreads();
    if (hand.is_leaf) {
      hand.pair.observations > kWarpLanes ? block.score<Warp>() : block.score<Alone>();
      __syncthreads();
    }
    if (threadIdx.x < kWarpLanes) block.plan();
    __syncthreads();
    if (!hand.branches) continue;
    for (u32 side = 0; side < 2; ++side) block.hand_down(side);
    block.branch();
    __syncthreads();
  }
}

static __global__ void __launch_bounds__(kBackUpThreads)
    back_up_level(const __grid_constant__ ForestView forest, u32 depth) {
  const Task* tasks = forest.tasks + u64{depth} * forest.level_tasks;
  const u32 warps = gridDim.x * blockDim.x / kWarpLanes;
  for (u32 i = (blockIdx.x * blockDim.x + threadIdx.x) / kWarpLanes; i < forest.counts[depth].tasks;
       i += warps) {
    if (tasks[i].has_branched != 0)
      Visit(forest.cells, forest.pairs[tasks[i].pair], tasks[i], depth).back_up(Warp{});
  }
}

/// Reads out one test, and lists its children. A scan could place them without atomics, but CUB's
/// spills registers on sm_90.
struct ReadOutTest {
  Cell* cells;
  double least_share;
  Test* tests;
  u32* count;

  __device__ void operator()(u32 place) const {
    read_out(cells, tests[place], place, least_share,
             [&](const Test& child) { tests[atomicAdd(count, 1U)] = child; });
  }
};

}  // namespace tracegap::kernels::beliefs

// The vector form of the episode. A lane is a process, and a batch of processes advances one step
// at a time, so the loads of one stage are independent and their cache misses overlap.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/counts.hpp"
#include "kernels/cpu/novel_log.hpp"
#include "kernels/frozen_tree.hpp"
#include "kernels/single.hpp"
#include "kernels/views.hpp"

namespace tracegap::kernels {

/// Where one thread counts one system's steps.
struct Counters {
  /// The thread's own counts of the first slots, which are the oldest and busiest.
  std::span<u32> own;
  CountPair* shared;  ///< Takes the later slots' counts, atomically.
  u32 system;
  std::vector<Place>* opened;  ///< The places whose count, own or shared, it was first to raise.
  NovelLog* novel;

  /// Returns the count that was there.
  [[nodiscard]] u32 add_shared(u32 slot, u32 amount) const {
    return std::atomic_ref(shared[slot][system]).fetch_add(amount, std::memory_order_relaxed);
  }

  /// `amount` must not be 0.
  void add(u32 edge, u32 slot, u32 amount) const {
    const u32 before =
        slot < own.size() ? std::exchange(own[slot], own[slot] + amount) : add_shared(slot, amount);
    if (before == 0) opened->push_back({edge, slot});
  }
};

/// Runs the two processes of `system` in each of `count` episodes, and counts their last steps.
using Wavefront = void (*)(const Job& job, u32 system, u64 first, u64 count,
                           const Counters& counters);

/// The same for the singles from `first` to `first + count - 1` of a list.
using SinglesWavefront = void (*)(const Job& job, u32 system, const Singles& singles, u64 first,
                                  u64 count, const Counters& counters);

/// The same for the paper's episode, which counts every step, in both of a slot's counts.
using CountersPair = std::array<Counters, 2>;
using PaperWavefront = void (*)(const Job& job, u32 dead, u64 first, u64 count,
                                const CountersPair& counter_sets);

struct VectorTarget {
  std::string name;
  Wavefront run;
  SinglesWavefront run_singles;
  PaperWavefront run_paper;
};

/// The instruction sets that this build and this CPU share, best first.
std::vector<VectorTarget> vector_targets();

}  // namespace tracegap::kernels

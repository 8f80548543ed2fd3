// The vector form of the episode. A lane is a process, and a batch of processes advances one step
// at a time, so the loads of one stage are independent and their cache misses overlap.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "kernels/counts.hpp"
#include "kernels/cpu/novel_log.hpp"
#include "kernels/single.hpp"
#include "kernels/views.hpp"

namespace tracegap::kernels {

/// A slot's link beside its count, so that a step touches one cache line for both.
struct Tally {
  u32 link;
  u32 count;
};

/// Where one thread counts one system's steps.
struct Counters {
  std::span<Tally>
      own;            ///< The thread's copy of the first slots, which are the oldest and busiest.
  CountPair* shared;  ///< Takes the later slots' counts, atomically.
  NovelLog* novel;
};

/// Runs the two processes of `system` in each of `count` episodes.
using Wavefront = void (*)(const Job& job, u32 system, u64 first, u64 count,
                           const Counters& counters);

/// The same for the singles from `first` to `first + count - 1` of a list.
using SinglesWavefront = void (*)(const Job& job, u32 system, const Singles& singles, u64 first,
                                  u64 count, const Counters& counters);

/// The same for the paper's episode, which fills both of a slot's counts at once.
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

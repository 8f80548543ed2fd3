// How a GPU's thread runs an episode, and how a warp counts where its processes ended.
#pragma once

#include "kernels/cuda/calls.hpp"
#include "kernels/cuda/launch.hpp"
#include "kernels/episode.hpp"

namespace tracegap::kernels {

/// One process in two registers. As a recorder it remembers only the last step.
struct Walker {
  static constexpr u32 kEnded = 1U << 30;
  static constexpr u32 kNovel = 1U << 31;

  /// Its node; or at the end, `kEnded` plus a slot, or `kNovel` plus an edge. No step is counted at
  /// slot 0, so the default is a process that never ran.
  u32 place = kEnded;
  /// After a novel observation, this holds that.
  u32 state = 0;

  __device__ void count(u32 slot, u32 /*system*/) { place = kEnded | slot; }
  __device__ void novel(u64 key) {
    place = kNovel | static_cast<u32>(key >> 32);
    state = static_cast<u32>(key) >> 1;
  }

  __device__ void step(const Job& job, u32 system, u32 action_word, u32 word) {
    u32 node = place;
    take_step(job, system, action_word, word, node, state, *this);
    if (node != 0) place = node;
  }
};

/// `run_episode`, unrolled by Philox's blocks of four draws so that no word moves between
/// registers.
__device__ inline void walk_episode(const Job& job, u64 episode, Walker (&walkers)[kProcesses]) {
  u32 action_word = 0;
  bool goes_on = true;
  for (u32 block = 0; goes_on; ++block) {
#ifdef __CUDA_ARCH__
    // Otherwise nvcc hoists Philox's first products out of the loop, and must spill them.
    asm volatile("" : "+l"(episode));
#endif
    const Block tester =
        random_block(job.seed, tester_name(episode, job.tree.cohort), Purpose::kAction, block);
    Block draws[kProcesses];
    TRACEGAP_UNROLL
    for (u32 process = 0; process < kProcesses; ++process) {
      draws[process] = random_block(job.seed, process_name(episode, process % 2),
                                    purpose_of(process / 2), block);
    }
    TRACEGAP_UNROLL
    for (u32 k = 0; k < kDrawsPerBlock; ++k) {
      TRACEGAP_UNROLL
      for (u32 process = 0; process < kProcesses; ++process) {
        Walker& walker = walkers[process];
        const u32 word = draws[process].word[k];
        if (block == 0 && k == 0) {
          walker = {0, draw_start(job.systems[process / 2], word)};
        } else if (walker.place < Walker::kEnded) {
          walker.step(job, process / 2, action_word, word);
        }
      }
      action_word = tester.word[k];
    }
    goes_on = min(min(walkers[0].place, walkers[1].place),
                  min(walkers[2].place, walkers[3].place)) < Walker::kEnded;
  }
}

/// Lanes that count the same thing make one atomic addition between them.
class WarpCounter {
 public:
  __device__ explicit WarpCounter(const Part& part) : part_(part) {}

  /// The whole warp must call it.
  __device__ void count_last_step(const Walker& walker, u32 system) {
    const u32 peers = __match_any_sync(kAllLanes, walker.place);
    if (walker.place >= Walker::kNovel) {
      add_novel(__match_any_sync(peers, walker.state),
                novel_key(walker.place - Walker::kNovel, walker.state, system));
    } else if (walker.place != Walker::kEnded) {
      add(peers, walker.place - Walker::kEnded, system);
    }
  }

  // As a recorder of every step, it merges the lanes that happen to come together.

  __device__ void count(u32 slot, u32 system) const {
    add(__match_any_sync(__activemask(), 2 * slot + system), slot, system);
  }
  __device__ void novel(u64 key) { add_novel(__match_any_sync(__activemask(), key), key); }

  /// The keys that this thread has entered in the table since the last call.
  __device__ u32 take_new_keys() {
    const u32 keys = new_keys_;
    new_keys_ = 0;
    return keys;
  }

 private:
  __device__ static bool leads(u32 peers) {
    return own_lane() + 1 == static_cast<u32>(__ffs(peers));
  }

  __device__ void add(u32 peers, u32 slot, u32 system) const {
    if (leads(peers)) atomicAdd(&part_.counts[slot].count[system], __popc(peers));
  }

  __device__ void add_novel(u32 peers, u64 key) {
    if (!leads(peers)) return;
    constexpr u64 kGoldenRatio = 0x9e3779b97f4a7c15;
    const unsigned long long wanted = key | 1;
    u32 place = column_for(static_cast<u32>(wanted * kGoldenRatio >> 32), part_.novel_size);
    for (;; place = place + 1 == part_.novel_size ? 0 : place + 1) {
      const unsigned long long found = atomicCAS(&part_.novel[place].key, 0ULL, wanted);
      if (found == 0) ++new_keys_;
      if (found == 0 || found == wanted) break;
    }
    atomicAdd(&part_.novel[place].count[key % 2], __popc(peers));
  }

  const Part& part_;
  u32 new_keys_ = 0;
};

}  // namespace tracegap::kernels

// A process that has left its crowd, and walks the rest of the tree alone. This is the definition:
// every back end must produce the counts that it produces.
#pragma once

#include "kernels/episode.hpp"

namespace tracegap::kernels {

struct Single {
  u32 node;
  u32 state;
  u32 tester;  ///< Singles with one tester take the same action wherever they meet.
};

/// The most singles in one list.
inline constexpr u32 kMaxSingles = u32{1} << 21;

/// Some of one system's singles. They are sorted by tester.
struct Singles {
  const Single* list;
  u32 count;
  u64 first_name;    ///< The others' names count on from it.
  u64 first_tester;  ///< The name of tester 0.
};

/// Tells `recorder` of each step, as `run_episode` does. A single has no start to draw, so its
/// draw t picks the step that its tester's draw t acts in.
template <class Recorder>
TRACEGAP_HOST_DEVICE void run_single(const Job& job, u32 system, const Singles& singles, u32 index,
                                     Recorder& recorder) {
  Single single = singles.list[index];
  DrawStream draws;
  DrawStream tester;
  for (u32 step = 0; step == 0 || single.node != 0; ++step) {
    const u32 action_word =
        tester.next(job.seed, singles.first_tester + single.tester, Purpose::kAction, step);
    const u32 word = draws.next(job.seed, singles.first_name + index, purpose_of(system), step);
    take_step(job, system, action_word, word, single.node, single.state, recorder);
  }
}

}  // namespace tracegap::kernels

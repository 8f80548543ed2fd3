// One episode of the four coupled processes. This is the definition: every back end must produce
// the counts that it produces.
#pragma once

#include "kernels/portability.hpp"
#include "kernels/random.hpp"
#include "kernels/views.hpp"

namespace tracegap::kernels {

inline constexpr u32 kProcesses = 4;

/// Names an observation that has no slot yet. Keys sort by edge, then observation, then system.
TRACEGAP_HOST_DEVICE u64 novel_key(u32 edge, u32 observation, u32 system) {
  return u64{edge} << 32 | observation << 1 | system;
}

/// The process's draw for a step, or with step 0 for its start.
TRACEGAP_HOST_DEVICE u32 next_word(DrawStream& draws, const Job& job, u64 episode, u32 process,
                                   u32 step) {
  return draws.next(job.seed, process_name(episode, process % 2), purpose_of(process / 2), step);
}

/// Moves a process one step. Its node becomes 0 where the tree ends.
template <class Recorder>
TRACEGAP_HOST_DEVICE void take_step(const Job& job, u32 system, u32 action_word, u32 word,
                                    u32& node, u32& state, Recorder& recorder) {
  const auto [action, row] = draw(job.tree.choices, node, job.tree.actions, action_word);
  const auto [observation, next] = draw_step(job.systems[system], state, action, word);
  state = next;
  const u32 slot = slot_for(row, observation);
  const u32 link = job.tree.links[slot];
  if (link_tag(link) == tag_for(row, observation)) {
    recorder.count(slot, system);
    node = link_child(link);
  } else {
    recorder.novel(novel_key(node + action, observation, system));
    node = 0;
  }
}

/// Runs one episode, and tells `recorder` of each step by `count(slot, system)` or `novel(key)`.
/// A process ends where the tree ends, so the horizon is the host's business alone.
template <class Recorder>
TRACEGAP_HOST_DEVICE void run_episode(const Job& job, u64 episode, Recorder& recorder) {
  DrawStream draws[kProcesses];
  u32 states[kProcesses];
  u32 nodes[kProcesses] = {};
  TRACEGAP_UNROLL
  for (u32 process = 0; process < kProcesses; ++process) {
    states[process] =
        draw_start(job.systems[process / 2], next_word(draws[process], job, episode, process, 0));
  }
  DrawStream tester;

  for (u32 step = 1; step == 1 || (nodes[0] | nodes[1] | nodes[2] | nodes[3]) != 0; ++step) {
    const u32 action_word =
        tester.next(job.seed, tester_name(episode, job.tree.cohort), Purpose::kAction, step - 1);
    TRACEGAP_UNROLL
    for (u32 process = 0; process < kProcesses; ++process) {
      if (step > 1 && nodes[process] == 0) continue;
      const u32 word = next_word(draws[process], job, episode, process, step);
      take_step(job, process / 2, action_word, word, nodes[process], states[process], recorder);
    }
  }
}

struct ConditionedEpisode {
  static constexpr u32 kExtraObservations = 0;

  template <class Recorder>
  TRACEGAP_HOST_DEVICE void operator()(const Job& job, u64 episode, Recorder& recorder) const {
    run_episode(job, episode, recorder);
  }
};

}  // namespace tracegap::kernels

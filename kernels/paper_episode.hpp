// The episode of the paper's method.
#pragma once

#include "kernels/episode.hpp"

namespace tracegap::kernels {

/// The paper's own loop. All four processes follow the history that the two originals share, and
/// the clones run freely. A slot's first counter takes the steps, and its second the clones that
/// saw something else than their originals.
template <class Recorder>
TRACEGAP_HOST_DEVICE void run_paper_episode(const Job& job, u32 dead, u64 episode,
                                            Recorder& recorder) {
  DrawStream draws[kProcesses];
  u32 states[kProcesses];
  TRACEGAP_UNROLL
  for (u32 process = 0; process < kProcesses; ++process) {
    states[process] =
        draw_start(job.systems[process / 2], next_word(draws[process], job, episode, process, 0));
  }
  DrawStream tester;

  for (u32 step = 1, node = 0; step == 1 || node != 0; ++step) {
    const u32 action_word =
        tester.next(job.seed, tester_name(episode, job.tree.cohort), Purpose::kAction, step - 1);
    const auto [action, row] = draw(job.tree.choices, node, job.tree.actions, action_word);
    u32 seen[kProcesses];
    TRACEGAP_UNROLL
    for (u32 process = 0; process < kProcesses; ++process) {
      const Drawn outcome = draw_step(job.systems[process / 2], states[process], action,
                                      next_word(draws[process], job, episode, process, step));
      seen[process] = outcome.label;
      states[process] = outcome.target;
    }
    const u32 observation = seen[0] == seen[2] ? seen[0] : dead;
    const u32 strays = (seen[0] != seen[1] ? 1 : 0) + (seen[2] != seen[3] ? 1 : 0);
    const u32 slot = slot_for(row, observation);
    const u32 link = job.tree.links[slot];
    const bool known = link_tag(link) == tag_for(row, observation);
    for (u32 i = 0; i <= strays; ++i) {
      if (known) {
        recorder.count(slot, i == 0 ? 0 : 1);
      } else {
        recorder.novel(novel_key(node + action, observation, i == 0 ? 0 : 1));
      }
    }
    node = known ? link_child(link) : 0;
  }
}

struct PaperEpisode {
  static constexpr u32 kExtraObservations = 1;

  template <class Recorder>
  TRACEGAP_HOST_DEVICE void operator()(const Job& job, u64 episode, Recorder& recorder) const {
    run_paper_episode(job, dead, episode, recorder);
  }

  u32 dead;  ///< The observation that stands for the paper's Dead state: one past the systems' own.
};

}  // namespace tracegap::kernels

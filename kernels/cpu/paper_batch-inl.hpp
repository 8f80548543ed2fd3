// The vector form of `run_paper_episode`. Highway includes this once for each target.
#if defined(TRACEGAP_PAPER_BATCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACEGAP_PAPER_BATCH_INL
#undef TRACEGAP_PAPER_BATCH_INL
#else
#define TRACEGAP_PAPER_BATCH_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/vector_ops-inl.hpp"
#include "kernels/cpu/wavefront.hpp"
#include "kernels/episode.hpp"

#if HWY_TARGET != HWY_SCALAR

HWY_BEFORE_NAMESPACE();
namespace tracegap::kernels::HWY_NAMESPACE {

/// A lane is a whole episode, since its four processes share one node.
class PaperBatch {
 public:
  PaperBatch(const Job& job, u32 dead, const CountersPair& counter_sets)
      : job_(job), dead_(dead), counter_sets_(counter_sets) {}

  /// The episodes must lie within one run of `kMaxCohort`.
  void run(u64 first, u32 episodes) {
    first_ = first;
    alive_ = episodes;
    for (u32 i = 0; i < alive_; i += kLanes) start(i);
    for (u32 step = 1; alive_ > 0; ++step) {
      for (u32 i = 0; i < alive_; i += kLanes) take_step(i, step);
      pack();
    }
  }

 private:
  static constexpr u32 kTester = kProcesses;
  using Lanes = u32[kMaxCohort + 16];

  HWY_INLINE static DrawnLanes pick(const Column* columns, Words indices, Words words) {
    HWY_ALIGN u32 offsets[kLanes];
    store(column_offsets(indices), offsets);
    return resolve(columns, offsets, words);
  }

  /// Draw `index` of a process's stream, or of the tester's.
  HWY_NOINLINE Words next_words(u32 stream, u32 i, u32 index) {
    if (index % kDrawsPerBlock == 0) {
      const Words episodes = load(episodes_ + i);
      const bool tester = stream == kTester;
      const Words names = tester ? hn::AndNot(splat(job_.tree.cohort - 1), episodes)
                                 : hn::Add(hn::Add(episodes, episodes), splat(stream % 2));
      const VectorBlock block = random_blocks(
          job_.seed, static_cast<u32>((tester ? first_ : process_name(first_, 0)) >> 32), names,
          tester ? Purpose::kAction : purpose_of(stream / 2), index / kDrawsPerBlock);
      for (u32 k = 0; k < kDrawsPerBlock; ++k) store(block.word[k], draws_[stream][k] + i);
    }
    return load(draws_[stream][index % kDrawsPerBlock] + i);
  }

  void start(u32 i) {
    store(count_from(static_cast<u32>(first_) + i), episodes_ + i);
    store(splat(0), nodes_ + i);
    for (u32 process = 0; process < kProcesses; ++process) {
      const SystemView& system = job_.systems[process / 2];
      const Words words = next_words(process, i, 0);
      const Words columns = multiply_high(words, splat(system.size - system.start));
      store(pick(system.columns + system.start, columns, words).targets, states_[process] + i);
    }
  }

  void take_step(u32 i, u32 step) {
    const Words choice = next_words(kTester, i, step - 1);
    const DrawnLanes chosen =
        pick(job_.tree.choices,
             hn::Add(load(nodes_ + i), multiply_high(choice, splat(job_.tree.actions))), choice);
    HWY_ALIGN u32 seen[kProcesses][kLanes];
    for (u32 process = 0; process < kProcesses; ++process) {
      const SystemView& system = job_.systems[process / 2];
      Words words = next_words(process, i, step);
      DrawnLanes outcome = pick(system.columns,
                                hn::Add(hn::Mul(chosen.labels, splat(system.plane)),
                                        span_columns(load(states_[process] + i), words)),
                                words);
      if (system.arrivals != 0) {
        words = hn::Mul(words, splat(kLatticeMultiplier));
        outcome =
            pick(system.columns + system.arrivals, span_columns(outcome.targets, words), words);
      }
      store(outcome.labels, seen[process]);
      store(outcome.targets, states_[process] + i);
    }
    HWY_ALIGN u32 actions[kLanes];
    HWY_ALIGN u32 rows[kLanes];
    store(chosen.labels, actions);
    store(chosen.targets, rows);
    for (u32 k = 0; k < kLanes && i + k < alive_; ++k) {
      nodes_[i + k] =
          record(nodes_[i + k] + actions[k], rows[k], seen[0][k] == seen[2][k] ? seen[0][k] : dead_,
                 (seen[0][k] != seen[1][k] ? 1 : 0) + (seen[2][k] != seen[3][k] ? 1 : 0));
    }
  }

  /// Returns the child.
  u32 record(u32 edge, u32 row, u32 observation, u32 strays) {
    const u32 slot = slot_for(row, observation);
    const u32 link = job_.tree.links[slot];
    if (link_tag(link) != tag_for(row, observation)) {
      for (u32 i = 0; i <= strays; ++i)
        counter_sets_[0].novel->add(novel_key(edge, observation, i == 0 ? 0 : 1));
      return 0;
    }
    counter_sets_[0].add(edge, slot, 1);
    if (strays != 0) counter_sets_[1].add(edge, slot, strays);
    return link_child(link);
  }

  void pack() {
    const WordTag tag;
    u32 kept = 0;
    for (u32 i = 0; i < alive_; i += kLanes) {
      const auto goes_on =
          hn::AndNot(hn::Eq(load(nodes_ + i), splat(0)), hn::FirstN(tag, alive_ - i));
      const auto keep = [&](u32* lanes) HWY_ATTR {
        hn::StoreU(hn::Compress(load(lanes + i), goes_on), tag, lanes + kept);
      };
      keep(nodes_);
      keep(episodes_);
      for (u32* lanes : states_) keep(lanes);
      for (auto& stream : draws_) {
        for (u32* lanes : stream) keep(lanes);
      }
      kept += static_cast<u32>(hn::CountTrue(tag, goes_on));
    }
    // Lanes past the last episode still load columns, so they need a node and states that exist.
    hn::StoreU(splat(0), tag, nodes_ + kept);
    for (u32* lanes : states_) hn::StoreU(splat(0), tag, lanes + kept);
    alive_ = kept;
  }

  const Job& job_;
  u32 dead_;
  const CountersPair& counter_sets_;
  u64 first_ = 0;
  u32 alive_ = 0;
  HWY_ALIGN Lanes episodes_{};
  HWY_ALIGN Lanes nodes_{};
  HWY_ALIGN Lanes states_[kProcesses]{};
  HWY_ALIGN Lanes draws_[kProcesses + 1][kDrawsPerBlock]{};
};

}  // namespace tracegap::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
#endif

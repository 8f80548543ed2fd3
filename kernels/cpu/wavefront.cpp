#include "kernels/cpu/wavefront.hpp"

#include <algorithm>
#include <array>

#include "kernels/episode.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/wavefront.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/paper_batch-inl.hpp"
#include "kernels/cpu/targets.hpp"
#include "kernels/cpu/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tracegap::kernels::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

// Highway's dispatch table needs an entry here. `vector_targets` never offers it.
void run_wavefront(const Job&, u32, u64, u64, const Counters&) {}
void run_singles_wavefront(const Job&, u32, const Singles&, u64, u64, const Counters&) {}
void run_paper_wavefront(const Job&, u32, u64, u64, const CountersPair&) {}

#else

/// One system's processes in one cohort.
class Batch {
 public:
  Batch(const Job& job, u32 system, const Counters& counters)
      : job_(job), tables_(job.systems[system]), system_(system), counters_(counters) {}

  void run(u64 first, u32 episodes) {
    start(first, episodes);
    walk(tester_name(first, job_.tree.cohort), 1);
  }

  /// They must share a tester, and the high half of their names.
  void run(std::span<const Single> singles, u64 first_name, u64 first_tester) {
    name(first_name, static_cast<u32>(singles.size()));
    for (std::size_t i = 0; i < singles.size(); ++i) {
      nodes_[i] = singles[i].node << kColumnShift;
      states_[i] = singles[i].state;
    }
    pad();
    walk(first_tester + singles[0].tester, 0);
  }

 private:
  // The spare vector takes the writes that run past the last lane.
  using Lanes = u32[2 * kMaxCohort + 16];

  /// Processes that begin with draw 1 have used draw 0 on their start, and are at the root.
  void walk(u64 tester_name, u32 first_draw) {
    DrawStream tester;
    for (u32 draw = first_draw; alive_ > 0; ++draw) {
      if (draw % kDrawsPerBlock == 0) refill(draw / kDrawsPerBlock);
      u32* draws = draws_[draw % kDrawsPerBlock];
      const u32 action_word =
          tester.next(job_.seed, tester_name, Purpose::kAction, draw - first_draw);
      if (draw == 1 && first_draw == 1) {
        choose_at_root(action_word, draws);
      } else {
        choose(action_word, draws);
      }
      if (tables_.arrivals != 0) arrive(draws);
      observe(draws);
      fetch_links();
      advance(draw);
    }
    count_last_steps();
  }

  void name(u64 first_name, u32 processes) {
    name_high_ = static_cast<u32>(first_name >> 32);
    alive_ = processes;
    for (u32 i = 0; i < processes; i += kLanes) {
      store(count_from(static_cast<u32>(first_name) + i), names_ + i);
    }
  }

  /// Lanes past the last process still load columns, so they need a node and a state that exist.
  HWY_INLINE void pad() {
    hn::StoreU(splat(0), WordTag(), nodes_ + alive_);
    hn::StoreU(splat(0), WordTag(), states_ + alive_);
  }

  void start(u64 first, u32 episodes) {
    name(process_name(first, 0), 2 * episodes);
    const u32 end = alive_;
    refill(0);
    const Words width = splat(tables_.size - tables_.start);
    for (u32 i = 0; i < end; i += kLanes) {
      store(column_offsets(multiply_high(load(draws_[0] + i), width)), offsets_ + i);
    }
    const Column* columns = tables_.columns + tables_.start;
    for (u32 i = 0; i < end; i += kLanes) {
      store(resolve(columns, offsets_ + i, load(draws_[0] + i)).targets, states_ + i);
    }
  }

  HWY_NOINLINE void refill(u32 index) {
    const u64 seed = job_.seed;
    const u32 name_high = name_high_;
    const Purpose purpose = purpose_of(system_);
    for (u32 i = 0, end = alive_; i < end; i += kLanes) {
      const VectorBlock block = random_blocks(seed, name_high, load(names_ + i), purpose, index);
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) store(block.word[k], draws_[k] + i);
    }
  }

  /// Records the edges that some lanes take, and finds the columns of their steps.
  HWY_INLINE void take_action(u32 i, Words edges, Words rows, Words planes, const u32* draws) {
    store(edges, nodes_ + i);
    store(rows, rows_ + i);
    const Words columns = hn::Add(planes, span_columns(load(states_ + i), load(draws + i)));
    store(column_offsets(columns), offsets_ + i);
  }

  HWY_NOINLINE void choose_at_root(u32 action_word, const u32* draws) {
    const auto [action, row] = draw(job_.tree.choices, 0, job_.tree.actions, action_word);
    const Words plane = splat(action * tables_.plane);
    for (u32 i = 0, end = alive_; i < end; i += kLanes) {
      take_action(i, splat(action), splat(row), plane, draws);
    }
  }

  HWY_NOINLINE void choose(u32 action_word, const u32* draws) {
    const Column* choices = job_.tree.choices + column_for(action_word, job_.tree.actions);
    const Words plane = splat(tables_.plane);
    for (u32 i = 0, end = alive_; i < end; i += kLanes) {
      const auto [actions, rows] = resolve(choices, nodes_ + i, splat(action_word));
      const Words edges = hn::Add(hn::ShiftRight<kColumnShift>(load(nodes_ + i)), actions);
      take_action(i, edges, rows, hn::Mul(actions, plane), draws);
    }
  }

  /// The first draw of a factored step, which picks the span for `observe`.
  HWY_NOINLINE void arrive(u32* draws) {
    const Column* columns = tables_.columns;
    const Words arrivals = splat(tables_.arrivals);
    for (u32 i = 0, end = alive_; i < end; i += kLanes) {
      const Words words = load(draws + i);
      const Words spans = resolve(columns, offsets_ + i, words).targets;
      const Words second_words = hn::Mul(words, splat(kLatticeMultiplier));
      store(second_words, draws + i);
      store(column_offsets(hn::Add(arrivals, span_columns(spans, second_words))), offsets_ + i);
    }
  }

  /// Draws the observation and the next state, and finds the slot.
  HWY_NOINLINE void observe(const u32* draws) {
    const Column* columns = tables_.columns;
    for (u32 i = 0, end = alive_; i < end; i += kLanes) {
      const auto [observation, state] = resolve(columns, offsets_ + i, load(draws + i));
      store(state, states_ + i);
      store(observation, observations_ + i);
      const Words row = load(rows_ + i);
      const Words low_bits =
          hn::AndNot(splat(~0U) << hn::And(row, splat(kRowBitsMask)), observation);
      store(hn::Add(hn::ShiftRight<kRowSlotShift>(row), low_bits), offsets_ + i);
    }
  }

  HWY_NOINLINE void fetch_links() {
    const u32* links = job_.tree.links;
#pragma GCC unroll 8
    for (std::size_t i = 0, end = alive_; i < end; ++i) links_[i] = links[offsets_[i]];
  }

  HWY_NOINLINE void count_last_steps() {
    const Counters counters = counters_;
    for (u32 i = 0, end = std::exchange(ended_, 0); i < end; ++i) {
      counters.add(last_edges_[i], last_slots_[i], 1);
    }
  }

  HWY_NOINLINE void log_novel(u32 first_lane, hn::Mask<WordTag> novel) {
    HWY_ALIGN u32 lanes[kLanes];
    const std::size_t count = hn::CompressStore(count_from(first_lane), novel, WordTag(), lanes);
    for (const u32 i : std::span(lanes, count)) {
      counters_.novel->add(novel_key(nodes_[i], observations_[i], system_));
    }
  }

  /// Moves to the children, and packs the processes that have one at the front, with the draws that
  /// they have yet to use. Those that end on a slot are set aside.
  template <u32 kNextDraw>
  HWY_NOINLINE void advance() {
    const WordTag tag;
    u32 kept = 0;
    u32 ended = ended_;
    for (u32 i = 0, end = alive_; i < end; i += kLanes) {
      const Words link = load(links_ + i);
      const Words bits = hn::And(load(rows_ + i), splat(kRowBitsMask));
      const Words expected = hn::Add(load(observations_ + i) >> bits, splat(1));
      const auto known = hn::Eq(hn::And(link, splat(kLinkTagMask)), expected);
      const auto present = hn::FirstN(tag, end - i);
      const auto novel = hn::AndNot(known, present);
      if (HWY_UNLIKELY(!hn::AllFalse(tag, novel))) log_novel(i, novel);
      const Words child = hn::ShiftRight<kLinkChildShift>(link);
      const auto goes_on = hn::AndNot(hn::Eq(child, splat(0)), hn::And(known, present));
      const auto ends = hn::AndNot(goes_on, hn::And(known, present));
      hn::StoreU(hn::Compress(load(nodes_ + i), ends), tag, last_edges_ + ended);
      hn::StoreU(hn::Compress(load(offsets_ + i), ends), tag, last_slots_ + ended);
      ended += static_cast<u32>(hn::CountTrue(tag, ends));
      const auto keep = [&](Words words, u32* lanes) HWY_ATTR {
        hn::StoreU(hn::Compress(words, goes_on), tag, lanes + kept);
      };
      keep(column_offsets(child), nodes_);
      keep(load(names_ + i), names_);
      keep(load(states_ + i), states_);
#pragma GCC unroll 4
      for (u32 k = kNextDraw; k < kDrawsPerBlock; ++k) keep(load(draws_[k] + i), draws_[k]);
      kept += static_cast<u32>(hn::CountTrue(tag, goes_on));
    }
    alive_ = kept;
    ended_ = ended;
    pad();
  }

  void advance(u32 draw) {
    constexpr std::array kByDraw{&Batch::advance<1>, &Batch::advance<2>, &Batch::advance<3>,
                                 &Batch::advance<4>};
    (this->*kByDraw[draw % kDrawsPerBlock])();
  }

  const Job& job_;
  const SystemView& tables_;
  u32 system_;
  const Counters& counters_;
  u32 name_high_ = 0;
  u32 alive_ = 0;
  u32 ended_ = 0;

  HWY_ALIGN Lanes names_{};
  HWY_ALIGN Lanes states_{};
  HWY_ALIGN Lanes nodes_{};  ///< A node's column offset; from `choose` to `advance`, an edge.
  HWY_ALIGN Lanes draws_[4]{};
  HWY_ALIGN Lanes offsets_{};  ///< Where the next stage loads from: a column's offset, or a slot.
  HWY_ALIGN Lanes rows_{};
  HWY_ALIGN Lanes observations_{};
  HWY_ALIGN Lanes links_{};
  HWY_ALIGN Lanes last_edges_{};
  HWY_ALIGN Lanes last_slots_{};
};

void run_wavefront(const Job& job, u32 system, u64 first, u64 count, const Counters& counters) {
  Batch batch(job, system, counters);
  for (const u64 end = first + count; first < end;) {
    // A cohort never straddles a carry into the high half of the names.
    const u64 episodes =
        std::min(end, tester_name(first, job.tree.cohort) + job.tree.cohort) - first;
    batch.run(first, static_cast<u32>(episodes));
    first += episodes;
  }
}

void run_singles_wavefront(const Job& job, u32 system, const Singles& singles, u64 first, u64 count,
                           const Counters& counters) {
  Batch batch(job, system, counters);
  for (std::span left(singles.list + first, count); !left.empty();) {
    const u64 name = singles.first_name + static_cast<u64>(left.data() - singles.list);
    const u64 before_carry = (u64{1} << 32) - static_cast<u32>(name);
    const auto fitting =
        left.first(std::min<u64>({left.size(), u64{2} * kMaxCohort, before_carry}));
    const std::span together(
        fitting.begin(), std::ranges::upper_bound(fitting, left[0].tester, {}, &Single::tester));
    batch.run(together, name, singles.first_tester);
    left = left.subspan(together.size());
  }
}

void run_paper_wavefront(const Job& job, u32 dead, u64 first, u64 count,
                         const CountersPair& counter_sets) {
  PaperBatch batch(job, dead, counter_sets);
  for (const u64 end = first + count; first < end;) {
    const u64 episodes = std::min(end, tester_name(first, kMaxCohort) + kMaxCohort) - first;
    batch.run(first, static_cast<u32>(episodes));
    first += episodes;
  }
}

#endif

}  // namespace
}  // namespace tracegap::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace tracegap::kernels {

HWY_EXPORT(run_wavefront);
HWY_EXPORT(run_singles_wavefront);
HWY_EXPORT(run_paper_wavefront);

std::vector<VectorTarget> vector_targets() {
  std::vector<VectorTarget> targets;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (target == HWY_SCALAR) continue;
    targets.push_back({hwy::TargetName(target),
                       entry_for(HWY_DISPATCH_TABLE(run_wavefront), target),
                       entry_for(HWY_DISPATCH_TABLE(run_singles_wavefront), target),
                       entry_for(HWY_DISPATCH_TABLE(run_paper_wavefront), target)});
  }
  return targets;
}

}  // namespace tracegap::kernels

#endif

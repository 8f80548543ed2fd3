#include "kernels/cpu/vector_backend.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "kernels/round_counts.hpp"

namespace tracegap::kernels {
namespace {

/// A task takes tens of microseconds, which repays handing it out.
constexpr u64 kTaskEpisodes = 2048;

template <class Episode>
class VectorBackend final : public Backend {
 public:
  VectorBackend(const Systems& systems, const Episode& episode, VectorTarget target,
                const Workers& workers, std::size_t spare_slots)
      : job_(systems.job({})),
        episode_(episode),
        target_(std::move(target)),
        workers_(workers),
        spare_slots_(spare_slots),
        threads_(workers.size()),
        counts_(episode) {}

  void retable(u32 system, const SystemView& table) override { job_.systems[system] = table; }

  void freeze(const FrozenTree& tree) override {
    job_.tree = tree;
    const std::size_t share = std::max<std::size_t>(tree.slots, spare_slots_) / workers_.size();
    for (ThreadState& state : threads_) {
      for (PagedArray<u32>& own : state.own) own.resize(std::min<std::size_t>(tree.slots, share));
    }
    counts_.begin(tree);
  }

  void run(u64 first, u64 count) override { run_as(episode_, first, count); }

  void run_singles(const std::array<Singles, 2>& singles) override {
    counts_.note_starts(singles);
    share_out({singles[0].count, singles[1].count},
              [&](u32 system, u64 first, u64 count, const Counters& counters) {
                target_.run_singles(job_, system, singles[system], first, count, counters);
              });
  }

  const Counts& collect() override {
    workers_.for_ranges(threads_.size(), 1, [&](std::size_t thread, std::size_t, std::size_t) {
      for (u32 system = 0; system < 2; ++system) hand_in(counters_of(threads_[thread], system));
      threads_[thread].novel.fold();
    });
    for (ThreadState& state : threads_) {
      for (u32 system = 0; system < 2; ++system) {
        for (const Place& place : state.opened[system]) {
          const u32 count = counts_.slots()[place.slot][system];
          counts_.note(place, system == 0 ? CountPair{count, 0} : CountPair{0, count});
        }
        state.opened[system].clear();
      }
      state.novel.drain_into(counts_.novel());
    }
    return counts_.finish();
  }

  [[nodiscard]] u64 steps_per_launch() const override { return workers_.size() << 23; }

 private:
  struct alignas(64) ThreadState {
    std::array<PagedArray<u32>, 2> own;  ///< All zero between rounds.
    std::array<std::vector<Place>, 2> opened;
    NovelLog novel;
  };

  // A thread keeps to one system while that has work, so that its cache holds one set of tables.
  template <class Run>
  void share_out(const std::array<u64, 2>& counts, Run run) {
    std::array<std::atomic<u64>, 2> taken{};
    const std::size_t threads = counts[0] < kTaskEpisodes ? 1 : workers_.size();
    workers_.for_ranges(threads, 1, [&](std::size_t thread, std::size_t, std::size_t) {
      ThreadState& state = threads_[thread];
      for (const u32 system : {static_cast<u32>(thread % 2), static_cast<u32>(1 - thread % 2)}) {
        const u64 count = counts[system];
        for (u64 done = 0; (done = taken[system].fetch_add(kTaskEpisodes)) < count;) {
          run(system, done, std::min(kTaskEpisodes, count - done), counters_of(state, system));
        }
      }
    });
  }

  void run_as(const ConditionedEpisode& /*episode*/, u64 first, u64 count) {
    share_out({count, count}, [&](u32 system, u64 done, u64 episodes, const Counters& counters) {
      target_.run(job_, system, first + done, episodes, counters);
    });
  }

  void run_as(const PaperEpisode& episode, u64 first, u64 count) {
    workers_.for_ranges(count, kTaskEpisodes,
                        [&](std::size_t begin, std::size_t end, std::size_t worker) {
                          ThreadState& state = threads_[worker];
                          target_.run_paper(job_, episode.dead, first + begin, end - begin,
                                            {counters_of(state, 0), counters_of(state, 1)});
                        });
  }

  Counters counters_of(ThreadState& state, u32 system) {
    return {state.own[system].span(), counts_.slots(), system, &state.opened[system], &state.novel};
  }

  /// Moves a thread's own counts to the shared ones. Each place stays in just one thread's list.
  static void hand_in(const Counters& counters) {
    constexpr std::size_t kAhead = 16;
    std::vector<Place>& places = *counters.opened;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const u32 coming = places[std::min(i + kAhead, places.size() - 1)].slot;
      __builtin_prefetch(counters.shared + coming, 1);
      if (coming < counters.own.size()) __builtin_prefetch(&counters.own[coming], 1);
      const u32 slot = places[i].slot;
      if (slot >= counters.own.size() ||
          counters.add_shared(slot, std::exchange(counters.own[slot], 0)) == 0) {
        places[kept++] = places[i];
      }
    }
    places.resize(kept);
  }

  Job job_;
  Episode episode_;
  VectorTarget target_;
  const Workers& workers_;
  std::size_t spare_slots_;
  std::vector<ThreadState> threads_;
  RoundCounts counts_;
};

}  // namespace

std::unique_ptr<Backend> make_vector_backend(const Systems& systems, const EpisodeKind& kind,
                                             const VectorTarget& target, const Workers& workers,
                                             std::size_t spare_slots) {
  return std::visit(
      [&]<class Episode>(const Episode& episode) -> std::unique_ptr<Backend> {
        return std::make_unique<VectorBackend<Episode>>(systems, episode, target, workers,
                                                        spare_slots);
      },
      kind);
}

}  // namespace tracegap::kernels

#include "kernels/cpu/vector_backend.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

namespace tracegap::kernels {
namespace {

// Each task takes tens of microseconds, which repays handing it out.
constexpr u64 kTaskEpisodes = 2048;
constexpr std::size_t kTaskSlots = std::size_t{1} << 15;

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
        threads_(workers.size()) {}

  void retable(u32 system, const SystemView& table) override { job_.systems[system] = table; }

  void freeze(const TreeView& tree) override {
    job_.tree = tree;
    const std::size_t share = std::max<std::size_t>(tree.slots, spare_slots_) / workers_.size();
    own_slots_ = std::min<std::size_t>(tree.slots, share);
    counts_.reset(tree.slots, own_slots_);
    for (ThreadState& state : threads_) state.opened = {};
  }

  void run(u64 first, u64 count) override { run_as(episode_, first, count); }

  void run_singles(const std::array<Singles, 2>& singles) override {
    share_out({singles[0].count, singles[1].count},
              [&](u32 system, u64 first, u64 count, const Counters& counters) {
                target_.run_singles(job_, system, singles[system], first, count, counters);
              });
  }

  const Counts& collect() override {
    workers_.for_ranges(own_slots_, kTaskSlots,
                        [&](std::size_t begin, std::size_t end, std::size_t) {
                          CountPair* sums = counts_.slots.data();
                          std::fill(sums + begin, sums + end, CountPair{});
                          for (const ThreadState& state : threads_) {
                            for (u32 system = 0; system < 2; ++system) {
                              if (!state.opened[system]) continue;
                              const Tally* tallies = state.tallies[system].data();
                              for (std::size_t slot = begin; slot < end; ++slot)
                                sums[slot][system] += tallies[slot].count;
                            }
                          }
                        });
    workers_.for_ranges(threads_.size(), 1, [&](std::size_t thread, std::size_t, std::size_t) {
      threads_[thread].novel.fold();
    });
    for (ThreadState& state : threads_) state.novel.drain_into(counts_.novel);
    return counts_;
  }

  [[nodiscard]] u64 steps_per_launch() const override { return workers_.size() << 23; }

 private:
  struct alignas(64) ThreadState {
    std::array<PagedArray<Tally>, 2> tallies;
    std::array<bool, 2> opened{};
    NovelLog novel;
  };

  // A thread keeps to one system, so that its cache holds one set of tables and it opens one set
  // of counters. It helps with the other only while enough is left to repay opening that one too.
  template <class Run>
  void share_out(const std::array<u64, 2>& counts, Run run) {
    constexpr u64 kSlotsOpenedPerEpisode = 16;
    std::array<std::atomic<u64>, 2> taken{};
    const std::size_t threads = counts[0] < kTaskEpisodes ? 1 : workers_.size();
    workers_.for_ranges(threads, 1, [&](std::size_t thread, std::size_t, std::size_t) {
      ThreadState& state = threads_[thread];
      for (const u32 system : {static_cast<u32>(thread % 2), static_cast<u32>(1 - thread % 2)}) {
        const u64 count = counts[system];
        const u64 left = count - std::min<u64>(count, taken[system]);
        const bool is_help = threads > 1 && system != thread % 2;
        if (is_help && !state.opened[system] && left * kSlotsOpenedPerEpisode < own_slots_)
          continue;
        for (u64 done = 0; (done = taken[system].fetch_add(kTaskEpisodes)) < count;) {
          run(system, done, std::min(kTaskEpisodes, count - done), open_counters(state, system));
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
                                            {open_counters(state, 0), open_counters(state, 1)});
                        });
  }

  Counters open_counters(ThreadState& state, u32 system) {
    PagedArray<Tally>& tallies = state.tallies[system];
    if (!state.opened[system]) {
      tallies.resize(own_slots_);
      std::transform(job_.tree.links, job_.tree.links + own_slots_, tallies.data(),
                     [](u32 link) { return Tally{link, 0}; });
      state.opened[system] = true;
    }
    return {tallies.span(), counts_.slots.data(), &state.novel};
  }

  Job job_;
  Episode episode_;
  VectorTarget target_;
  const Workers& workers_;
  std::size_t spare_slots_;
  std::size_t own_slots_ = 0;
  std::vector<ThreadState> threads_;
  Counts counts_;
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

#include "kernels/cpu/vector_backend.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

namespace tracegap::kernels {
namespace {

constexpr u64 kTaskEpisodes = 2048;
constexpr std::size_t kTaskSlots = std::size_t{1} << 15;

class VectorBackend final : public Backend {
 public:
  VectorBackend(const Systems& systems, VectorTarget target, const Workers& workers,
                std::size_t spare_slots)
      : job_(systems.job({})),
        target_(std::move(target)),
        workers_(workers),
        spare_slots_(spare_slots),
        desks_(workers.size()) {}

  void retable(u32 system, const SystemView& table) override { job_.systems[system] = table; }

  void freeze(const TreeView& tree) override {
    job_.tree = tree;
    const std::size_t share = std::max<std::size_t>(tree.slots, spare_slots_) / workers_.size();
    own_slots_ = std::min<std::size_t>(tree.slots, share);
    counts_.reset(tree.slots, own_slots_);
    for (Desk& desk : desks_) desk.opened = {};
  }

  // A thread keeps to one system, so that its cache holds one set of tables and it opens one
  // ledger. It helps with the other only while enough is left to repay opening that one too.
  void run(u64 first, u64 count) override {
    constexpr u64 kSlotsOpenedPerEpisode = 16;
    if (job_.dead != 0) return run_paper(first, count);
    std::array<std::atomic<u64>, 2> taken{};
    const std::size_t threads = count < kTaskEpisodes ? 1 : workers_.size();
    workers_.for_ranges(threads, 1, [&](std::size_t thread, std::size_t, std::size_t) {
      Desk& desk = desks_[thread];
      for (const u32 system : {static_cast<u32>(thread % 2), static_cast<u32>(1 - thread % 2)}) {
        const u64 left = count - std::min<u64>(count, taken[system]);
        const bool is_help = threads > 1 && system != thread % 2;
        if (is_help && !desk.opened[system] && left * kSlotsOpenedPerEpisode < own_slots_) continue;
        for (u64 done = 0; (done = taken[system].fetch_add(kTaskEpisodes)) < count;) {
          target_.run(job_, system, first + done, std::min(kTaskEpisodes, count - done),
                      open_ledger(desk, system));
        }
      }
    });
  }

  const Counts& collect() override {
    workers_.for_ranges(own_slots_, kTaskSlots,
                        [&](std::size_t begin, std::size_t end, std::size_t) {
                          CountPair* sums = counts_.slots.data();
                          std::fill(sums + begin, sums + end, CountPair{});
                          for (const Desk& desk : desks_) {
                            for (u32 system = 0; system < 2; ++system) {
                              if (!desk.opened[system]) continue;
                              const Tally* tallies = desk.tallies[system].data();
                              for (std::size_t slot = begin; slot < end; ++slot)
                                sums[slot][system] += tallies[slot].count;
                            }
                          }
                        });
    workers_.for_ranges(desks_.size(), 1, [&](std::size_t desk, std::size_t, std::size_t) {
      desks_[desk].novel.fold();
    });
    for (Desk& desk : desks_) desk.novel.drain_into(counts_.novel);
    return counts_;
  }

  [[nodiscard]] u64 steps_per_launch() const override { return workers_.size() << 23; }

 private:
  struct alignas(64) Desk {
    std::array<PagedArray<Tally>, 2> tallies;
    std::array<bool, 2> opened{};
    NovelLog novel;
  };

  void run_paper(u64 first, u64 count) {
    workers_.for_ranges(count, kTaskEpisodes,
                        [&](std::size_t begin, std::size_t end, std::size_t worker) {
                          Desk& desk = desks_[worker];
                          target_.run_paper(job_, first + begin, end - begin,
                                            {open_ledger(desk, 0), open_ledger(desk, 1)});
                        });
  }

  Ledger open_ledger(Desk& desk, u32 system) {
    PagedArray<Tally>& tallies = desk.tallies[system];
    if (!desk.opened[system]) {
      tallies.resize(own_slots_);
      std::transform(job_.tree.links, job_.tree.links + own_slots_, tallies.data(),
                     [](u32 link) { return Tally{link, 0}; });
      desk.opened[system] = true;
    }
    return {tallies.span(), counts_.slots.data(), &desk.novel};
  }

  Job job_;
  VectorTarget target_;
  const Workers& workers_;
  std::size_t spare_slots_;
  std::size_t own_slots_ = 0;
  std::vector<Desk> desks_;
  Counts counts_;
};

}  // namespace

std::unique_ptr<Backend> make_vector_backend(const Systems& systems, const VectorTarget& target,
                                             const Workers& workers, std::size_t spare_slots) {
  return std::make_unique<VectorBackend>(systems, target, workers, spare_slots);
}

}  // namespace tracegap::kernels

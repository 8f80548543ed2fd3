#include "kernels/cpu/plain_backend.hpp"

#include "kernels/cpu/novel_log.hpp"

namespace tracegap::kernels {
namespace {

template <class Episode>
class PlainBackend final : public Backend {
 public:
  PlainBackend(const Systems& systems, const Episode& episode)
      : job_(systems.job({})), episode_(episode) {}

  void retable(u32 system, const SystemView& table) override { job_.systems[system] = table; }

  void freeze(const FrozenTree& tree) override {
    job_.tree = tree;
    counts_.reset(tree.slots);
  }

  void run(u64 first, u64 count) override {
    for (u64 episode = first; episode < first + count; ++episode) episode_(job_, episode, *this);
  }

  void run_singles(const std::array<Singles, 2>& singles) override {
    for (u32 system = 0; system < 2; ++system) {
      for (u32 i = 0; i < singles[system].count; ++i) {
        run_single(job_, system, singles[system], i, *this);
      }
    }
  }

  const Counts& collect() override {
    log_.drain_into(counts_.novel);
    return counts_;
  }

  [[nodiscard]] u64 steps_per_launch() const override { return u64{1} << 21; }

  void count(u32 slot, u32 system) { ++counts_.slots[slot][system]; }
  void novel(u64 key) { log_.add(key); }

 private:
  Job job_;
  Episode episode_;
  Counts counts_;
  NovelLog log_;
};

}  // namespace

std::unique_ptr<Backend> make_plain_backend(const Systems& systems, const EpisodeKind& kind) {
  return std::visit(
      [&]<class Episode>(const Episode& episode) -> std::unique_ptr<Backend> {
        return std::make_unique<PlainBackend<Episode>>(systems, episode);
      },
      kind);
}

}  // namespace tracegap::kernels

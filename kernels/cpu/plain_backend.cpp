#include "kernels/cpu/plain_backend.hpp"

#include "kernels/cpu/novel_log.hpp"
#include "kernels/episode.hpp"

namespace tracegap::kernels {
namespace {

class PlainBackend final : public Backend {
 public:
  explicit PlainBackend(const Systems& systems) : job_(systems.job({})) {}

  void retable(u32 system, const SystemView& table) override { job_.systems[system] = table; }

  void freeze(const TreeView& tree) override {
    job_.tree = tree;
    counts_.reset(tree.slots);
  }

  void run(u64 first, u64 count) override {
    for (u64 episode = first; episode < first + count; ++episode) {
      if (job_.dead != 0) {
        run_paper_episode(job_, episode, *this);
      } else {
        run_episode(job_, episode, *this);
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
  Counts counts_;
  NovelLog log_;
};

}  // namespace

std::unique_ptr<Backend> make_plain_backend(const Systems& systems) {
  return std::make_unique<PlainBackend>(systems);
}

}  // namespace tracegap::kernels

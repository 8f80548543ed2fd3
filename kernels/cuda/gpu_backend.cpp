#include "kernels/cuda/gpu_backend.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "kernels/cuda/uploads.hpp"
#include "kernels/episode.hpp"

namespace tracegap::kernels {
namespace {

/// Gives each line of the blocks' cache to the slot that was busiest there in the last round. At
/// first the oldest slots have them, which lie nearest the root.
class CacheOwners {
 public:
  explicit CacheOwners(u32 bits)
      : bits_(bits), tags_(std::size_t{1} << bits), best_(tags_.size()) {}

  [[nodiscard]] u32 bits() const { return bits_; }
  [[nodiscard]] const std::vector<CacheTag>& tags() const { return tags_; }

  void begin_round() { std::ranges::fill(best_, 0); }

  void consider(u32 slot, const CountPair& seen) {
    const u32 line = slot & ((1U << bits_) - 1);
    const u64 steps = u64{seen[0]} + seen[1];
    if (steps <= best_[line] || !std::in_range<CacheTag>(slot >> bits_)) return;
    best_[line] = steps;
    tags_[line] = static_cast<CacheTag>(slot >> bits_);
  }

 private:
  u32 bits_;
  std::vector<CacheTag> tags_;
  std::vector<u64> best_;
};

/// An array that the kernel leaves all zero after each round, so only what is new needs zeroing.
template <class T>
class ZeroedArray {
 public:
  void reserve(std::size_t size, Gpu& gpu) {
    if (size * sizeof(T) <= bytes_of(buffer_)) return;
    buffer_.reset();
    buffer_ = gpu.take(Memory::kDevice, size * sizeof(T));
    zeroed_cells_ = 0;
  }

  /// `to_zero` must be in the next launch.
  T* use(std::size_t size, Part::Stretch& to_zero) {
    const auto cells = static_cast<u32>((size * sizeof(T) + sizeof(Cell) - 1) / sizeof(Cell));
    if (cells > zeroed_cells_) {
      to_zero = {static_cast<Cell*>(buffer_.get()) + zeroed_cells_, cells - zeroed_cells_};
      zeroed_cells_ = cells;
    }
    return static_cast<T*>(buffer_.get());
  }

 private:
  Gpu::Buffer buffer_;
  u32 zeroed_cells_ = 0;
};

/// Each process may end on a key of its own, and the table is then half full.
constexpr u32 kNovelPlacesPerProcess = 2;

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Systems& systems, const EpisodeKind& kind, Gpu& gpu, const LaunchShape& shape)
      : gpu_(gpu),
        shape_(shape),
        kernel_(std::holds_alternative<PaperEpisode>(kind) ? Kernel::kPaperEpisodes
                                                           : Kernel::kEpisodes),
        job_(systems.job({})),
        owners_(std::min(shape.cache_bits, gpu.facts().cache_bits)),
        outbox_(gpu, shape.transfer_bytes, [this] { launch(0, false); }),
        inbox_(gpu.take(Memory::kPinned, shape.transfer_bytes)),
        draft_(gpu.take(Memory::kDevice, sizeof(Receipt))) {
    shape_.block_threads = std::min(
        shape.block_threads, gpu.facts().full_grids[static_cast<u32>(kernel_)].block_threads);
    novel_table_.reserve(std::size_t{kNovelPlacesPerProcess} * kProcesses * shape.episodes, gpu);
    if (const auto* paper = std::get_if<PaperEpisode>(&kind)) part_.paper = *paper;
    part_.cache_bits = owners_.bits();
    part_.draft = static_cast<Receipt*>(draft_.get());
    // The receipt takes the first record's place.
    part_.receipt = static_cast<Receipt*>(inbox_.get());
    part_.records = static_cast<Cell*>(inbox_.get()) + 1;
  }

  void retable(u32 system, const SystemView& table) override {
    job_.systems[system] = table;
    growing_[system] = true;
  }

  void freeze(const TreeView& tree) override {
    job_.tree = tree;
    part_.job = job_;
    for (u32 system = 0; system < 2; ++system) {
      const SystemView& table = job_.systems[system];
      part_.job.systems[system].columns =
          growing_[system] ? tables_[system].update(table.columns, table.size, gpu_, outbox_)
                           : tables_[system].fix(table.columns, table.size, gpu_, outbox_);
    }
    part_.job.tree.choices = choices_.update(tree.choices, tree.edges, gpu_, outbox_);
    part_.job.tree.links = links_.update(tree.links, tree.slots, gpu_, outbox_);
    part_.cache_tags = tags_.update(owners_.tags().data(), owners_.tags().size(), gpu_, outbox_);
    counters_.reserve(tree.slots, gpu_);
    part_.counts = counters_.use(tree.slots, part_.to_zero[0]);
    owners_.begin_round();
    counts_.reset(tree.slots);
  }

  // The last episodes wait for `collect`, so that one launch both runs and reports them.
  void run(u64 first, u64 count) override {
    if (held_back_ != 0 && first != next_episode_ + held_back_) play(held_back_, false);
    next_episode_ = first - held_back_;
    held_back_ += count;
    while (held_back_ > shape_.episodes) play(shape_.episodes, false);
  }

  // Likewise the last singles wait. They lie where the records will, which are written later.
  void run_singles(const std::array<Singles, 2>& singles) override {
    const auto room = static_cast<u32>(
        std::min<std::size_t>((shape_.transfer_bytes - sizeof(Cell)) / sizeof(Single) / 2,
                              kProcesses * shape_.episodes / 2));
    for (u32 done = 0; done < std::max(singles[0].count, singles[1].count); done += room) {
      if (held_back_ != 0 || part_.single_count() != 0) play(held_back_, false);
      std::array<Singles, 2> next = singles;
      for (Singles& each : next)
        each.count = std::min(each.count - std::min(each.count, done), room);
      make_room_for_novel(next[0].count + next[1].count);
      auto* place = reinterpret_cast<Single*>(part_.records);
      for (u32 system = 0; system < 2; ++system) {
        const Singles& each = next[system];
        part_.singles[system] = {place, each.count, each.first_name + done, each.first_tester};
        if (each.count != 0) place = std::copy_n(each.list + done, each.count, place);
      }
    }
  }

  const Counts& collect() override {
    play(held_back_, true);
    fold_novel();
    return counts_;
  }

  /// About 50 ms of a large GPU.
  [[nodiscard]] u64 steps_per_launch() const override { return u64{1} << 29; }

 private:
  void play(u64 episodes, bool reports) {
    if (episodes != 0) {
      if (part_.single_count() != 0) launch(0, false);
      make_room_for_novel(static_cast<u32>(episodes) * kProcesses);
    }
    launch(static_cast<u32>(episodes), reports);
    next_episode_ += episodes;
    held_back_ -= episodes;
  }

  /// Empties the table before it could get over three quarters full, where probes grow long.
  void make_room_for_novel(u32 processes) {
    if (novel_keys_ != 0 && novel_keys_ + processes > part_.novel_size / 4 * 3) {
      launch(0, true);
      fold_novel();
    }
    if (novel_keys_ != 0) return;
    part_.novel_size = kNovelPlacesPerProcess * processes;
    part_.novel = novel_table_.use(part_.novel_size, part_.to_zero[1]);
  }

  void launch(u32 episodes, bool reports) {
    part_.first_episode = next_episode_;
    part_.episodes = episodes;
    part_.room = reports ? static_cast<u32>(shape_.transfer_bytes / sizeof(Record) - 1) : 0;
    do {
      outbox_.hand_to(part_);
      part_.blocks = useful_blocks();
      gpu_.run(kernel_, shape_.block_threads, part_);
      part_.episodes = part_.singles[0].count = part_.singles[1].count = 0;
      part_.to_zero[0].cells = part_.to_zero[1].cells = 0;
      novel_keys_ = reports ? 0 : novel_keys_ + part_.receipt->novel_keys;
      take_records({part_.records, std::min(part_.receipt->records, part_.room)});
    } while (part_.receipt->records > part_.room);
  }

  [[nodiscard]] u32 useful_blocks() const {
    constexpr u32 kCellsPerThread = 16;  // Moving that many costs about what an episode does.
    const u64 cells = u64{part_.changed_cells} + part_.to_zero[0].cells + part_.to_zero[1].cells +
                      (part_.room != 0 ? u64{job_.tree.slots} + part_.novel_size : 0);
    const u64 threads = std::max<u64>({part_.episodes, part_.singles[0].count,
                                       part_.singles[1].count, cells / kCellsPerThread, 1});
    return static_cast<u32>(std::min<u64>((threads - 1) / shape_.block_threads + 1, shape_.blocks));
  }

  void take_records(std::span<const Cell> cells) {
    for (const Cell& cell : cells) {
      const auto record = std::bit_cast<Record>(cell);
      const CountPair seen{record.count[0], record.count[1]};
      if (record.key % 2 == 1) {
        novel_.push_back({.value = std::bit_cast<u64>(seen), .key = record.key});
        continue;
      }
      const auto slot = static_cast<u32>(record.key / 2);
      CountPair& sum = counts_.slots[slot];
      sum = {sum[0] + seen[0], sum[1] + seen[1]};
      owners_.consider(slot, sum);
    }
  }

  void fold_novel() {
    if (novel_.empty()) return;
    hwy::Sorter()(novel_.data(), novel_.size(), hwy::SortAscending());
    std::vector<NovelCount> sorted;
    sorted.reserve(novel_.size());
    for (const auto& [value, key] : novel_) {
      const auto seen = std::bit_cast<CountPair>(value);
      append_novel(sorted, key - 1, seen[0]);
      append_novel(sorted, key, seen[1]);
    }
    merge_novel(counts_.novel, sorted);
    novel_.clear();
  }

  Gpu& gpu_;
  LaunchShape shape_;
  Kernel kernel_;
  Job job_;      ///< With the host's addresses.
  Part part_{};  ///< With the GPU's.
  CacheOwners owners_;
  Outbox outbox_;
  Gpu::Buffer inbox_;
  Gpu::Buffer draft_;
  ZeroedArray<SlotCounts> counters_;
  ZeroedArray<Record> novel_table_;
  std::array<Mirror, 2> tables_;
  std::array<bool, 2> growing_{};
  Mirror choices_;
  Mirror links_;
  Mirror tags_;
  u64 next_episode_ = 0;
  u64 held_back_ = 0;
  u32 novel_keys_ = 0;  ///< In the GPU's table.
  std::vector<hwy::K64V64> novel_;
  Counts counts_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const Systems& systems, const EpisodeKind& kind, Gpu& gpu,
                                          const LaunchShape& shape) {
  return std::make_unique<GpuBackend>(systems, kind, gpu, shape);
}

}  // namespace tracegap::kernels

#include "kernels/cuda/gpu_backend.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "kernels/cuda/uploads.hpp"
#include "kernels/episode.hpp"
#include "kernels/round_counts.hpp"

namespace tracegap::kernels {
namespace {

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

/// The table of novel observations is meant to be half full, and never over three quarters, where
/// probes grow long.
constexpr u32 kNovelPlacesPerKey = 2;
/// Each process of the episodes that a block's warps have claimed may end on a key of its own.
constexpr u32 kKeysPerBlock = kRoundThreads * kProcesses;

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Systems& systems, const EpisodeKind& kind, Gpu& gpu, const LaunchShape& shape)
      : gpu_(gpu),
        shape_(shape),
        kernel_(std::holds_alternative<PaperEpisode>(kind) ? Kernel::kPaperEpisodes
                                                           : Kernel::kEpisodes),
        job_(systems.job({})),
        outbox_(gpu, shape.transfer_bytes, [this] { launch(0, false); }),
        inbox_(gpu.take(Memory::kPinned, shape.transfer_bytes)),
        draft_(gpu.take(Memory::kDevice, sizeof(Receipt))),
        counts_(kind) {
    shape_.novel_keys = std::max(shape.novel_keys, kKeysPerBlock);
    shape_.blocks = std::min(shape.blocks, shape_.novel_keys / kKeysPerBlock);
    novel_table_.reserve(std::size_t{kNovelPlacesPerKey} * shape_.novel_keys, gpu);
    if (const auto* paper = std::get_if<PaperEpisode>(&kind)) part_.paper = *paper;
    part_.draft = static_cast<Receipt*>(draft_.get());
    // The receipt takes the first record's place.
    part_.receipt = static_cast<Receipt*>(inbox_.get());
    part_.records = static_cast<Cell*>(inbox_.get()) + 1;
  }

  void retable(u32 system, const SystemView& table) override {
    job_.systems[system] = table;
    growing_[system] = true;
  }

  void freeze(const FrozenTree& tree) override {
    job_.tree = tree;
    part_.job = job_;
    for (u32 system = 0; system < 2; ++system) {
      const std::span columns(job_.systems[system].columns, job_.systems[system].size);
      if (growing_[system]) {
        tables_[system].update(columns, gpu_, outbox_);
      } else {
        tables_[system].outgrows(columns, gpu_, outbox_);
      }
      part_.job.systems[system].columns = tables_[system].address<Column>();
    }
    follow(tree);
    counters_.reserve(tree.slots, gpu_);
    part_.counts = counters_.use(tree.slots, part_.to_zero[0]);
    counts_.begin(tree);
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
    counts_.note_starts(singles);
    const auto room = static_cast<u32>(std::min<std::size_t>(
        (shape_.transfer_bytes - sizeof(Cell)) / sizeof(Single) / 2, shape_.novel_keys / 2));
    for (u32 done = 0; done < std::max(singles[0].count, singles[1].count); done += room) {
      if (held_back_ != 0 || part_.single_count() != 0) play(held_back_, false);
      std::array<Singles, 2> next = singles;
      for (Singles& each : next)
        each.count = std::min(each.count - std::min(each.count, done), room);
      const u32 processes = next[0].count + next[1].count;
      make_room_for_novel(processes, processes);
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
    return counts_.finish();
  }

  /// About 50 ms of a large GPU.
  [[nodiscard]] u64 steps_per_launch() const override { return u64{1} << 30; }

 private:
  /// Sends what has changed since the last round that was played here.
  void follow(const FrozenTree& tree) {
    const TreeChanges changes = tree.index->changes_since(std::exchange(stamp_, tree.stamp));
    const std::span choices(tree.choices, tree.edges);
    if (!choices_.outgrows(choices, gpu_, outbox_)) {
      for (const u32 node : changes.nodes) choices_.patch(choices, node, tree.actions, outbox_);
    }
    const std::span links(tree.links, tree.slots);
    const bool is_sent = links_.outgrows(links, gpu_, outbox_);
    edge_of_slot_.resize(tree.slots);
    for (const auto& [edge, first, slots] : changes.rows) {
      if (!is_sent) links_.patch(links, first, slots, outbox_);
      std::ranges::fill(edge_of_slot_.span().subspan(first, slots), edge);
    }
    part_.job.tree.choices = choices_.address<Column>();
    part_.job.tree.links = links_.address<u32>();
  }

  void play(u64 episodes, bool reports) {
    if (episodes != 0 && part_.single_count() != 0) launch(0, false);
    auto left = static_cast<u32>(episodes);
    do {
      const u64 processes = u64{left} * kProcesses;
      if (left != 0) make_room_for_novel(processes, shape_.blocks * kKeysPerBlock);
      const u32 played = launch(left, reports);
      next_episode_ += played;
      held_back_ -= played;
      left -= played;
    } while (left != 0);
  }

  /// Readies the table for a launch, which may enter `unstoppable` keys after it is told to end.
  void make_room_for_novel(u64 processes, u32 unstoppable) {
    const auto free = [&] { return part_.novel_size - part_.novel_size / 4 - novel_keys_; };
    if (novel_keys_ != 0 && free() < std::min<u64>(processes, shape_.novel_keys)) {
      launch(0, true);
    }
    if (novel_keys_ == 0) {
      fold_novel();
      part_.novel_size =
          kNovelPlacesPerKey * static_cast<u32>(std::min<u64>(processes, shape_.novel_keys));
      part_.novel = novel_table_.use(part_.novel_size, part_.to_zero[1]);
    }
    part_.novel_room = processes <= free() ? free() : free() - unstoppable;
  }

  /// Returns the number of episodes that ran.
  u32 launch(u32 episodes, bool reports) {
    part_.first_episode = next_episode_;
    part_.episodes = episodes;
    part_.room = reports ? static_cast<u32>(shape_.transfer_bytes / sizeof(Record) - 1) : 0;
    u32 played = 0;
    do {
      outbox_.hand_to(part_);
      part_.blocks = useful_blocks();
      gpu_.run(kernel_, part_);
      played += std::min(part_.receipt->episodes, part_.episodes);
      part_.episodes = part_.singles[0].count = part_.singles[1].count = 0;
      part_.to_zero[0].cells = part_.to_zero[1].cells = 0;
      novel_keys_ = reports ? 0 : novel_keys_ + part_.receipt->novel_keys;
      take_records({part_.records, std::min(part_.receipt->records, part_.room)});
    } while (part_.receipt->records > part_.room);
    if (played == 0 && episodes != 0) throw GpuError("the GPU ran none of a launch's episodes");
    return played;
  }

  [[nodiscard]] u32 useful_blocks() const {
    constexpr u32 kCellsPerThread = 16;  // Moving that many costs about what an episode does.
    const u64 cells = u64{part_.changed_cells} + part_.to_zero[0].cells + part_.to_zero[1].cells +
                      (part_.room != 0 ? u64{job_.tree.slots} + part_.novel_size : 0);
    const u64 threads = std::max<u64>({part_.episodes, part_.singles[0].count,
                                       part_.singles[1].count, cells / kCellsPerThread, 1});
    return static_cast<u32>(std::min<u64>((threads - 1) / kRoundThreads + 1, shape_.blocks));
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
      counts_.add({edge_of_slot_[slot], slot}, seen);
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
    merge_novel(counts_.novel(), sorted);
    novel_.clear();
  }

  Gpu& gpu_;
  LaunchShape shape_;
  Kernel kernel_;
  Job job_;      ///< With the host's addresses.
  Part part_{};  ///< With the GPU's.
  Outbox outbox_;
  Gpu::Buffer inbox_;
  Gpu::Buffer draft_;
  ZeroedArray<SlotCounts> counters_;
  ZeroedArray<Record> novel_table_;
  std::array<Mirror, 2> tables_;
  std::array<bool, 2> growing_{};
  Mirror choices_;
  Mirror links_;
  TreeStamp stamp_;  ///< Of the tree that the GPU has.
  PagedArray<u32> edge_of_slot_;
  u64 next_episode_ = 0;
  u64 held_back_ = 0;
  u32 novel_keys_ = 0;  ///< In the GPU's table.
  std::vector<hwy::K64V64> novel_;
  RoundCounts counts_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const Systems& systems, const EpisodeKind& kind, Gpu& gpu,
                                          const LaunchShape& shape) {
  return std::make_unique<GpuBackend>(systems, kind, gpu, shape);
}

}  // namespace tracegap::kernels

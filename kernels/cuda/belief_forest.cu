#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "kernels/cuda/belief_forest.hpp"
#include "kernels/cuda/belief_kernels.hpp"

namespace tracegap::kernels::beliefs {
namespace {

/// The levels get this part of the memory. The best testers are read out into it too, so it has
/// room for a test for each cell.
constexpr double kLevelsShare = double{sizeof(Test)} / (sizeof(Test) + sizeof(Cell));
/// For each pair. A round of levels of this size takes an H100 about a fifth of a second, and a
/// pass can stop only between rounds.
constexpr u64 kMostLevelBytes = u64{256} << 20;
constexpr u64 kEntryBytes = sizeof(u32) + sizeof(double);
/// Counts are of 32 bits, with room for the blocks to overshoot.
constexpr u64 kMostOfALevel = u64{1} << 31;
/// A multiprocessor needs about this many threads to hide its waits for memory.
constexpr u32 kBusyThreads = 768;
/// What CUDA takes of the shared memory for each block, at most.
constexpr std::size_t kBlockOverheadBytes = 2048;
constexpr u32 kBackUpBlocksEach = 8;
constexpr std::size_t kAlignment = 128;

/// One allocation, handed out in order.
class Region {
 public:
  Region(int device, std::size_t bytes) : device_(device) {
    check(cudaMalloc(&data_, std::max<std::size_t>(bytes, 1)), "taking memory");
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  // After a kernel's fault these calls fail too, and that fault has been reported.
  ~Region() {
    try {
      const DeviceScope scope(device_);
      cudaFree(data_);
    } catch (const GpuError&) {
      return;
    }
  }

  template <class T>
  static std::size_t bytes_for(std::size_t count) {
    return (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
  }

  template <class T>
  T* take(std::size_t count) {
    T* items = reinterpret_cast<T*>(static_cast<char*>(data_) + taken_);
    taken_ += bytes_for<T>(count);
    return items;
  }

  [[nodiscard]] void* data() const { return data_; }

 private:
  int device_;
  void* data_ = nullptr;
  std::size_t taken_ = 0;
};

/// The host's memory must last until the stream has been waited for.
template <class T>
void send(T* target, const T* source, std::size_t count) {
  if (count == 0) return;
  check(cudaMemcpyAsync(target, source, count * sizeof(T), cudaMemcpyHostToDevice,
                        cudaStreamPerThread),
        "sending to the GPU");
}

template <class T>
void fetch(T* target, const T* source, std::size_t count) {
  check(cudaMemcpyAsync(target, source, count * sizeof(T), cudaMemcpyDeviceToHost,
                        cudaStreamPerThread),
        "reading from the GPU");
}

/// `place(array)` gives each array's address on the GPU.
template <class Place>
FlatSystemView view_of(const FlatSystem& system, Place place) {
  const std::size_t states = system.shown_bounds.size() - 1;
  return {{place(system.move_bounds), place(system.moves)},
          {place(system.emission_bounds), place(system.emitted)},
          {place(system.class_bounds), place(system.class_states)},
          place(system.start_weights),
          place(system.shown_bounds),
          place(system.shown_columns),
          place(system.shown_chances),
          static_cast<u32>((system.move_bounds.size() - 1) / states)};
}

BlockLayout layout_for(const Transplant& transplant) {
  u64 columns = 0;
  u64 actions = 0;
  for (const Pair& pair : transplant.pairs) {
    columns = std::max(columns, u64{pair.actions} * pair.observations);
    actions = std::max<u64>(actions, pair.actions);
  }
  std::vector<u32> largest_class;
  for (const FlatSystem& system : transplant.systems) {
    u32& largest = largest_class.emplace_back(0);
    for (std::size_t i = 1; i < system.class_bounds.size(); ++i)
      largest = std::max(largest, system.class_bounds[i] - system.class_bounds[i - 1]);
  }
  u32 classes[2] = {};
  for (const auto& sides : transplant.sides) {
    for (u32 side = 0; side < 2; ++side)
      classes[side] = std::max(classes[side], largest_class[sides[side]]);
  }
  BlockLayout layout{};
  layout.columns = static_cast<u32>(columns);
  layout.beliefs[0] = 2 * layout.columns;
  layout.beliefs[1] = layout.beliefs[0] + classes[0];
  layout.edges = layout.beliefs[1] + classes[1];
  layout.efforts = layout.edges + static_cast<u32>(actions * sizeof(Edge) / sizeof(double));
  layout.size = layout.efforts + static_cast<u32>((actions + 1) / 2);
  return layout;
}

std::shared_ptr<void> presence_on(int device) {
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<void>> by_device;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<void> presence = by_device[device].lock();
  if (!presence) by_device[device] = presence = std::make_shared<int>();
  return presence;
}

class GpuForest final : public Forest {
 public:
  GpuForest(const GpuFacts& gpu, const Transplant& transplant)
      : gpu_(gpu),
        steps_(std::ranges::max(transplant.pairs, {}, &Pair::steps).steps),
        used_(transplant.cells.size()),
        counts_(steps_ + 1),
        roots_(transplant.pairs.size()) {
    const DeviceScope scope(gpu_.device);
    view_.layout = layout_for(transplant);
    choose_grid();
    send_systems(transplant);
    take_memory(transplant);
    send(view_.cells, transplant.cells.data(), transplant.cells.size());
    send(view_.used, &used_, 1);
    fetch_roots();
  }

  bool run_pass(std::span<Pair> pairs, const std::function<bool()>& keep_going) override {
    const DeviceScope scope(gpu_.device);
    std::vector<Task> roots;
    for (u32 pair = 0; pair < pairs.size(); ++pair) {
      if (pairs[pair].effort > 0) roots.push_back(root_task(pair, pairs[pair].effort));
    }
    const LevelCounts first{static_cast<u32>(roots.size()), 0, 0};
    send(view_.pairs, pairs.data(), pairs.size());
    send(view_.tasks, roots.data(), roots.size());
    send(view_.counts, &first, 1);
    const bool is_whole = work_off(*this, 0, [&] { return !is_full() && keep_going(); });
    fetch(pairs.data(), view_.pairs, pairs.size());
    fetch_roots();
    return is_whole && !is_full();
  }

  [[nodiscard]] const Node& root(u32 pair) const override { return roots_[pair]; }
  [[nodiscard]] bool is_full() const override { return used_ > view_.room; }

  std::vector<Test> best_tests(double least_share) override {
    const DeviceScope scope(gpu_.device);
    std::vector<Test> tests;
    for (u32 pair = 0; pair < roots_.size(); ++pair) tests.push_back(root_test(pair, root(pair)));
    auto* listed = static_cast<Test*>(levels_->data());
    u32* count = &view_.counts->tasks;
    auto end = static_cast<u32>(tests.size());
    send(listed, tests.data(), tests.size());
    send(count, &end, 1);
    for (u32 begin = 0; begin < end;) {
      read_out_level({view_.cells, least_share, listed, count}, begin, end);
      begin = end;
      fetch(&end, count, 1);
      synchronise("reading out the testers");
    }
    tests.resize(end);
    fetch(tests.data(), listed, tests.size());
    synchronise("reading out the testers");
    return tests;
  }

  // For `work_off`. The kernels find their tasks on the GPU, so a whole round is queued at once.
  u32 descend(u32 from) {
    check(cudaMemsetAsync(view_.counts + from + 1, 0, (steps_ - from) * sizeof(LevelCounts),
                          cudaStreamPerThread),
          "clearing the levels");
    for (u32 depth = from; depth < steps_; ++depth)
      launch(visit_, grid_, shared_bytes_, view_, depth);
    fetch(counts_.data(), view_.counts, counts_.size());
    fetch(&used_, view_.used, 1);
    synchronise("searching beliefs");
    return steps_;
  }
  [[nodiscard]] bool is_exhausted(u32 depth) const {
    return counts_[depth].taken >= counts_[depth].tasks;
  }
  void back_up(u32 depth) {
    if (depth + 1 < steps_)
      launch(back_up_level,
             {gpu_.multiprocessors * std::min(kBackUpBlocksEach, resident_blocks_), kBackUpThreads},
             0, view_, depth);
  }

 private:
  /// Those from `begin` to `end` are of one depth.
  static void read_out_level(const ReadOutTest& read, u32 begin, u32 end) {
    try {
      thrust::for_each_n(thrust::cuda::par.on(cudaStreamPerThread),
                         thrust::counting_iterator<u32>(begin), end - begin, read);
    } catch (const thrust::system_error& error) {
      throw GpuError(std::string("CUDA failed while reading out the testers: ") + error.what());
    }
  }

  void fetch_roots() {
    fetch(roots_.data(), reinterpret_cast<const Node*>(view_.cells + 1), roots_.size());
    synchronise("searching beliefs");
  }

  /// Blocks are as small as they can be while the shared memory still holds enough threads.
  void choose_grid() {
    const std::size_t bytes = view_.layout.size * sizeof(double);
    const bool fits = bytes + kBlockOverheadBytes <= gpu_.shared_bytes;
    visit_ = fits ? visit_level<true> : visit_level<false>;
    shared_bytes_ = fits ? bytes : 0;
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, visit_), "loading the kernel");
    // Always the most, since other threads launch the same kernel.
    check(cudaFuncSetAttribute(visit_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(gpu_.shared_bytes - attributes.sharedSizeBytes)),
          "asking for shared memory");
    const std::size_t blocks = gpu_.shared_bytes / (bytes + kBlockOverheadBytes);
    u32 threads = kWarpLanes;
    while (blocks * threads < kBusyThreads &&
           2 * threads <= static_cast<u32>(attributes.maxThreadsPerBlock))
      threads *= 2;
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, visit_,
                                                        static_cast<int>(threads), shared_bytes_),
          "sizing the grid");
    if (resident == 0) throw GpuError("the kernel does not fit the GPU");
    resident_blocks_ = static_cast<u32>(resident);
    grid_ = {gpu_.multiprocessors * resident_blocks_, threads};
  }

  void send_systems(const Transplant& transplant) {
    const std::size_t pairs = transplant.pairs.size();
    std::size_t bytes = Region::bytes_for<FlatSystemView>(2 * pairs) +
                        Region::bytes_for<Pair>(pairs) +
                        Region::bytes_for<LevelCounts>(counts_.size()) + kAlignment;
    for (const FlatSystem& system : transplant.systems) {
      view_of(system, [&]<class Array>(const Array& array) {
        bytes += Region::bytes_for<typename Array::value_type>(array.size());
        return array.data();
      });
    }
    Region& region = systems_.emplace(gpu_.device, bytes);
    const auto place = [&]<class Array>(const Array& array) {
      auto* target = region.take<typename Array::value_type>(array.size());
      send(target, array.data(), array.size());
      return target;
    };
    std::vector<FlatSystemView> views;
    views.reserve(transplant.systems.size());
    for (const FlatSystem& system : transplant.systems) views.push_back(view_of(system, place));
    std::vector<FlatSystemView> sides;
    for (const auto& [first, second] : transplant.sides)
      sides.insert(sides.end(), {views[first], views[second]});
    view_.sides = place(sides);
    view_.pairs = region.take<Pair>(pairs);
    view_.counts = region.take<LevelCounts>(counts_.size());
    view_.used = region.take<unsigned long long>(1);
    synchronise("sending the systems");
  }

  void take_memory(const Transplant& transplant) {
    // Or two searches could both count on the same free memory.
    static std::mutex taking;
    const std::scoped_lock lock(taking);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking about the GPU");
    // Halving for each of a batch's rows would soon leave the last one nothing.
    const u64 bytes = std::min<u64>(transplant.max_bytes, free / (1 + presence_.use_count()));
    const auto levels_bytes = static_cast<u64>(static_cast<double>(bytes) * kLevelsShare);

    // A budget may need far less.
    u64 histories = 0;
    u64 cells = transplant.cells.size();
    for (const Pair& pair : transplant.pairs) {
      const u64 most = std::min<u64>(pair.most_histories, kMostOfALevel) + grid_.blocks;
      histories += most;
      cells += most * (pair.actions + 1);
    }
    const u64 level_tasks = divide_levels(levels_bytes, transplant.pairs.size(), histories);
    view_.room = static_cast<u32>(std::min<u64>(
        {cells + level_tasks * steps_, (bytes - levels_bytes) / sizeof(Cell), ~u32{0}}));
    if (view_.room < transplant.cells.size()) throw GpuOutOfMemory();
    view_.cells = cells_.emplace(gpu_.device, u64{view_.room} * sizeof(Cell)).take<Cell>(0);

    const u64 tasks = level_tasks * steps_;
    const u64 entries = u64{view_.level_entries} * steps_;
    const u64 numbers = shared_bytes_ == 0 ? u64{grid_.blocks} * view_.layout.size : 0;
    const u64 most_tests = std::min<u64>(view_.room, transplant.cells.size() + histories);
    Region& levels = levels_.emplace(
        gpu_.device, std::max(Region::bytes_for<Task>(tasks) + Region::bytes_for<u32>(entries) +
                                  Region::bytes_for<double>(entries) + numbers * sizeof(double),
                              most_tests * sizeof(Test)));
    view_.tasks = levels.take<Task>(tasks);
    view_.states = levels.take<u32>(entries);
    view_.weights = levels.take<double>(entries);
    view_.block_numbers = levels.take<double>(numbers);
  }

  /// Sizes the levels, and leaves out blocks until half of a level holds all that they can add.
  /// Returns the tasks of a level.
  u64 divide_levels(u64 bytes, u64 pairs, u64 histories) {
    const u64 visits_tasks = view_.layout.columns;
    const u64 visits_entries = view_.layout.edges - view_.layout.beliefs[0];
    const u64 visits_bytes = visits_tasks * sizeof(Task) + visits_entries * kEntryBytes;
    const u64 own_bytes = shared_bytes_ == 0 ? view_.layout.size * sizeof(double) : 0;
    const u64 fixed = pairs * sizeof(Task) * steps_ + 4 * kAlignment;
    const u64 left = bytes - std::min(bytes, fixed);
    const u64 blocks = std::min<u64>({grid_.blocks, left / (2 * visits_bytes * steps_ + own_bytes),
                                      kMostOfALevel / 2 / std::max(visits_tasks, visits_entries)});
    if (blocks == 0) throw GpuOutOfMemory();
    grid_.blocks = static_cast<u32>(blocks);
    const u64 spare = std::min((left - blocks * own_bytes) / steps_ - blocks * visits_bytes,
                               kMostLevelBytes * pairs);
    const u64 tasks = std::min({spare / 2 / sizeof(Task), histories, kMostOfALevel / 2}) + pairs;
    const u64 entries = std::min({(spare - (tasks - pairs) * sizeof(Task)) / kEntryBytes,
                                  histories * visits_entries, kMostOfALevel / 2});
    view_.enough_tasks = static_cast<u32>(tasks);
    view_.enough_entries = static_cast<u32>(entries);
    view_.level_tasks = static_cast<u32>(tasks + blocks * visits_tasks);
    view_.level_entries = static_cast<u32>(entries + blocks * visits_entries);
    return view_.level_tasks;
  }

  GpuFacts gpu_;
  /// Its count of owners is that of the searches on this GPU.
  std::shared_ptr<void> presence_ = presence_on(gpu_.device);
  u32 steps_;
  void (*visit_)(ForestView, u32) = nullptr;
  Grid grid_{};
  u32 resident_blocks_ = 0;
  std::size_t shared_bytes_ = 0;
  ForestView view_{};
  unsigned long long used_;
  std::vector<LevelCounts> counts_;
  std::vector<Node> roots_;
  // Last, so that they are freed, which waits for the GPU, before the host's arrays are.
  std::optional<Region> systems_;
  std::optional<Region> cells_;
  std::optional<Region> levels_;
};

}  // namespace

std::unique_ptr<Forest> make_gpu_forest(const GpuFacts& gpu, const Transplant& transplant) {
  return std::make_unique<GpuForest>(gpu, transplant);
}

}  // namespace tracegap::kernels::beliefs

// The GPU back end but for its launch. It is all Thrust, so it also builds on Thrust's host system.
#pragma once

#include <thrust/copy.h>
#include <thrust/device_malloc_allocator.h>
#include <thrust/device_vector.h>
#include <thrust/fill.h>
#include <thrust/gather.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scatter.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "kernels/backend.hpp"
#include "kernels/cuda/block.hpp"

// The test program holds both builds, and the linker must not take one's functions for the other's.
#ifdef __CUDACC__
#define TRACEGAP_THRUST_SYSTEM on_gpu
#else
#define TRACEGAP_THRUST_SYSTEM on_host
#endif

namespace tracegap::kernels {
inline namespace TRACEGAP_THRUST_SYSTEM {

#ifdef __CUDACC__
/// After a kernel has failed, so does every `cudaFree`. Thrust's own allocator would then end the
/// program from a destructor, while the first failure is on its way to being reported.
template <class T>
struct DeviceAllocator : thrust::device_malloc_allocator<T> {
  template <class Other>
  struct rebind {
    using other = DeviceAllocator<Other>;
  };

  void deallocate(thrust::device_ptr<T> items, std::size_t) noexcept { cudaFree(items.get()); }
};
#else
template <class T>
using DeviceAllocator = thrust::device_allocator<T>;
#endif

template <class T>
using DeviceVector = thrust::device_vector<T, DeviceAllocator<T>>;

template <class T>
T* raw(DeviceVector<T>& vector) {
  return thrust::raw_pointer_cast(vector.data());
}

template <class T>
void make_room(DeviceVector<T>& scratch, std::size_t size) {
  if (scratch.size() < size) scratch.resize(size);
}

template <class T>
std::vector<T> download(const DeviceVector<T>& vector, std::size_t size) {
  std::vector<T> copy(size);
  thrust::copy_n(vector.begin(), size, copy.data());
  return copy;
}

/// A device copy of a host array that only grows. An update sends the new and the changed items.
template <class T>
class Mirror {
 public:
  const T* update(std::span<const T> items) {
    std::vector<u32> places;
    std::vector<T> values;
    const std::size_t known = std::min(sent_.size(), items.size());
    for (std::size_t place = 0; place < known; ++place) {
      if (sent_[place] == items[place]) continue;
      places.push_back(static_cast<u32>(place));
      values.push_back(sent_[place] = items[place]);
    }
    const std::span<const T> added = items.subspan(known);
    sent_.insert(sent_.end(), added.begin(), added.end());
    device_.resize(sent_.size());
    thrust::copy_n(added.data(), added.size(), device_.data() + known);

    make_room(places_, places.size());
    make_room(values_, values.size());
    thrust::copy_n(places.data(), places.size(), places_.data());
    thrust::copy_n(values.data(), values.size(), values_.data());
    thrust::scatter(values_.data(), values_.data() + values.size(), places_.data(), device_.data());
    return raw(device_);
  }

 private:
  std::vector<T> sent_;
  DeviceVector<T> device_;
  DeviceVector<u32> places_;
  DeviceVector<T> values_;
};

struct IsNonzero {
  TRACEGAP_HOST_DEVICE bool operator()(u32 mark) const { return mark != 0; }
};

struct Differ {
  TRACEGAP_HOST_DEVICE u32 operator()(u64 a, u64 b) const { return a != b ? 1 : 0; }
};

/// A comparator of our own selects CUB's merge sort. Its radix sort spills registers on 64-bit
/// keys.
struct KeyOrder {
  TRACEGAP_HOST_DEVICE bool operator()(u64 a, u64 b) const { return a < b; }
};

/// `Launcher` is called with a `Launch`, and has finished it by the time its results are read.
template <class Launcher>
class DeviceBackend final : public Backend {
 public:
  DeviceBackend(const Systems& systems, Launcher launcher, u64 launch_episodes)
      : job_(systems.job({})), launcher_(std::move(launcher)), launch_episodes_(launch_episodes) {
    for (u32 system = 0; system < 2; ++system) {
      SystemView& view = job_.systems[system];
      tables_[system].assign(view.columns, view.columns + view.size);
      view.columns = raw(tables_[system]);
    }
  }

  void retable(u32 system, const SystemView& table) override {
    job_.systems[system] = table;
    job_.systems[system].columns = grown_tables_[system].update({table.columns, table.size});
  }

  void freeze(const TreeView& tree) override {
    job_.tree = tree;
    job_.tree.choices = choices_.update({tree.choices, tree.edges});
    job_.tree.links = links_.update({tree.links, tree.slots});
    counters_.resize(std::size_t{2} * tree.slots);
    thrust::fill(counters_.begin(), counters_.end(), 0U);
    counts_.reset(tree.slots);
  }

  void run(u64 first, u64 count) override {
    for (u64 done = 0; done < count; done += launch_episodes_) {
      const auto episodes = static_cast<u32>(std::min(launch_episodes_, count - done));
      make_room(novel_, std::size_t{kProcesses} * episodes);
      novel_size_[0] = 0;
      launcher_(
          Launch{job_, first + done, episodes, raw(counters_), raw(novel_), raw(novel_size_)});
      collect_novel(novel_size_[0]);
    }
  }

  const Counts& collect() override {
    const std::vector<u32> touched = select(counters_, counters_.size());
    const std::vector<u32> amounts = fetch_selected(counters_, touched.size(), amounts_);
    for (std::size_t i = 0; i < touched.size(); ++i) {
      counts_.slots[touched[i] / 2][touched[i] % 2] = amounts[i];
    }
    return counts_;
  }

  [[nodiscard]] u64 steps_per_launch() const override { return u64{1} << 29; }

 private:
  /// The indices below `size` whose mark is not 0. They also stay on the device, in `selected_`.
  std::vector<u32> select(const DeviceVector<u32>& marks, std::size_t size) {
    make_room(selected_, size);
    const thrust::counting_iterator<u32> zero(0);
    const auto end = thrust::copy_if(zero, zero + static_cast<u32>(size), marks.data(),
                                     selected_.data(), IsNonzero{});
    return download(selected_, static_cast<std::size_t>(end - selected_.data()));
  }

  template <class T>
  std::vector<T> fetch_selected(const DeviceVector<T>& items, std::size_t count,
                                DeviceVector<T>& scratch) {
    make_room(scratch, count);
    thrust::gather(selected_.data(), selected_.data() + static_cast<u32>(count), items.data(),
                   scratch.data());
    return download(scratch, count);
  }

  /// Run lengths come from the runs' starts, since Thrust's `reduce_by_key` spills registers.
  void collect_novel(u32 size) {
    if (size == 0) return;
    thrust::sort(novel_.data(), novel_.data() + size, KeyOrder{});
    make_room(amounts_, size);
    amounts_[0] = 1;
    thrust::transform(novel_.data() + 1, novel_.data() + size, novel_.data(), amounts_.data() + 1,
                      Differ{});
    const std::vector<u32> starts = select(amounts_, size);
    const std::vector<u64> keys = fetch_selected(novel_, starts.size(), distinct_);
    std::vector<NovelCount> batch;
    for (std::size_t i = 0; i < starts.size(); ++i) {
      append_novel(batch, keys[i], (i + 1 < starts.size() ? starts[i + 1] : size) - starts[i]);
    }
    merge_novel(counts_.novel, batch);
  }

  Job job_;
  Launcher launcher_;
  u64 launch_episodes_;
  std::array<DeviceVector<Column>, 2> tables_;
  std::array<Mirror<Column>, 2> grown_tables_;
  Mirror<Column> choices_;
  Mirror<u32> links_;
  DeviceVector<u32> counters_;
  DeviceVector<u64> novel_;
  DeviceVector<u32> novel_size_ = DeviceVector<u32>(1);
  DeviceVector<u64> distinct_;
  DeviceVector<u32> selected_;
  DeviceVector<u32> amounts_;
  Counts counts_;
};

}  // namespace TRACEGAP_THRUST_SYSTEM
}  // namespace tracegap::kernels

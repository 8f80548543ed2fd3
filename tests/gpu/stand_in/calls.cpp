// The stand-in's side of CUDA's runtime calls.
#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "kernels/cuda/runtime.hpp"

namespace tracegap::stand_in {
namespace {

using kernels::Memory;
using kernels::Part;

/// More must be asked for, kernel by kernel.
constexpr std::size_t kPlainSharedBytes = std::size_t{48} << 10;
/// What a machine with no limit is said to have.
constexpr std::size_t kUsualMemoryBytes = std::size_t{8} << 30;
constexpr unsigned kMostBlockThreads = 1024;
/// Filling all of a large buffer would take longer than the tests.
constexpr std::size_t kRubbishBytes = std::size_t{1} << 20;

struct Allocation {
  Memory memory;
  std::size_t bytes;
};

using Pending = std::function<cudaError_t()>;

std::mutex mutex;
std::map<std::uintptr_t, Allocation> allocations;
std::map<const void*, std::size_t> shared_allowed;
/// Work is done only once it is waited for, so results that are read too early are wrong.
thread_local std::vector<Pending> stream;
/// 0 for none, or else one more than the number of its GPU.
thread_local std::uintptr_t context = 0;

template <class Body>
cudaError_t call(Body body) {
  const std::scoped_lock lock(mutex);
  if (++usage.calls < machine.failing_call) return body();
  stream.clear();
  return cudaErrorIllegalAddress;
}

cudaError_t allocate(void** data, Allocation wanted) {
  return call([&] {
    if (++usage.allocations >= machine.failing_allocation ||
        bytes_held() + wanted.bytes > machine.memory_bytes) {
      return cudaErrorMemoryAllocation;
    }
    *data = std::calloc(wanted.bytes, 1);
    if (!machine.zeroes_memory) std::memset(*data, 0xa5, std::min(wanted.bytes, kRubbishBytes));
    allocations[reinterpret_cast<std::uintptr_t>(*data)] = wanted;
    return cudaSuccess;
  });
}

template <class T>
bool lies_in(Memory memory, const T* items, std::size_t count) {
  const auto address = reinterpret_cast<std::uintptr_t>(items);
  auto found = allocations.upper_bound(address);
  if (count == 0 || found-- == allocations.begin()) return count == 0;
  return found->second.memory == memory &&
         address + count * sizeof(T) <= found->first + found->second.bytes;
}

cudaError_t drain_stream() {
  cudaError_t status = cudaSuccess;
  for (const Pending& work : std::exchange(stream, {})) {
    if (status == cudaSuccess) status = work();
  }
  return status;
}

/// It frees even where it reports a failure, so that tests can look for leaks after one.
cudaError_t release(void* data, Memory memory) {
  return std::max(call([] { return cudaSuccess; }), [&] {
    const std::scoped_lock lock(mutex);
    ++usage.synchronisations;
    drain_stream();
    if (!lies_in(memory, static_cast<char*>(data), 1)) return cudaErrorInvalidValue;
    allocations.erase(reinterpret_cast<std::uintptr_t>(data));
    std::free(data);
    return cudaSuccess;
  }());
}

/// A fiber could follow a pointer into the host's own memory, but a GPU could not.
bool is_within_reach(const Part& part) {
  const auto on_gpu = [](const auto* items, std::size_t count) {
    return lies_in(Memory::kDevice, items, count);
  };
  const auto pinned = [](const auto* items, std::size_t count) {
    return lies_in(Memory::kPinned, items, count);
  };
  const std::span targets(part.targets, part.changed_cells / kernels::Sector::kCells);
  const kernels::Job& job = part.job;
  return pinned(part.changes, part.changed_cells) && pinned(targets.data(), targets.size()) &&
         std::ranges::all_of(targets,
                             [&](auto* cells) { return on_gpu(cells, kernels::Sector::kCells); }) &&
         std::ranges::all_of(part.to_zero,
                             [&](auto run) { return on_gpu(run.first, run.cells); }) &&
         on_gpu(part.draft, 1) && pinned(part.receipt, 1) && pinned(part.records, part.room) &&
         std::ranges::all_of(part.singles,
                             [&](auto some) { return pinned(some.list, some.count); }) &&
         ((part.episodes == 0 && part.single_count() == 0 && part.room == 0) ||
          (std::ranges::all_of(job.systems,
                               [&](auto table) { return on_gpu(table.columns, table.size); }) &&
           on_gpu(job.tree.choices, job.tree.edges) && on_gpu(job.tree.links, job.tree.slots) &&
           on_gpu(part.counts, job.tree.slots) && on_gpu(part.novel, part.novel_size)));
}

void count_traffic(const Part& part, u64 block_threads) {
  ++usage.parts;
  usage.episodes += std::min(part.episodes, part.receipt->episodes);
  usage.singles += part.single_count();
  usage.episodes_per_thread =
      std::max(usage.episodes_per_thread, part.episodes / (part.blocks * block_threads));
  usage.bytes_in +=
      part.changed_cells / kernels::Sector::kCells * (sizeof(kernels::Sector) + sizeof(void*));
  usage.bytes_in += part.single_count() * sizeof(kernels::Single);
  usage.bytes_out += sizeof(kernels::Receipt) +
                     std::min(part.receipt->records, part.room) * sizeof(kernels::Record);
}

std::span<const Part> parts_of(const kernels::Launch& round) {
  return {std::begin(round.parts), std::ranges::find(round.parts, 0U, &Part::blocks)};
}

cudaError_t execute(const KernelCall& kernel) {
  const auto parts = kernel.round ? parts_of(*kernel.round) : std::span<const Part>();
  const auto is_allocated = [](const void* address) {
    const auto* byte = static_cast<const char*>(address);
    return byte == nullptr || lies_in(Memory::kDevice, byte, 1) ||
           lies_in(Memory::kPinned, byte, 1);
  };
  if (!std::ranges::all_of(kernel.pointers, is_allocated) ||
      !std::ranges::all_of(parts, is_within_reach)) {
    return cudaErrorIllegalAddress;
  }
  if (!run_grid(kernel.body, kernel.shape)) return cudaErrorLaunchFailure;
  for (const Part& part : parts) count_traffic(part, kernel.shape.threads);
  return cudaSuccess;
}

int get_context(void** current) {
  *current = std::bit_cast<void*>(context);
  return 0;
}

int set_context(void* current) {
  context = std::bit_cast<std::uintptr_t>(current);
  return 0;
}

}  // namespace

cudaError_t enqueue(KernelCall kernel) {
  return call([&] {
    const Shape& shape = kernel.shape;
    if (shape.is_cooperative && std::cmp_greater(shape.blocks, machine.multiprocessors)) {
      return cudaErrorCooperativeLaunchTooLarge;
    }
    if (context == 0 || shape.blocks == 0 || shape.threads == 0 ||
        shape.threads > kMostBlockThreads ||
        shape.shared_bytes > std::max(kPlainSharedBytes, shared_allowed[kernel.function])) {
      return cudaErrorInvalidValue;
    }
    ++usage.launches;
    stream.emplace_back([kernel = std::move(kernel)] { return execute(kernel); });
    return cudaSuccess;
  });
}

cudaError_t allow_shared(const void* kernel, std::size_t bytes) {
  return call([&] {
    if (bytes > machine.shared_bytes) return cudaErrorInvalidValue;
    shared_allowed[kernel] = bytes;
    return cudaSuccess;
  });
}

cudaError_t describe_kernel(cudaFuncAttributes* attributes) {
  return call([&] {
    *attributes = {machine.block_threads, 0};
    return cudaSuccess;
  });
}

cudaError_t count_resident(int* blocks, int threads, std::size_t shared_bytes) {
  return call([&] {
    const bool fits =
        std::cmp_less_equal(threads, kMostBlockThreads) && shared_bytes <= machine.shared_bytes;
    *blocks = fits ? 1 : 0;
    return cudaSuccess;
  });
}

std::size_t bytes_held() {
  std::size_t bytes = 0;
  for (const auto& entry : allocations) bytes += entry.second.bytes;
  return bytes;
}

}  // namespace tracegap::stand_in

using namespace tracegap::stand_in;

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorIllegalAddress) return "an illegal memory access was encountered";
  if (error == cudaErrorLaunchFailure) return "threads wait at different barriers";
  return error == cudaErrorCooperativeLaunchTooLarge ? "too many blocks" : "invalid argument";
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] {
    if (machine.driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
    if (machine.gpus == 0) return cudaErrorNoDevice;
    *count = machine.gpus;
    return cudaSuccess;
  });
}

// It works after a fault too, so that memory can still be freed.
cudaError_t cudaSetDevice(int device) {
  if (device >= machine.gpus) return cudaErrorInvalidValue;
  context = static_cast<std::uintptr_t>(device) + 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = context == 0 ? 0 : static_cast<int>(context - 1);
  return cudaSuccess;
}

cudaError_t cudaGetLastError() {
  const std::scoped_lock lock(mutex);
  return usage.calls >= machine.failing_call ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned /*version*/,
                                             unsigned long long /*flags*/) {
  const std::map<std::string_view, void*> functions{
      {"cuCtxGetCurrent", reinterpret_cast<void*>(get_context)},
      {"cuCtxSetCurrent", reinterpret_cast<void*>(set_context)}};
  *address = functions.at(name);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    *total = std::min(machine.memory_bytes, kUsualMemoryBytes);
    *free = *total - std::min(*total, bytes_held());
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return call([&] {
    *properties = {"Stand-in GPU", machine.multiprocessors, machine.shared_bytes};
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  return allocate(data, {Memory::kDevice, bytes});
}

cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return allocate(data, {Memory::kPinned, bytes});
}

cudaError_t cudaFree(void* data) {
  return release(data, Memory::kDevice);
}

cudaError_t cudaFreeHost(void* data) {
  return release(data, Memory::kPinned);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  return call([&] {
    auto* const to = static_cast<char*>(target);
    const auto* const from = static_cast<const char*>(source);
    if (bytes == 0) return cudaSuccess;
    if (lies_in(Memory::kDevice, to, bytes) != (kind != cudaMemcpyDeviceToHost) ||
        lies_in(Memory::kDevice, from, bytes) != (kind != cudaMemcpyHostToDevice)) {
      return cudaErrorInvalidValue;
    }
    if (kind == cudaMemcpyHostToDevice) usage.bytes_in += bytes;
    if (kind == cudaMemcpyDeviceToHost) usage.bytes_out += bytes;
    // CUDA reads the host's ordinary memory before it returns, and pinned memory later.
    std::vector<char> staged;
    if (kind == cudaMemcpyHostToDevice && !lies_in(Memory::kPinned, from, bytes)) {
      staged.assign(from, from + bytes);
    }
    stream.emplace_back([=, staged = std::move(staged)] {
      std::memcpy(to, staged.empty() ? from : staged.data(), bytes);
      return cudaSuccess;
    });
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  return call([&] {
    if (!lies_in(Memory::kDevice, static_cast<char*>(target), bytes)) return cudaErrorInvalidValue;
    stream.emplace_back([=] {
      std::fill_n(static_cast<char*>(target), bytes, static_cast<char>(value));
      return cudaSuccess;
    });
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  if (machine.before_kernel) machine.before_kernel();
  return call([&] {
    ++usage.synchronisations;
    return drain_stream();
  });
}

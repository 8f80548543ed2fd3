// The stand-in's side of CUDA's runtime calls.
#include <cuda_runtime.h>

#include <algorithm>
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
/// Filling all of a large buffer would take longer than the tests.
constexpr std::size_t kRubbishBytes = std::size_t{1} << 20;

struct Allocation {
  Memory memory;
  std::size_t bytes;
};

struct Pending {
  KernelEntry kernel;
  kernels::Launch launch;
  unsigned blocks;
  unsigned threads;
};

std::mutex mutex;
std::map<std::uintptr_t, Allocation> allocations;
std::map<KernelEntry, std::size_t> shared_allowed;
/// A kernel runs only once it is waited for, so results that are read too early are wrong.
thread_local std::vector<Pending> stream;

template <class Body>
cudaError_t call(Body body) {
  const std::scoped_lock lock(mutex);
  return ++usage.calls >= machine.failing_call ? cudaErrorIllegalAddress : body();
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

/// It frees even where it reports a failure, so that tests can look for leaks after one.
cudaError_t release(void* data, Memory memory) {
  return std::max(call([] { return cudaSuccess; }), [&] {
    const std::scoped_lock lock(mutex);
    ++usage.synchronisations;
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
           on_gpu(part.cache_tags, std::size_t{1} << part.cache_bits) &&
           on_gpu(part.counts, job.tree.slots) && on_gpu(part.novel, part.novel_size)));
}

void count_traffic(const Part& part, u64 block_threads) {
  ++usage.parts;
  usage.episodes += part.episodes;
  usage.singles += part.single_count();
  usage.episodes_per_thread =
      std::max(usage.episodes_per_thread, part.episodes / (part.blocks * block_threads));
  usage.bytes_in +=
      part.changed_cells / kernels::Sector::kCells * (sizeof(kernels::Sector) + sizeof(void*));
  usage.bytes_in += part.single_count() * sizeof(kernels::Single);
  usage.bytes_out += sizeof(kernels::Receipt) +
                     std::min(part.receipt->records, part.room) * sizeof(kernels::Record);
}

cudaError_t execute(const Pending& pending) {
  const std::span parts(std::begin(pending.launch.parts),
                        std::ranges::find(pending.launch.parts, 0U, &Part::blocks));
  if (!std::ranges::all_of(parts, is_within_reach)) return cudaErrorIllegalAddress;
  if (!run_grid(pending.kernel, pending.launch, pending.blocks, pending.threads)) {
    return cudaErrorLaunchFailure;
  }
  for (const Part& part : parts) count_traffic(part, pending.threads);
  return cudaSuccess;
}

}  // namespace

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
    if (machine.gpus == 0) return cudaErrorNoDevice;
    *count = machine.gpus;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return call([&] { return device < machine.gpus ? cudaSuccess : cudaErrorInvalidValue; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return call([&] {
    *properties = {"Stand-in GPU", machine.multiprocessors, machine.shared_bytes};
    return cudaSuccess;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, KernelEntry /*kernel*/) {
  return call([&] {
    *attributes = {machine.block_threads};
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(KernelEntry kernel, cudaFuncAttribute /*attribute*/, int value) {
  return call([&] {
    if (std::cmp_greater(value, machine.shared_bytes)) return cudaErrorInvalidValue;
    shared_allowed[kernel] = static_cast<std::size_t>(value);
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, KernelEntry /*kernel*/,
                                                          int threads, std::size_t shared_bytes) {
  return call([&] {
    *blocks = threads <= machine.block_threads && shared_bytes <= machine.shared_bytes ? 1 : 0;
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

cudaError_t cudaLaunchCooperativeKernel(KernelEntry kernel, dim3 blocks, dim3 threads,
                                        void** arguments, std::size_t shared_bytes,
                                        cudaStream_t /*stream*/) {
  return call([&] {
    if (std::cmp_greater(blocks.x, machine.multiprocessors)) {
      return cudaErrorCooperativeLaunchTooLarge;
    }
    if (blocks.x == 0 || threads.x == 0 || std::cmp_greater(threads.x, machine.block_threads) ||
        shared_bytes > std::max(kPlainSharedBytes, shared_allowed[kernel])) {
      return cudaErrorInvalidValue;
    }
    ++usage.launches;
    stream.push_back(
        {kernel, *static_cast<const tracegap::kernels::Launch*>(*arguments), blocks.x, threads.x});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  if (machine.before_kernel) machine.before_kernel();
  const std::vector<Pending> launches = std::exchange(stream, {});
  return call([&] {
    ++usage.synchronisations;
    cudaError_t status = cudaSuccess;
    for (const Pending& pending : launches) status = std::max(status, execute(pending));
    return status;
  });
}

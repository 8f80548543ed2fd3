// One GPU, as the comparisons of a process share it.
#pragma once

#include <condition_variable>
#include <exception>
#include <list>
#include <map>
#include <mutex>

#include "kernels/cuda/runtime.hpp"

namespace tracegap::kernels {

/// Any thread may call it. Failures throw `GpuError`.
class Gpu {
 public:
  struct GiveBack {
    Gpu* gpu;
    Memory memory;
    std::size_t bytes;

    void operator()(void* data) const noexcept;
  };
  /// Its contents start undefined. It must not outlive the GPU.
  using Buffer = std::unique_ptr<void, GiveBack>;

  explicit Gpu(unsigned index);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  [[nodiscard]] const GpuFacts& facts() const { return runtime_->facts(); }

  /// At least `bytes`. Buffers are kept for reuse, since taking one from CUDA is slow and freeing
  /// one stalls the whole GPU.
  Buffer take(Memory memory, std::size_t bytes);

  /// Returns when the part has run. Parts that come while the GPU is busy share the next launch.
  /// `part.blocks` is the number that it could use; it may get fewer.
  void run(Kernel kernel, const Part& part);

  /// The parts that wait for the next launch.
  [[nodiscard]] std::size_t waiting() const;

 private:
  struct Request {
    Kernel kernel;
    const Part* part;
    bool done = false;
    std::exception_ptr failure{};
  };

  [[nodiscard]] u32 full_blocks(Kernel kernel) const;
  std::list<Request*> next_company();
  void launch(const std::list<Request*>& company);
  void release_idle();

  std::unique_ptr<Runtime> runtime_;

  std::mutex memory_mutex_;
  std::multimap<std::pair<Memory, std::size_t>, void*> idle_;
  std::size_t idle_bytes_ = 0;

  mutable std::mutex queue_mutex_;
  std::condition_variable launch_ended_;
  std::list<Request*> waiting_;
  bool launching_ = false;
};

inline std::size_t bytes_of(const Gpu::Buffer& buffer) {
  return buffer ? buffer.get_deleter().bytes : 0;
}

}  // namespace tracegap::kernels

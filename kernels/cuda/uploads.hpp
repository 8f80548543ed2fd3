// How the host's arrays reach the GPU.
#pragma once

#include <functional>
#include <span>

#include "kernels/cuda/gpu.hpp"
#include "kernels/paged_array.hpp"

namespace tracegap::kernels {

/// Sectors in pinned memory, which the next launch puts in their places.
class Outbox {
 public:
  /// `on_full` must launch, and so call `hand_to`.
  Outbox(Gpu& gpu, std::size_t bytes, std::function<void()> on_full);

  /// Neighbouring items share a sector, so one that was just posted is skipped.
  void post(const Sector& sector, Sector* target);
  /// Nothing may be posted until the part has run.
  void hand_to(Part& part);

 private:
  Gpu::Buffer buffer_;
  std::size_t room_;
  std::size_t size_ = 0;
  Sector* sectors_;
  Cell** targets_;
  std::function<void()> on_full_;
};

/// The GPU's copy of an array. It is kept up by `update`, or else by `outgrows` and `patch`.
class Mirror {
 public:
  /// Sends the sectors that differ from those that it sent before.
  template <class T>
  void update(std::span<const T> items, Gpu& gpu, Outbox& outbox) {
    send_changes(std::as_bytes(items), gpu, outbox);
  }

  /// Makes room for an array whose changes the caller knows. If the copy had to move, it sends the
  /// whole array and returns true.
  template <class T>
  bool outgrows(std::span<const T> items, Gpu& gpu, Outbox& outbox) {
    if (items.size_bytes() <= bytes_of(buffer_)) return false;
    send_all(std::as_bytes(items), gpu, outbox);
    return true;
  }

  /// Sends the sectors that hold `count` items from `first` on.
  template <class T>
  void patch(std::span<const T> items, std::size_t first, std::size_t count, Outbox& outbox) {
    send(std::as_bytes(items), first * sizeof(T), (first + count) * sizeof(T), outbox);
  }

  template <class T>
  [[nodiscard]] const T* address() const {
    return static_cast<const T*>(buffer_.get());
  }

 private:
  void send_changes(std::span<const std::byte> bytes, Gpu& gpu, Outbox& outbox);
  void send_all(std::span<const std::byte> bytes, Gpu& gpu, Outbox& outbox);
  void send(std::span<const std::byte> bytes, std::size_t begin, std::size_t end, Outbox& outbox);

  Gpu::Buffer buffer_;
  PagedArray<Sector> sent_;
};

}  // namespace tracegap::kernels

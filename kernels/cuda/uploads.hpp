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

/// The GPU's copy of an array.
class Mirror {
 public:
  /// Sends the sectors that differ from those sent before. Returns the copy's address.
  template <class T>
  const T* update(const T* items, std::size_t size, Gpu& gpu, Outbox& outbox) {
    send_changes(std::as_bytes(std::span(items, size)), gpu, outbox);
    return static_cast<const T*>(buffer_.get());
  }

  /// For an array that never changes: only the first call sends it, and no second copy is kept.
  template <class T>
  const T* fix(const T* items, std::size_t size, Gpu& gpu, Outbox& outbox) {
    if (!buffer_) send_once(std::as_bytes(std::span(items, size)), gpu, outbox);
    return static_cast<const T*>(buffer_.get());
  }

 private:
  void send_changes(std::span<const std::byte> bytes, Gpu& gpu, Outbox& outbox);
  void send_once(std::span<const std::byte> bytes, Gpu& gpu, Outbox& outbox);

  Gpu::Buffer buffer_;
  PagedArray<Sector> sent_;
};

}  // namespace tracegap::kernels

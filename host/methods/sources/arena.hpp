#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>

#include "kernels/paged_array.hpp"

namespace tracegap {

/// Hands out memory that is all given back at once. Unlike the standard library's, it moves on to
/// huge pages as it grows, without which most reads of it would miss the TLB.
class Arena {
 public:
  template <class Item>
  Item* take(std::size_t count) {
    static_assert(alignof(Item) <= kAlignment);
    const std::size_t bytes = (count * sizeof(Item) + kAlignment - 1) / kAlignment * kAlignment;
    if (blocks_.empty() || used_ + bytes > size_) {
      size_ = std::max(bytes, blocks_.empty() ? kFirstBytes : kLaterBytes);
      blocks_.emplace_back().reserve(size_);
      used_ = 0;
    }
    used_ += bytes;
    return reinterpret_cast<Item*>(static_cast<std::byte*>(blocks_.back().data()) + used_ - bytes);
  }

  /// Keeps the newest block for what comes next.
  void clear() {
    while (blocks_.size() > 1) blocks_.pop_front();
    used_ = 0;
  }

 private:
  static constexpr std::size_t kAlignment = 16;
  static constexpr std::size_t kFirstBytes = std::size_t{1} << 20;
  static constexpr std::size_t kLaterBytes = std::size_t{8} << 20;

  std::deque<kernels::Pages> blocks_;
  std::size_t size_ = 0;
  std::size_t used_ = 0;
};

}  // namespace tracegap

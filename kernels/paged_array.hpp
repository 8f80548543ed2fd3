#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

namespace tracegap::kernels {

/// Only advice: fewer page faults and TLB misses for a large array, where the system has huge
/// pages.
void advise_huge_pages(void* data, std::size_t bytes);

/// Zeroed memory straight from the operating system.
class Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  /// Keeps the contents, though perhaps not the address. Throws `std::bad_alloc`.
  void reserve(std::size_t bytes) {
    if (bytes > capacity_) grow(bytes);
  }
  [[nodiscard]] void* data() const { return data_; }

 private:
  void grow(std::size_t bytes);

  void* data_ = nullptr;
  std::size_t capacity_ = 0;
};

/// For the arrays that grow with the tree. Unlike a vector it is never copied or cleared as it
/// grows, so memory does not double for a moment, and pages are first touched by the threads that
/// use them.
template <class T>
class PagedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// New items are all zero bytes.
  void resize(std::size_t size) {
    if (size < items_.size()) std::ranges::fill(items_.subspan(size), T{});
    pages_.reserve(size * sizeof(T));
    items_ = {static_cast<T*>(pages_.data()), size};
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] T* data() { return items_.data(); }
  [[nodiscard]] const T* data() const { return items_.data(); }
  [[nodiscard]] std::span<T> span() { return items_; }
  [[nodiscard]] std::span<const T> span() const { return items_; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }

  bool operator==(const PagedArray& other) const {
    return std::ranges::equal(items_, other.items_);
  }

 private:
  Pages pages_;
  std::span<T> items_;
};

}  // namespace tracegap::kernels

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/paged_array.hpp"

namespace tracegap {

/// Filling a large model's tables is mostly page faults otherwise.
template <class T>
void reserve_large(std::vector<T>& items, std::size_t count) {
  items.reserve(count);
  kernels::advise_huge_pages(items.data(), count * sizeof(T));
}

/// Rows of different lengths in one array, built in order.
template <class T>
class Rows {
 public:
  void reserve(std::size_t rows, std::size_t entries) {
    reserve_large(bounds_, rows + 1);
    reserve_large(items_, entries);
  }
  void push(const T& item) { items_.push_back(item); }
  void end_row() { bounds_.push_back(items_.size()); }
  void add_row(std::span<const T> row) {
    for (const T& item : row) items_.push_back(item);
    end_row();
  }

  [[nodiscard]] std::size_t size() const { return bounds_.size() - 1; }
  [[nodiscard]] std::size_t entries() const { return items_.size(); }
  [[nodiscard]] std::span<const T> operator[](std::size_t row) const {
    return std::span(items_).subspan(bounds_[row], bounds_[row + 1] - bounds_[row]);
  }

 private:
  std::vector<T> items_;
  std::vector<std::size_t> bounds_{0};
};

}  // namespace tracegap

#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "kernels/paged_array.hpp"

namespace tracegap {

/// Filling a large model's tables is mostly page faults otherwise.
template <class T>
void reserve_large(std::vector<T>& items, std::size_t count) {
  items.reserve(count);
  kernels::advise_huge_pages(items.data(), count * sizeof(T));
}

/// Rows of different lengths, built in order. The first ones may lie in memory that is shared, such
/// as a mapped file or another model. Neither a copy nor further rows move those.
template <class T>
class Rows {
 public:
  Rows() = default;
  /// `bounds` go from 0 to the number of items, and `owner` keeps both alive and unchanged.
  Rows(std::span<const T> items, std::span<const std::size_t> bounds,
       std::shared_ptr<const void> owner)
      : shared_items_(items.data()),
        shared_bounds_(bounds.data()),
        shared_rows_(bounds.size() - 1),
        owner_(std::move(owner)) {}

  /// The same rows without a copy of them. `owner` keeps this object alive and unchanged.
  [[nodiscard]] Rows shared(std::shared_ptr<const void> owner) const {
    return shared_rows_ > 0 ? *this : Rows(items_, bounds_, std::move(owner));
  }

  /// Counts only what is not shared.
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

  [[nodiscard]] std::size_t size() const { return shared_rows_ + bounds_.size() - 1; }
  [[nodiscard]] std::size_t entries() const {
    return (shared_rows_ > 0 ? shared_bounds_[shared_rows_] : 0) + items_.size();
  }
  /// GCC would otherwise leave calls to it in the filter's inner loops.
  [[nodiscard, gnu::always_inline]] std::span<const T> operator[](std::size_t row) const {
    if (row < shared_rows_)
      return {shared_items_ + shared_bounds_[row], shared_items_ + shared_bounds_[row + 1]};
    row -= shared_rows_;
    return std::span(items_).subspan(bounds_[row], bounds_[row + 1] - bounds_[row]);
  }

 private:
  const T* shared_items_ = nullptr;
  const std::size_t* shared_bounds_ = nullptr;
  std::size_t shared_rows_ = 0;
  std::shared_ptr<const void> owner_;
  std::vector<T> items_;
  std::vector<std::size_t> bounds_{0};
};

template <class Entry, class Key = std::identity>
bool same_rows(const Rows<Entry>& first, const Rows<Entry>& second, Key key = {}) {
  if (first.size() != second.size()) return false;
  for (std::size_t row = 0; row < first.size(); ++row) {
    if (!std::ranges::equal(first[row], second[row], {}, key, key)) return false;
  }
  return true;
}

}  // namespace tracegap

#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::transitions {

/// Stands for infinity in a table, and twice its negative for NaN. So both are values like any
/// other.
inline constexpr float kInfinite = 1e30F;
inline constexpr float kNotANumber = -2 * kInfinite;

inline float as_cell(double value) {
  if (std::abs(value) < kInfinite) return static_cast<float>(value);
  return std::isnan(value) ? kNotANumber : value > 0 ? kInfinite : -kInfinite;
}

inline bool is_ordinary(double cell) {
  return std::abs(cell) < kInfinite;
}

/// A row of numbers for each transition.
class Table {
 public:
  Table() = default;
  Table(std::size_t rows, std::size_t width) : width_(width), cells_(rows * width) {}

  [[nodiscard]] std::size_t size() const { return cells_.size() / width_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const float* operator[](std::size_t row) const { return &cells_[row * width_]; }
  [[nodiscard]] float* operator[](std::size_t row) { return &cells_[row * width_]; }

  [[nodiscard]] Table select(std::span<const u32> rows) const {
    Table part(rows.size(), width_);
    for (std::size_t i = 0; i < rows.size(); ++i) std::copy_n((*this)[rows[i]], width_, part[i]);
    return part;
  }

  [[nodiscard]] Table select(std::span<const u32> rows, std::span<const u32> columns) const {
    Table part(rows.size(), columns.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < columns.size(); ++j) part[i][j] = (*this)[rows[i]][columns[j]];
    }
    return part;
  }

 private:
  std::size_t width_ = 1;
  std::vector<float> cells_;
};

}  // namespace tracegap::transitions

#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::transitions {

/// A cell holds this for infinity, and the next for NaN, so that both are values like any other.
inline constexpr float kInfinite = 1e30F;
inline constexpr float kNotANumber = -2 * kInfinite;

inline float as_cell(double value) {
  if (std::abs(value) < kInfinite) return static_cast<float>(value);
  return std::isnan(value) ? kNotANumber : value > 0 ? kInfinite : -kInfinite;
}

inline bool is_ordinary(double cell) {
  return std::abs(cell) < kInfinite;
}

using RowList = std::vector<u32>;

/// From 0 to one less than this.
inline RowList indices_below(std::size_t end) {
  RowList all(end);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// At most so many, evenly spaced.
inline RowList thinned(const RowList& rows, std::size_t most) {
  RowList some(std::min(most, rows.size()));
  for (std::size_t i = 0; i < some.size(); ++i) some[i] = rows[i * rows.size() / some.size()];
  return some;
}

/// A row of numbers for each transition.
class CellTable {
 public:
  CellTable() = default;
  CellTable(std::size_t rows, std::size_t width) : width_(width), cells_(rows * width) {}

  [[nodiscard]] std::size_t size() const { return cells_.size() / width_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const float* operator[](std::size_t row) const { return &cells_[row * width_]; }
  [[nodiscard]] float* operator[](std::size_t row) { return &cells_[row * width_]; }

 private:
  std::size_t width_ = 1;
  std::vector<float> cells_;
};

}  // namespace tracegap::transitions

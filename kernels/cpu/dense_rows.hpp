#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/weighted.hpp"

namespace tracegap::kernels {

/// A dense matrix of doubles, to multiply sparse vectors by. Each sum is taken in the order of the
/// vector's entries, so every CPU gives the same digits.
class DenseRows {
 public:
  /// Widths are rounded up to this many.
  static constexpr std::size_t kLine = 8;

  DenseRows() = default;
  DenseRows(std::size_t rows, std::size_t width)
      : stride_(padded(width)), lines_(rows * stride_ / kLine + 1) {}

  static std::size_t padded(std::size_t width) { return (width + kLine - 1) / kLine * kLine; }

  [[nodiscard]] bool empty() const { return lines_.empty(); }
  [[nodiscard]] std::size_t bytes() const { return lines_.size() * sizeof(Line); }
  double& at(std::size_t row, std::size_t column) {
    const std::size_t place = row * stride_ + column;
    return lines_[place / kLine].numbers[place % kLine];
  }

  /// Sets `sums` to the weighted sum of some rows, over `width` columns from `first_column`. It
  /// writes `padded(width)` numbers.
  void add_up(std::span<const Weighted> factors, std::size_t first_column, std::size_t width,
              double* sums) const;

 private:
  struct alignas(64) Line {
    double numbers[kLine];
  };

  std::size_t stride_ = 0;
  std::vector<Line> lines_;
};

}  // namespace tracegap::kernels

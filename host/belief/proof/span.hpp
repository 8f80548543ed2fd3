#pragma once

#include <array>
#include <functional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/dynamics.hpp"

namespace tracegap {

/// The vectors that a set of sparse vectors can make with *small* coefficients. Plain linear
/// independence is not enough: a vector that barely touches a direction would stand in for one that
/// lies along it, and a large difference there would be seen scaled down to nothing.
class ApproximateSpan {
 public:
  /// `noise` gives, by index, the size below which an entry means nothing.
  ApproximateSpan(std::function<double(u32)> noise, WorkBudget& budget)
      : noise_(std::move(noise)), budget_(budget), memory_(budget) {}

  /// Adds the vector unless it is covered already. Returns whether it was added.
  bool insert(std::span<const Weighted> vector);

 private:
  static constexpr u32 kTile = 8;
  using Values = std::array<double, kTile>;

  struct Tile {
    u32 index;
    Values values;
  };

  /// A row of the triangular R for which RᵀR is the sum of the vectors' outer products.
  struct Row {
    double pivot = 0;
    double noise = 0;  ///< What the pivot began as.
    std::vector<Tile> rest;
  };

  void load(std::span<const Weighted> vector);
  void touch(u32 tile) { touched_[tile / 64] |= u64{1} << (tile % 64); }
  /// Calls `visit(coordinate, value)` for each nonzero entry of `work_` in order, and clears it.
  template <class Visit>
  void consume(Visit visit);
  [[nodiscard]] bool covers();
  void widen(Row& row, u32 first_tile);
  void rotate_in();

  std::function<double(u32)> noise_;
  WorkBudget& budget_;
  WorkBudget::Claim memory_;
  /// Coordinates are numbered as they turn up, so those that go together share tiles.
  std::unordered_map<u32, u32> coordinates_;
  std::vector<Row> rows_;
  std::vector<Values> work_;
  std::vector<u64> touched_;  ///< A bit for each tile of `work_` that may not be zero.
};

}  // namespace tracegap

#include "host/belief/proof/span.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace tracegap {
namespace {

/// The most that the squares of the coefficients may sum to.
constexpr double kMostLeverage = 100;
/// A coordinate is known to this share of the first value seen in it, so that rounding is not taken
/// for a new direction, while a state of tiny weight is.
constexpr double kRounding = 1e-14;
/// Keeps a pivot's reciprocal finite.
constexpr double kLeastPivot = 1e-300;
/// What is this far below a coordinate's noise cannot matter, and would only fill rows in. Leaving
/// out anything larger would tilt the span, and cover directions that no vector has.
constexpr double kNegligible = 1e-2;
/// In the map of coordinates and the arrays that grow with it.
constexpr u64 kCoordinateBytes = 160;

}  // namespace

void ApproximateSpan::load(std::span<const Weighted> vector) {
  for (const auto& [index, weight] : vector) {
    const auto [entry, fresh] = coordinates_.try_emplace(index, rows_.size());
    if (fresh) {
      memory_.add(kCoordinateBytes);
      const double noise = std::max({kRounding * std::abs(weight), noise_(index), kLeastPivot});
      rows_.push_back({noise, noise, {}});
      work_.resize(rows_.size() / kTile + 1);
      touched_.resize(work_.size() / 64 + 1);
    }
    work_[entry->second / kTile][entry->second % kTile] = weight;
    touch(entry->second / kTile);
  }
}

template <class Visit>
void ApproximateSpan::consume(Visit visit) {
  for (u32 word = 0; word < touched_.size(); ++word) {
    while (touched_[word] != 0) {
      const u32 tile = 64 * word + std::countr_zero(touched_[word]);
      for (u32 k = 0; k < kTile; ++k) {
        if (work_[tile][k] != 0) visit(tile * kTile + k, std::exchange(work_[tile][k], 0));
      }
      touched_[word] &= touched_[word] - 1;
    }
  }
}

bool ApproximateSpan::insert(std::span<const Weighted> vector) {
  budget_.spend(vector.size() + touched_.size());
  load(vector);
  if (covers()) return false;
  load(vector);
  rotate_in();
  return true;
}

// Solves Rᵀy = vector. The length of y is that of the smallest coefficients.
bool ApproximateSpan::covers() {
  double leverage = 0;
  consume([&](u32 coordinate, double value) {
    const double y = value / rows_[coordinate].pivot;
    leverage += y * y;
    if (leverage > kMostLeverage) return;
    budget_.spend(rows_[coordinate].rest.size() + 1);
    for (const Tile& tile : rows_[coordinate].rest) {
      const Values own = tile.values;
      Values& left = work_[tile.index];
#pragma GCC unroll 8
      for (u32 k = 0; k < kTile; ++k) left[k] -= y * own[k];
      touch(tile.index);
    }
  });
  return leverage <= kMostLeverage;
}

/// Gives the row and `work_` the same tiles.
void ApproximateSpan::widen(Row& row, u32 first_tile) {
  for (const Tile& tile : row.rest) touch(tile.index);
  std::size_t count = 0;
  for (const u64 word : std::span(touched_).subspan(first_tile / 64)) count += std::popcount(word);
  if (count == row.rest.size()) return;
  memory_.add((count - row.rest.size()) * sizeof(Tile));
  std::vector<Tile> wider;
  wider.reserve(count);
  auto own = row.rest.begin();
  for (u32 word = first_tile / 64; word < touched_.size(); ++word) {
    for (u64 bits = touched_[word]; bits != 0; bits &= bits - 1) {
      const u32 index = 64 * word + std::countr_zero(bits);
      wider.push_back(own != row.rest.end() && own->index == index ? *own++ : Tile{index, {}});
    }
  }
  row.rest = std::move(wider);
}

// Givens rotations. Rows fill in only among coordinates that some vectors link.
void ApproximateSpan::rotate_in() {
  consume([&](u32 coordinate, double value) {
    Row& row = rows_[coordinate];
    if (std::abs(value) <= kNegligible * row.noise) return;
    const double pivot = std::hypot(row.pivot, value);
    const double cosine = std::exchange(row.pivot, pivot) / pivot;
    const double sine = value / pivot;
    widen(row, coordinate / kTile);
    budget_.spend(2 * row.rest.size() + 1);
    for (Tile& tile : row.rest) {
      const Values own = tile.values;
      const Values left = work_[tile.index];
#pragma GCC unroll 8
      for (u32 k = 0; k < kTile; ++k) tile.values[k] = cosine * own[k] + sine * left[k];
      Values& passed_on = work_[tile.index];
#pragma GCC unroll 8
      for (u32 k = 0; k < kTile; ++k) passed_on[k] = cosine * left[k] - sine * own[k];
    }
  });
}

}  // namespace tracegap

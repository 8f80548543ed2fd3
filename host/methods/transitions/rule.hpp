// A `TransitionRule`, in terms of a table's columns.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "host/methods/transitions/columns.hpp"
#include "tracegap/transitions.hpp"

namespace tracegap::transitions {

struct Bound {
  static constexpr float kNone = std::numeric_limits<float>::infinity();

  u32 column;
  float low = -kNone;
  float high = kNone;

  [[nodiscard]] bool holds(const float* row) const {
    return row[column] >= low && row[column] <= high;
  }
};

struct Rule {
  u32 field;
  Measure measure;
  Bound event;
  std::vector<Bound> where{};
  bool favours_first = true;

  /// A rule is of resets or of steps, never of both.
  [[nodiscard]] bool is_of_resets() const {
    return std::ranges::any_of(
        where, [](const Bound& bound) { return bound.column == Columns::kStep && bound.high < 1; });
  }
  [[nodiscard]] bool applies(const float* row) const {
    return std::ranges::all_of(where, [&](const Bound& bound) { return bound.holds(row); }) &&
           (row[Columns::kStep] > 0 || is_of_resets());
  }
  [[nodiscard]] u32 favoured_side() const { return favours_first ? 0 : 1; }
};

/// Without testers.
TransitionRule by_names(const Rule& rule, const Columns& columns);
/// Throws `Error` if it names what these systems do not have.
Rule by_columns(const TransitionRule& rule, const Columns& columns);

}  // namespace tracegap::transitions

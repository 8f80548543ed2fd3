// Numbers that equivalent states share. Where they differ, no search is needed.
#pragma once

#include <vector>

#include "host/tools/duality/analysis.hpp"

namespace tracegap::duality {

/// Random mixtures of short experiments. Beliefs that they tell apart do differ.
std::vector<Column> fingerprints(const Analysis& analysis);

/// After how many steps a state first strays from what most states show at every step, and by how
/// much. This tells the states of a long chain apart, where short experiments cannot.
struct Deviations {
  /// Sizes closer than this share of their sum may be apart by rounding.
  static constexpr double kSizeTolerance = 1e-3;

  Column steps;
  Column sizes;  ///< Only those of equal `steps` can be compared.
};
Deviations first_deviations(const Analysis& analysis);

}  // namespace tracegap::duality

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/views.hpp"

namespace tracegap {

struct WeightedOutcome {
  kernels::Drawn outcome;
  double weight;
};

/// Builds integer alias tables for `kernels::draw`. It keeps its scratch space between tables.
class AliasBuilder {
 public:
  /// Gives each outcome its share of the 2^32 words, to within one word, and none to an outcome of
  /// weight 0. There must be at least as many columns as outcomes.
  void build(std::span<const WeightedOutcome> outcomes, std::span<kernels::Column> columns);

 private:
  std::vector<std::int64_t> surplus_;
  std::vector<u32> short_;
  std::vector<u32> long_;
};

/// The first word that lands in a column, or 2^32 past the last one.
inline u64 column_start(u64 column, u64 width) {
  return ((column << 32) + width - 1) / width;
}

}  // namespace tracegap

// Numbers that sum up an episode, to hold a side's episodes against each other.
#include <bit>

#include "host/methods/transitions/independence.hpp"
#include "host/methods/transitions/moments.hpp"

namespace tracegap::transitions {
namespace {

/// A table's cells get this part of the memory, and take some hundredths of a second to a million.
constexpr u64 kMemoryPerCell = 64;
constexpr u64 kMostSummedCells = 4'000'000;
/// More values, moments or symbols than these share their sums.
constexpr std::size_t kValues = 32;
constexpr std::size_t kMoments = 192;
constexpr std::size_t kSymbols = 32;
constexpr float kFurthestValue = 4;

enum Place : std::size_t {
  kLength,
  kFirstValue,
  kFirstReset = kFirstValue + kValues,
  kFirstMoment = kFirstReset + kValues,
  kFirstSymbol = kFirstMoment + kMoments,
  kStatistics = kFirstSymbol + kSymbols
};

std::vector<double> sum_up(const PairTable& described, std::size_t pair, u32 side,
                           const Features& features) {
  const u32 begin = described.begin(pair, side);
  const u32 end = described.end(pair, side);
  std::vector<double> sums(kStatistics);
  const std::vector<float> products = moments_of(described, pair, side, features);
  const std::vector<Columns::Outcome>& fields = features.columns().fields;
  for (u32 row = begin; row < end; ++row) {
    const float* cells = described.table[row];
    for (std::size_t i = 0; i < fields.size(); ++i) {
      sums[(row == begin ? kFirstReset : kFirstValue) + i % kValues] +=
          features.scale(fields[i].value).standardised(cells[fields[i].value], kFurthestValue);
    }
    if (!features.layout().has_identities) continue;
    const double* shown = described.transitions[row].after;
    const double action = features.layout().action_ranges.empty() ? shown[RowLayout::kAction] : 0;
    ++sums[kFirstSymbol +
           hashed(std::bit_cast<u64>(shown[RowLayout::kIdentity]), std::bit_cast<u64>(action)) %
               kSymbols];
  }
  for (std::size_t i = 0; i < products.size(); ++i)
    sums[kFirstMoment + i % kMoments] += products[i];
  const double steps = end - begin - 1;
  for (std::size_t i = 0; i < kStatistics; ++i) {
    if (i < kFirstReset || i >= kFirstMoment) sums[i] /= std::max(steps, 1.0);
  }
  sums[kLength] = steps;
  return sums;
}

}  // namespace

u64 most_transitions_to_sum_up(const live::RowLayout& layout, u64 max_bytes) {
  // A table has about five cells for each number of a row.
  return std::min(max_bytes / kMemoryPerCell, kMostSummedCells) /
         (5 * layout.quantities.size() + 16);
}

std::vector<stats::Contrast> episode_statistics(const live::RowLayout& layout,
                                                live::Tolerance tolerance,
                                                std::vector<SharedPair> pairs, u64 seed) {
  const Features features = Features(layout, tolerance).fitted_to(pairs);
  const PairTable described = features.describe(std::move(pairs), seed);
  std::vector<stats::Contrast> contrasts(kStatistics);
  for (std::size_t pair = 0; pair < described.pairs.size(); ++pair) {
    for (u32 side = 0; side < 2; ++side) {
      if (described.begin(pair, side) == described.end(pair, side)) continue;
      const std::vector<double> sums = sum_up(described, pair, side, features);
      for (std::size_t i = 0; i < kStatistics; ++i)
        (side == 0 ? contrasts[i].first : contrasts[i].second).push_back(sums[i]);
    }
  }
  return contrasts;
}

}  // namespace tracegap::transitions

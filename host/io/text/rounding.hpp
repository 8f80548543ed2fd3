// What the printing of a model's numbers has lost: how far from 1 a row may sum, and which digits a
// double does not keep.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

/// How finely a number, or the finest of several, was printed.
struct Digits {
  std::uint8_t decimals = 0;
  std::uint8_t significant = 0;
  /// Numbers such as 0.00, which may stand for something small.
  std::uint8_t rounded_zeros = 0;

  void add(Digits other);
};

/// Of a number that is not rounded, such as a fraction or one that a keyword gives.
inline constexpr Digits kUnrounded{255, 255, 0};

Digits digits_of(std::string_view number);

template <class Entry = Weighted>
double sum_of(std::span<const Entry> row, double Entry::* weight = &Weighted::weight) {
  double sum = 0;
  for (const Entry& entry : row) sum += entry.*weight;
  return sum;
}

/// The tolerance of Cassandra's format, and a little for the rounding of the sum. It is granted
/// whatever the digits.
inline bool sums_to_one(double sum) {
  return std::abs(sum - 1) <= 1e-5 + 1e-12;
}

/// Nothing if the row sums to 1 as nearly as its digits allow. Otherwise the end of a message:
/// "to 0.9. Make it sum to 1, ...", without its full stop.
std::optional<std::string> sum_fault(std::span<const Weighted> row, Digits digits);

/// Of all the model's distributions, the sum that is furthest from 1.
double worst_sum(const ModelData& model);

/// Models keep their numbers as printed, so this notes the rows that `sums_to_one` would refuse.
void note_rounded_rows(ModelData& model);

/// With such rows scaled to 1.
ModelData with_rounded_rows_scaled(ModelData model);

/// `ModelData::lost_digits` of a text in any format.
u64 lost_digits(std::string_view text);

}  // namespace tracegap::formats

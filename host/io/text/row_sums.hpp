// How far from 1 a row of probabilities may sum, which depends on how it was printed.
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
/// For a number whose text is gone: those of its shortest spelling.
Digits digits_of(double number);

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

/// A copy with such rows scaled to 1, since a writer does not keep their digits. Nothing if there
/// are none.
std::optional<ModelData> with_rounded_rows_scaled(const ModelData& model);

}  // namespace tracegap::formats

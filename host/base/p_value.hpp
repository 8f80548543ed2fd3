#pragma once

namespace tracegap {

/// Near the smallest double, so that a p-value that underflows keeps a finite logarithm. Once the
/// evidence is this strong, testing stops.
inline constexpr double kSmallestPValue = 1e-300;

}  // namespace tracegap

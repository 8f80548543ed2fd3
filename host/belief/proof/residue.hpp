// Rational numbers modulo two large primes.
#pragma once

#include <array>
#include <compare>

#include "host/core/hashing.hpp"
#include "kernels/portability.hpp"

namespace tracegap {

/// Sums, products and quotients are exact, and never grow. Numbers whose residues differ are
/// different. Different numbers have equal residues by a chance of about 1e-37.
class Residue {
 public:
  Residue() = default;
  explicit Residue(u64 whole)
      : lanes_{reduce(0, Wide{whole % kPrimes[0]} * kSquaredRadix[0]),
               reduce(1, Wide{whole % kPrimes[1]} * kSquaredRadix[1])} {}

  /// A fixed number that looks unrelated to its key.
  static Residue random(u64 key) {
    return Residue(
        std::array{hashed(kPrimes[0], key) % kPrimes[0], hashed(kPrimes[1], key) % kPrimes[1]});
  }

  Residue& operator+=(const Residue& other) {
    lanes_ = {fold(0, lanes_[0] + other.lanes_[0]), fold(1, lanes_[1] + other.lanes_[1])};
    return *this;
  }
  Residue operator-() const {
    return Residue(std::array{fold(0, kPrimes[0] - lanes_[0]), fold(1, kPrimes[1] - lanes_[1])});
  }
  Residue operator*(const Residue& other) const {
    return Residue(std::array{reduce(0, Wide{lanes_[0]} * other.lanes_[0]),
                              reduce(1, Wide{lanes_[1]} * other.lanes_[1])});
  }
  /// By Fermat's little theorem.
  Residue operator/(const Residue& divisor) const {
    Residue quotient = *this;
    Residue power = divisor;
    for (int bit = 0; bit < 62; ++bit, power = power * power) {
      for (std::size_t i = 0; i < 2; ++i) {
        if (((kPrimes[i] - 2) >> bit & 1) != 0)
          quotient.lanes_[i] = reduce(i, Wide{quotient.lanes_[i]} * power.lanes_[i]);
      }
    }
    return quotient;
  }
  [[nodiscard]] bool is_zero() const { return (lanes_[0] | lanes_[1]) == 0; }
  auto operator<=>(const Residue&) const = default;

 private:
  using Wide = __uint128_t;

  /// Far from powers of 2 and 10, which models are full of.
  static constexpr std::array<u64, 2> kPrimes{0x2b435fd08b33e969, 0x3ac1ab519a656aaf};
  /// For Montgomery's form: -1 / prime modulo 2^64, and 2^128 modulo the prime.
  static constexpr std::array<u64, 2> kNegatedInverse{0x7bf1fd9733b4c927, 0x5c283171e6fdd3b1};
  static constexpr std::array<u64, 2> kSquaredRadix{0x18facdaf549066db, 0x2297dd5104fa89c3};
  static_assert(kPrimes[0] * kNegatedInverse[0] + 1 == 0 &&
                kPrimes[1] * kNegatedInverse[1] + 1 == 0);
  static_assert((~Wide{0} % kPrimes[0]) + 1 == kSquaredRadix[0] &&
                (~Wide{0} % kPrimes[1]) + 1 == kSquaredRadix[1]);

  explicit Residue(const std::array<u64, 2>& lanes) : lanes_(lanes) {}

  static u64 fold(std::size_t lane, u64 value) {
    return value >= kPrimes[lane] ? value - kPrimes[lane] : value;
  }
  static u64 reduce(std::size_t lane, Wide product) {
    const u64 multiple = static_cast<u64>(product) * kNegatedInverse[lane];
    return fold(lane, static_cast<u64>((product + Wide{multiple} * kPrimes[lane]) >> 64));
  }

  std::array<u64, 2> lanes_{};
};

}  // namespace tracegap

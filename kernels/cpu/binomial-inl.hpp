// Exact binomial draws, a vector at a time. Highway includes this once for each target.
#if defined(TRACEGAP_BINOMIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACEGAP_BINOMIAL_INL
#undef TRACEGAP_BINOMIAL_INL
#else
#define TRACEGAP_BINOMIAL_INL
#endif

#include <hwy/highway.h>

#include <bit>

#include "kernels/portability.hpp"

HWY_BEFORE_NAMESPACE();
namespace tracegap::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using RealTag = hn::ScalableTag<double>;
using BitsTag = hn::RebindToUnsigned<RealTag>;
using Reals = hn::Vec<RealTag>;
using Bits = hn::Vec<BitsTag>;
inline constexpr u32 kRealLanes = hn::MaxLanes(RealTag());

/// Rejection needs at least this mean. Below it, inversion is quick.
inline constexpr double kLeastRejectionMean = 10;
/// In place of a count: try again with other random words.
inline constexpr double kRejected = -1;

HWY_INLINE Reals real(double value) {
  return hn::Set(RealTag(), value);
}
HWY_INLINE Bits bits(u64 value) {
  return hn::Set(BitsTag(), value);
}
HWY_INLINE Bits bits_of(Reals reals) {
  return hn::BitCast(BitsTag(), reals);
}
HWY_INLINE Reals from_bits(Bits pattern) {
  return hn::BitCast(RealTag(), pattern);
}

/// Strictly between 0 and 1, from 52 bits of two words a lane.
HWY_INLINE Reals uniform(const u32* words) {
  const Bits random = hn::LoadU(BitsTag(), reinterpret_cast<const u64*>(words));
  return from_bits(hn::Or(hn::ShiftRight<12>(random), bits_of(real(1)))) - real(1 - 0x1p-53);
}

/// log(a / b), with all its digits even where the two are close: it is multiplied by numbers up to
/// 2^31. Libraries' logarithms differ in the last bit, and so would the counts.
HWY_INLINE Reals log_ratio(Reals a, Reals b) {
  // Scale b by the power of two that brings it within a factor of 1.5 of a.
  const Bits shift = hn::And(bits_of(a) - bits_of(b) + bits(u64{1} << 51), bits(~u64{0} << 52));
  const Reals near = from_bits(bits_of(b) + shift);
  const Bits biased = hn::ShiftRight<52>(shift + bits_of(real(1)));
  const Reals exponent = from_bits(hn::Or(biased, bits_of(real(0x1p52)))) - real(0x1p52 + 1023);
  // The series of 2 atanh(s). With |s| at most 0.2, the first term left out is below 2^-55.
  const Reals s = (a - near) / (a + near);
  const Reals square = s * s;
  const Reals fourth = square * square;
  Reals sum = real(2.0 / 21);
#pragma GCC unroll 5
  for (int k = 17; k > 0; k -= 4) {
    sum = sum * fourth + (real(2.0 / k) + square * real(2.0 / (k + 2)));
  }
  return s * sum + exponent * real(0.6931471805599453);
}

/// What Stirling's formula at k + 1 lacks of log(k!). The series is good to 1e-14 from k = 10.
HWY_INLINE Reals stirling_series(Reals k) {
  const Reals inverse = real(1) / (k + real(1));
  const Reals square = inverse * inverse;
  Reals sum = real(1.0 / 1188);
#pragma GCC unroll 4
  for (const double term : {-1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) {
    sum = sum * square + real(term);
  }
  return inverse * sum;
}

/// The same for any k from 0.
HWY_INLINE Reals stirling_error(Reals k) {
  static constexpr double kSmall[] = {
      0.08106146679532726,  0.0413406959554093,   0.02767792568499834, 0.020790672103765093,
      0.016644691189821193, 0.013876128823070748, 0.01189670994589177, 0.010411265261972096,
      0.009255462182712733, 0.00833056343336287};
  const Reals series = stirling_series(k);
  const auto small = k < real(10);
  if (hn::AllFalse(RealTag(), small)) return series;
  const auto index =
      hn::BitCast(hn::RebindToSigned<RealTag>(),
                  hn::And(bits_of(hn::IfThenElseZero(small, k) + real(0x1p52)), bits(15)));
  return hn::IfThenElse(small, hn::GatherIndex(RealTag(), kSmall, index), series);
}

/// One try of Hörmann's transformed rejection (BTRS), for p <= 1/2 and a mean of at least
/// `kLeastRejectionMean`. It has no squeeze, since some lane of a vector would nearly always fail
/// it.
HWY_INLINE Reals try_rejection(Reals n, Reals p, Reals first_uniform, Reals second_uniform) {
  const Reals one = real(1);
  const Reals half = real(0.5);
  const Reals q = one - p;
  const Reals deviation = hn::Sqrt(n * p * q);
  const Reals b = real(1.15) + real(2.53) * deviation;
  const Reals a = real(-0.0873) + real(0.0248) * b + real(0.01) * p;
  const Reals u = first_uniform - half;
  const Reals per_margin = one / (half - hn::Abs(u));
  const Reals drawn = hn::Floor(((a + a) * per_margin + b) * u + (n * p + half));
  const Reals k = hn::Min(hn::Max(drawn, real(0)), n);

  // The log of the probability of k over that of the mode.
  const Reals mode = hn::Floor((n + one) * p);
  const Reals bound = (mode + half) * log_ratio(mode + one, k + one) +
                      (n - mode + half) * log_ratio(n - mode + one, n - k + one) +
                      (k - mode) * log_ratio(p * (n - k + one), q * (k + one)) +
                      (stirling_series(mode) + stirling_series(n - mode) - stirling_error(k) -
                       stirling_error(n - k));
  const Reals height = log_ratio(second_uniform * (real(2.83) * b + real(5.1)) * deviation,
                                 (a * per_margin * per_margin + b) * b);
  return hn::IfThenElse(hn::And(k == drawn, height <= bound), k, real(kRejected));
}

/// (1 - p)^n by squaring. The powers are kept as their distance from 1, which a tiny p survives.
HWY_INLINE Reals chance_of_none(Reals n, Reals p) {
  Reals product = real(1);
  Bits left = hn::And(bits_of(n + real(0x1p52)), bits(~u32{0}));
  for (; !hn::AllTrue(BitsTag(), left == bits(0)); left = hn::ShiftRight<1>(left)) {
    const auto odd = hn::RebindMask(RealTag(), hn::TestBit(left, bits(1)));
    product = product * (real(1) - hn::IfThenElseZero(odd, p));
    p = p * (real(2) - p);
  }
  return product;
}

/// One try of inversion, for p <= 1/2 and a mean below `kLeastRejectionMean`. It is rejected only
/// where rounding has left the probabilities' sum below the uniform.
HWY_INLINE Reals try_inversion(Reals n, Reals p, Reals uniform) {
  // With such a mean, the chance of more is below 1e-40.
  constexpr int kMost = 80;
  const Reals odds = p / (real(1) - p);
  Reals chance = chance_of_none(n, p);
  Reals left = uniform - chance;
  Reals k = real(0);
  for (int next = 1; next <= kMost && !hn::AllFalse(RealTag(), left > real(0)); ++next) {
    k = hn::IfThenElse(left > real(0), real(next), k);
    chance = chance * (odds * (n - real(next - 1)) * real(1.0 / next));
    left = left - chance;
  }
  return hn::IfThenElse(left > real(0), real(kRejected), k);
}

}  // namespace tracegap::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

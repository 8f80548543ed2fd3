// Vector forms of `random_block` and `draw`. Highway includes this once for each target.
#if defined(TRACEGAP_VECTOR_OPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACEGAP_VECTOR_OPS_INL
#undef TRACEGAP_VECTOR_OPS_INL
#else
#define TRACEGAP_VECTOR_OPS_INL
#endif

#include <hwy/highway.h>

#include "kernels/random.hpp"
#include "kernels/views.hpp"

#if HWY_TARGET != HWY_SCALAR

HWY_BEFORE_NAMESPACE();
namespace tracegap::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::ScalableTag<u32>;
using PairTag = hn::Repartition<u64, WordTag>;
using Words = hn::Vec<WordTag>;
inline constexpr std::size_t kLanes = hn::MaxLanes(WordTag());

HWY_INLINE Words splat(u32 value) {
  return hn::Set(WordTag(), value);
}
HWY_INLINE Words load(const u32* from) {
  return hn::Load(WordTag(), from);
}
HWY_INLINE void store(Words words, u32* to) {
  hn::Store(words, WordTag(), to);
}

/// Highway's `Iota` goes through memory unless its start is a constant.
HWY_INLINE Words count_from(u32 first) {
  return hn::Add(hn::Iota(WordTag(), 0), splat(first));
}

/// The 64-bit products of the even lanes, low halves in the even lanes.
HWY_INLINE Words multiply_even(Words a, Words b) {
  return hn::BitCast(WordTag(), hn::MulEven(a, b));
}
HWY_INLINE Words swap_halves(Words pairs) {
  return hn::Shuffle2301(pairs);
}

HWY_INLINE Words multiply_high(Words a, Words b) {
  return hn::OddEven(multiply_even(swap_halves(a), swap_halves(b)),
                     swap_halves(multiply_even(a, b)));
}

struct VectorBlock {
  Words word[4];
};

/// A round of Philox4x32 in the even lanes; the odd lanes hold leftovers. Working in pairs spares
/// gathering the halves of the products in every round.
HWY_INLINE VectorBlock philox_round(VectorBlock counter, Words key0, Words key1) {
  const Words product0 = multiply_even(counter.word[0], splat(PHILOX_M4x32_0));
  const Words product1 = multiply_even(counter.word[2], splat(PHILOX_M4x32_1));
  return {{hn::Xor3(swap_halves(product1), counter.word[1], key0), product1,
           hn::Xor3(swap_halves(product0), counter.word[3], key1), product0}};
}

/// `random_block` for names that share their high half.
HWY_INLINE VectorBlock random_blocks(u64 seed, u32 name_high, Words name_low, Purpose purpose,
                                     u32 index) {
  const Words family = splat(static_cast<u32>(purpose));
  VectorBlock even{{splat(name_high), name_low, splat(index), family}};
  VectorBlock odd{{splat(name_high), swap_halves(name_low), splat(index), family}};
  // The two take turns, so that each fills the other's waits for the multiplier.
#pragma GCC unroll 8
  for (u32 round = 0; round < kPhiloxRounds; ++round) {
    const Words key0 = splat(static_cast<u32>(seed) + round * PHILOX_W32_0);
    const Words key1 = splat(static_cast<u32>(seed >> 32) + round * PHILOX_W32_1);
    even = philox_round(even, key0, key1);
    odd = philox_round(odd, key0, key1);
  }
  return {{hn::OddEven(swap_halves(odd.word[0]), even.word[0]),
           hn::OddEven(swap_halves(odd.word[1]), even.word[1]),
           hn::OddEven(swap_halves(odd.word[2]), even.word[2]),
           hn::OddEven(swap_halves(odd.word[3]), even.word[3])}};
}

/// Fills each 128-bit block with one column, taking every fourth of `offsets`.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_columns(Tag tag, const Column* columns, const u32* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    const char* address = reinterpret_cast<const char*>(columns) + *offsets;
    return hn::Load(tag, reinterpret_cast<const u32*>(address));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_columns(half, columns, offsets + hn::MaxLanes(half)),
                       load_columns(half, columns, offsets));
  }
}

inline constexpr int kColumnShift = 4;
static_assert(sizeof(Column) == 1 << kColumnShift);

/// Turns column indices into the byte offsets that `resolve` takes.
HWY_INLINE Words column_offsets(Words indices) {
  return hn::ShiftLeft<kColumnShift>(indices);
}

struct DrawnLanes {
  Words labels;
  Words targets;
};

/// The second half of `draw`, once the columns are known. Loading whole columns and transposing
/// them costs about as much as one hardware gather, and replaces four.
HWY_INLINE DrawnLanes resolve(const Column* columns, const u32* offsets, Words words) {
  const WordTag tag;
  const PairTag pairs;
  const Words a = load_columns(tag, columns, offsets);
  const Words b = load_columns(tag, columns, offsets + 1);
  const Words c = load_columns(tag, columns, offsets + 2);
  const Words d = load_columns(tag, columns, offsets + 3);
  const auto ab_front = hn::BitCast(pairs, hn::InterleaveLower(tag, a, b));
  const auto cd_front = hn::BitCast(pairs, hn::InterleaveLower(tag, c, d));
  const auto ab_back = hn::BitCast(pairs, hn::InterleaveUpper(tag, a, b));
  const auto cd_back = hn::BitCast(pairs, hn::InterleaveUpper(tag, c, d));
  const Words thresholds = hn::BitCast(tag, hn::InterleaveLower(pairs, ab_front, cd_front));
  const Words labels = hn::BitCast(tag, hn::InterleaveUpper(pairs, ab_front, cd_front));
  const Words own_targets = hn::BitCast(tag, hn::InterleaveLower(pairs, ab_back, cd_back));
  const Words alias_targets = hn::BitCast(tag, hn::InterleaveUpper(pairs, ab_back, cd_back));
  const auto own = hn::Lt(words, thresholds);
  return {hn::IfThenElse(own, hn::And(labels, splat(0xffff)), hn::ShiftRight<16>(labels)),
          hn::IfThenElse(own, own_targets, alias_targets)};
}

/// The column that each word picks within its span.
HWY_INLINE Words span_columns(Words spans, Words words) {
  const Words mask = splat(kSpanMantissaMask);
  const Words widths = hn::And(spans, mask)
                       << hn::And(hn::ShiftRight<kSpanMantissaBits>(spans), mask);
  return hn::Add(hn::ShiftRight<kSpanOffsetShift>(spans), multiply_high(words, widths));
}

}  // namespace tracegap::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
#endif

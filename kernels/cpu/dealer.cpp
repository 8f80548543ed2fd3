#include "kernels/cpu/dealer.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dealer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/binomial-inl.hpp"
#include "kernels/cpu/targets.hpp"
#include "kernels/cpu/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tracegap::kernels::HWY_NAMESPACE {
namespace {

/// The stream is cut into stretches of this many blocks, each stored as all their first words, then
/// all their second words, and so on. That suits every width of vector.
constexpr u32 kStretchBlocks = 16;
// A vector may begin at the last word or count in use.
static_assert(kRealLanes * sizeof(double) <= (kSpareCounts + 1) * sizeof(u32));

void fill_words(const Block& stream, u32 first_block, std::span<u32> words) {
  const u64 key = u64{stream.word[1]} << 32 | stream.word[0];
  for (u32 stretch = 0; stretch < words.size() / kDrawsPerBlock; stretch += kStretchBlocks) {
    u32* out = words.data() + std::size_t{stretch} * kDrawsPerBlock;
#if HWY_TARGET == HWY_SCALAR
    for (u32 i = 0; i < kStretchBlocks; ++i) {
      const Block block = random_block(key, u64{stream.word[2]} << 32 | (first_block + stretch + i),
                                       Purpose::kCrowd, stream.word[3]);
      for (u32 k = 0; k < kDrawsPerBlock; ++k) out[k * kStretchBlocks + i] = block.word[k];
    }
#else
    for (u32 i = 0; i < kStretchBlocks; i += kLanes) {
      const VectorBlock block =
          random_blocks(key, stream.word[2], count_from(first_block + stretch + i), Purpose::kCrowd,
                        stream.word[3]);
#pragma GCC unroll 4
      for (u32 k = 0; k < kDrawsPerBlock; ++k) {
        hn::StoreU(block.word[k], WordTag(), out + std::size_t{k} * kStretchBlocks + i);
      }
    }
#endif
  }
}

/// Up to this many outcomes, a single draw is compared with all their bounds at once.
constexpr u32 kMostCompared = 64;
/// A binomial costs about as much as this many single draws by comparing, or by searching.
constexpr u32 kComparedPerBinomial = 16;
constexpr u32 kSearchedPerBinomial = 1;
static_assert(kMostCompared * kComparedPerBinomial <= Dealer::kMaxWords);

/// Counts the words below each outcome's bound: those that go to a later outcome.
HWY_INLINE void draw_by_comparing(Dealer& dealer, const Deal& deal) {
  const hn::ScalableTag<std::int32_t> tag;
  const hn::Rebind<std::int32_t, RealTag> half_tag;
  constexpr u32 kWidth = hn::MaxLanes(decltype(tag)());
  HWY_ALIGN std::int32_t bounds[kMostCompared + 2 * kWidth];
  HWY_ALIGN std::int32_t later[kMostCompared + 3 * kWidth];
  const Reals scale = real(0x1p32 / deal.tails[0]);
  for (u32 i = 0; i < deal.outcomes; i += kRealLanes) {
    const Reals bound = hn::LoadU(RealTag(), deal.tails + 1 + i) * scale - real(0x1p31);
    hn::Store(hn::DemoteTo(half_tag, bound), half_tag, bounds + i);
  }
  const u32* words = dealer.take(deal.crowd);
  later[kWidth - 1] = static_cast<std::int32_t>(deal.crowd);
  for (u32 i = 0; i < deal.outcomes; i += 2 * kWidth) {
    const auto front = hn::Load(tag, bounds + i);
    const auto back = hn::Load(tag, bounds + i + kWidth);
    auto front_count = hn::Zero(tag);
    auto back_count = hn::Zero(tag);
    for (u32 drawn = 0; drawn < deal.crowd; ++drawn) {
      const auto word = hn::Set(tag, static_cast<std::int32_t>(words[drawn]));
      front_count = front_count - hn::VecFromMask(tag, word < front);
      back_count = back_count - hn::VecFromMask(tag, word < back);
    }
    hn::Store(front_count, tag, later + kWidth + i);
    hn::Store(back_count, tag, later + kWidth + i + kWidth);
  }
  for (u32 i = 0; i < deal.outcomes; i += kWidth) {
    hn::StoreU(hn::LoadU(tag, later + kWidth - 1 + i) - hn::Load(tag, later + kWidth + i), tag,
               reinterpret_cast<std::int32_t*>(deal.counts) + i);
  }
}

void draw_by_searching(Dealer& dealer, const Deal& deal) {
  const std::span later(deal.tails + 1, deal.outcomes);
  for (u32 drawn = 0; drawn < deal.crowd; ++drawn) {
    const double place = (*dealer.take(1) + 0.5) * 0x1p-32 * deal.tails[0];
    ++deal.counts[std::ranges::partition_point(later, [&](double tail) { return tail > place; }) -
                  later.begin()];
  }
}

/// The deals that are worked on together. They take their words in turn, so this is part of what a
/// seed means.
constexpr u32 kHandSize = 256;

/// Binomial draws that wait to be tried together: how many of a deal's crowd take its first
/// outcome.
class Binomials {
 public:
  /// `p` is the chance of that outcome, or if `flipped`, of the others.
  HWY_INLINE void add(Deal& deal, double p, bool flipped) {
    deals_[size_] = &deal;
    n_[size_] = deal.crowd;
    p_[size_] = p;
    flipped_[size_++] = flipped;
  }

  /// A deal whose try is rejected stays as it is.
  template <bool kByRejection>
  HWY_NOINLINE void try_all(Dealer& dealer) {
    if (size_ == 0) return;
    hn::StoreU(real(kByRejection ? 2 * kLeastRejectionMean : 0), RealTag(), n_ + size_);
    hn::StoreU(real(0.5), RealTag(), p_ + size_);
    const u32* words = dealer.take((kByRejection ? 4 : 2) * size_);
    HWY_ALIGN double drawn[kHandSize];
    for (std::size_t i = 0; i < size_; i += kRealLanes) {
      const Reals n = hn::Load(RealTag(), n_ + i);
      const Reals p = hn::Load(RealTag(), p_ + i);
      const Reals first = uniform(words + 2 * i);
      hn::Store(kByRejection ? try_rejection(n, p, first, uniform(words + 2 * (size_ + i)))
                             : try_inversion(n, p, first),
                RealTag(), drawn + i);
    }
    for (u32 i = 0; i < size_; ++i) {
      Deal& deal = *deals_[i];
      const auto k = static_cast<std::int64_t>(drawn[i]);
      const u32 accepted = k >= 0 ? 1 : 0;
      const u32 taken =
          (flipped_[i] ? deal.crowd - static_cast<u32>(k) : static_cast<u32>(k)) * accepted;
      *deal.counts = taken;
      deal = {deal.tails + accepted, deal.counts + accepted, deal.outcomes - accepted,
              deal.crowd - taken};
    }
    size_ = 0;
  }

 private:
  HWY_ALIGN double n_[kHandSize + kRealLanes];
  HWY_ALIGN double p_[kHandSize + kRealLanes];
  Deal* deals_[kHandSize];
  bool flipped_[kHandSize];
  u32 size_ = 0;
};

/// Finishes a deal and returns false, or asks for its next binomial.
HWY_INLINE bool plan(Dealer& dealer, Deal& deal, Binomials (&by_rejection)[2]) {
  if (deal.crowd == 0) return false;
  while (deal.tails[0] == deal.tails[1]) {
    deal = {deal.tails + 1, deal.counts + 1, deal.outcomes - 1, deal.crowd};
  }
  const double others = deal.tails[1];
  if (others == 0) {
    *deal.counts = deal.crowd;
    return false;
  }
  const double first = deal.tails[0] - others;
  const double n = deal.crowd;
  const bool compared = deal.outcomes <= kMostCompared;
  const u32 worth = compared ? kComparedPerBinomial : kSearchedPerBinomial;
  if (n * first < worth * deal.tails[0] && deal.crowd <= worth * deal.outcomes) {
    compared ? draw_by_comparing(dealer, deal) : draw_by_searching(dealer, deal);
    return false;
  }
  const double p = std::min(first, others) / deal.tails[0];
  by_rejection[n * p >= kLeastRejectionMean ? 1 : 0].add(deal, p, others < first);
  return true;
}

/// Each pass takes one outcome from every deal in the hand, so that lanes never wait on each other.
void deal_all(Dealer& dealer, std::span<Deal> deals) {
  Binomials by_rejection[2];
  Deal* hand[kHandSize];
  u32 size = 0;
  for (auto next = deals.begin(); size > 0 || next != deals.end();) {
    u32 kept = 0;
    for (Deal* deal : std::span(hand, size)) {
      if (plan(dealer, *deal, by_rejection)) hand[kept++] = deal;
    }
    for (size = kept; size < kHandSize && next != deals.end(); ++next) {
      if (plan(dealer, *next, by_rejection)) hand[size++] = &*next;
    }
    by_rejection[0].try_all<false>(dealer);
    by_rejection[1].try_all<true>(dealer);
  }
}

}  // namespace
}  // namespace tracegap::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace tracegap::kernels {

HWY_EXPORT(fill_words);
HWY_EXPORT(deal_all);

std::vector<DealerTarget> dealer_targets() {
  std::vector<DealerTarget> targets;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    targets.push_back({hwy::TargetName(target), entry_for(HWY_DISPATCH_TABLE(fill_words), target),
                       entry_for(HWY_DISPATCH_TABLE(deal_all), target)});
  }
  return targets;
}

Dealer::Dealer(DealerTarget target)
    : target_(std::move(target)), words_(kMaxWords + kSpareCounts) {}

void Dealer::start(u64 seed, u64 first_episode, u32 task) {
  stream_ = random_block(seed, first_episode, Purpose::kCrowd, task);
  blocks_ = filled_ = taken_ = 0;
}

// A small task should not pay for many words, so the fills start short and double.
void Dealer::refill(u32 least) {
  constexpr u32 kLeastWords = 64;
  filled_ = std::clamp(std::bit_ceil(std::max(least, 2 * filled_)), kLeastWords, kMaxWords);
  target_.fill(stream_, blocks_, std::span(words_).first(filled_));
  blocks_ += filled_ / kDrawsPerBlock;
  taken_ = 0;
}

}  // namespace tracegap::kernels

#endif

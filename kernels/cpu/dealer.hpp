// Deals crowds over outcomes: multinomial draws whose cost does not grow with the crowd.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "kernels/random.hpp"

namespace tracegap::kernels {

/// Whole vectors are read and written, so a deal's arrays need this many spare items at the end.
inline constexpr u32 kSpareTails = 7;
inline constexpr u32 kSpareCounts = 15;

/// One multinomial draw. It is quickest with the likeliest outcomes first.
struct Deal {
  /// For each outcome, the weight of it and all later ones; then 0.
  const double* tails;
  /// Takes each outcome's share of the crowd. It must hold zeros.
  u32* counts;
  u32 outcomes;
  u32 crowd;
};

class Dealer;

/// The dealer's code for one instruction set. All give the same counts, bit for bit: they use only
/// arithmetic that IEEE 754 fixes, and take their random words in the same order.
struct DealerTarget {
  std::string name;
  void (*fill)(const Block& stream, u32 first_block, std::span<u32> words);
  void (*deal)(Dealer& dealer, std::span<Deal> deals);
};

/// Those that this build and this CPU share, best first. There is always one.
std::vector<DealerTarget> dealer_targets();

/// A stream of random words, and the draws that are made from it.
class Dealer {
 public:
  /// The most words that can be taken at once.
  static constexpr u32 kMaxWords = 2048;

  explicit Dealer(DealerTarget target);

  /// Starts the stream of one task in the round that begins at `first_episode`.
  void start(u64 seed, u64 first_episode, u32 task);

  /// Valid until the next call. A vector's worth of words after them may be read, but not used.
  const u32* take(u32 count) {
    if (filled_ - taken_ < count) refill(count);
    taken_ += count;
    return words_.data() + taken_ - count;
  }

  /// Uses up the deals.
  void deal(std::span<Deal> deals) { target_.deal(*this, deals); }

 private:
  void refill(u32 least);

  DealerTarget target_;
  Block stream_{};
  u32 blocks_ = 0;
  u32 filled_ = 0;
  u32 taken_ = 0;
  std::vector<u32> words_;
};

}  // namespace tracegap::kernels

#pragma once

#include "host/methods/transitions/features.hpp"
#include "host/methods/transitions/reference.hpp"

namespace tracegap::transitions {

/// Chooses which steps a reference predicts, and how long the testers are while it may win soon.
class ReferenceSchedule {
 public:
  /// The reference must outlive this.
  ReferenceSchedule(Reference& reference, u64 seed) : reference_(reference), random_(seed) {}

  /// A prediction costs more than a step, so a long run gets them for ever fewer pairs, unless it
  /// is keen.
  void mark_misses(std::span<EpisodePair> pairs, bool is_keen);
  /// A pair is one bet however short it is, so they stay short for as long as half are won.
  [[nodiscard]] u32 testers_limit() const { return reference_.is_exact() ? limit_ : ~u32{0}; }

 private:
  Reference& reference_;
  std::mt19937_64 random_;
  u64 steps_ = 0;
  u64 predictions_ = 0;
  u32 limit_ = 4;
  /// Under that limit, the pairs that were won less those that were not.
  std::ptrdiff_t lead_ = 0;
};

}  // namespace tracegap::transitions

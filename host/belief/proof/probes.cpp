// Searches for a difference that is tiny on the traces of a basis, and grows on longer ones. Such
// a difference lies on a rare path, and shows once a trace has made that path likely.
#include <algorithm>
#include <bit>
#include <queue>
#include <unordered_map>
#include <utility>

#include "host/belief/proof/trace_walk.hpp"
#include "host/core/hashing.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

/// A state of less weight is rare. A difference in a likelier one shows in the gap itself.
constexpr double kRareWeight = 1e-3;
/// Growth by less than this a step could not be followed to its end in any budget.
constexpr double kLeastGrowth = 1 + 1e-5;
/// Past this error, a PSR's own rounding is what grows.
constexpr double kMostProbedError = 1e-3;
/// An entry of a hash table, in work and in bytes.
constexpr u64 kLookUpWork = 8;
constexpr u64 kLookUpBytes = 56;

class WideProbe {
 public:
  WideProbe(TraceWalk& walk, u64 most_work)
      : walk_(walk),
        budget_(walk.budget()),
        memory_(budget_),
        level_began_(budget_.work()),
        whole_end_(budget_.work() + most_work / 2),
        least_free_bytes_(budget_.free_bytes() / 2) {}

  bool keeps(const Extension& extension) {
    if (extension.error > kMostProbedError || is_repeat(extension)) return false;
    is_whole_ = is_whole_ && budget_.free_bytes() > least_free_bytes_;
    const bool raises = raises_rare_state(extension);
    const bool is_wide = widest_.size() < kBeam || extension.gap() > widest_.top();
    if (is_wide) widest_.push(extension.gap());
    if (widest_.size() > kBeam) widest_.pop();
    steepest_ =
        std::max(steepest_, (extension.gap() - extension.error) / extension.length - kGapRounding);
    if (!is_whole_ && !raises && !is_wide) return false;
    raises_.push_back(raises);
    return true;
  }

  void end_level(u32 length, std::vector<Prefix>& kept) {
    if (was_whole_) walk_.completed(length);
    const u64 next_work = (budget_.work() - level_began_) / level_size_ * kept.size();
    was_whole_ = is_whole_ = is_whole_ && budget_.work() + next_work < whole_end_;
    if (steepest_ > steepest_before_ * kLeastSteepening) {
      steepest_before_ = steepest_;
      steepened_at_ = length;
    }
    std::size_t room = length < steepened_at_ + kStepsPerTolerance ? kBeam : 0;
    std::size_t place = 0;
    for (Prefix& prefix : std::exchange(kept, {})) {
      const bool is_wide = room > 0 && prefix.gap() >= widest_.top();
      if (is_wide && prefix.gap() == widest_.top()) --room;
      if (raises_[place++] || is_whole_ || is_wide) kept.push_back(std::move(prefix));
    }
    raises_.clear();
    widest_ = {};
    level_began_ = budget_.work();
    level_size_ = kept.size();
  }

 private:
  /// The widest gaps that are kept of a length.
  static constexpr std::size_t kBeam = 16;
  /// A gap for each step must grow by this to be more than rounding that adds up.
  static constexpr double kLeastSteepening = 1.01;
  /// Gaps this close are apart by the rounding of a step.
  static constexpr double kGapRounding = 4e-16;
  /// Weights within 2^32 of each other are of one order.
  static constexpr int kOrderBits = 32;

  /// Whether an earlier trace left the same beliefs, with a gap at least as wide either way.
  bool is_repeat(const Extension& extension) {
    u64 hash = 0;
    for (const BeliefView belief : extension.beliefs) {
      for (const auto& [index, weight] : belief) hash += hashed(index, std::bit_cast<u64>(weight));
      hash = hashed(hash, belief.size());
    }
    const double gap = extension.shares[0] - extension.shares[1];
    const auto known = gaps_.find(hash);
    budget_.spend(kLookUpWork);
    if (known == gaps_.end()) {
      if (!is_whole_) return false;
      memory_.add(kLookUpBytes);
      gaps_.try_emplace(hash, gap, gap);
      return false;
    }
    auto& [least, most] = known->second;
    if (gap >= least - kGapRounding && gap <= most + kGapRounding) return true;
    known->second = std::minmax({least, most, gap});
    return false;
  }

  /// Records are kept apart by the likeliest state, since that is what a rare one must outgrow; and
  /// by the weight's order, since what is known of a larger one says nothing of it.
  bool raises_rare_state(const Extension& extension) {
    bool raises = false;
    for (std::size_t side = 0; side < 2; ++side) {
      const BeliefView belief = extension.beliefs[side];
      if (walk_.is_psr(side) || belief.empty()) continue;
      const u64 context = hashed(side, std::ranges::max(belief, {}, &Weighted::weight).index);
      for (const auto& [state, weight] : belief) {
        if (weight >= kRareWeight || weight == 0) continue;
        budget_.spend(kLookUpWork);
        const auto [record, is_first] =
            records_.try_emplace(hashed(context + state, -std::ilogb(weight) / kOrderBits), 0);
        if (is_first) memory_.add(kLookUpBytes);
        if (weight <= record->second * kLeastGrowth) continue;
        record->second = weight;
        raises = true;
      }
    }
    return raises;
  }

  TraceWalk& walk_;
  WorkBudget& budget_;
  WorkBudget::Claim memory_;
  u64 level_began_;
  std::size_t level_size_ = 1;
  /// Keeping every trace may take half of the work and half of the memory.
  u64 whole_end_;
  u64 least_free_bytes_;
  bool is_whole_ = true;
  bool was_whole_ = true;
  std::vector<bool> raises_;  ///< For each trace that is kept of this length.
  std::priority_queue<double, std::vector<double>, std::greater<>> widest_;
  /// The widest gap for each step: so far, and when it last grew.
  double steepest_ = 0;
  double steepest_before_ = 0;
  u32 steepened_at_ = 0;
  std::unordered_map<u64, std::pair<double, double>> gaps_;
  std::unordered_map<u64, double> records_;
};

bool any_weight_grew(const TraceWalk& walk, const std::array<Belief, 2>& before,
                     const Prefix& after) {
  bool grew = false;
  for (std::size_t side = 0; side < 2; ++side) {
    if (walk.is_psr(side) && !walk.is_psr(1 - side)) continue;
    for_each_of_either(before[side], after.beliefs[side], [&](u32, double old, double now) {
      grew = grew || std::abs(now) > std::abs(old) * kLeastGrowth;
    });
  }
  return grew;
}

void repeat_ending(TraceWalk& walk, std::span<const IndexedStep> trace, std::size_t period) {
  // Enough to raise 1e-30 to 1 at 2% a step, and no one cycle takes all the work.
  constexpr u32 kLongestRepetition = 4096;
  std::optional<Prefix> prefix = walk.follow(walk.begin(), trace);
  while (prefix && prefix->error <= kMostProbedError && prefix->length <= kLongestRepetition) {
    const std::array<Belief, 2> before = prefix->beliefs;
    prefix = walk.follow(std::move(*prefix), trace.last(period));
    if (prefix && !any_weight_grew(walk, before, *prefix)) break;
  }
  walk.finish(prefix);
}

void repeat_endings(TraceWalk& walk, std::span<const IndexedStep> trace) {
  // Longer cycles are left to the wide probe, which follows any that sets records.
  constexpr std::size_t kLongestPeriod = 6;
  const std::size_t steps = trace.size() - (walk.systems().pair().reset_step ? 1 : 0);
  walk.budget().spend(trace.size());
  for (std::size_t period = 1; period <= std::min(steps, kLongestPeriod); ++period) {
    // A trace that ends with its cycle twice has been followed already, from a shorter one.
    const bool is_known =
        steps >= 2 * period &&
        std::ranges::equal(trace.last(period), trace.last(2 * period).first(period));
    if (!is_known && walk.has_work()) repeat_ending(walk, trace, period);
  }
}

}  // namespace

void probe_widely(TraceWalk& walk, u64 most_work) {
  WideProbe probe(walk, most_work);
  walk.allow(most_work);
  walk.breadth_first(std::bind_front(&WideProbe::keeps, &probe),
                     std::bind_front(&WideProbe::end_level, &probe));
}

void probe_cycles(TraceWalk& walk, const std::vector<std::vector<IndexedStep>>& first,
                  u64 most_work) {
  const TraceTree others = walk.tree();
  walk.allow(most_work);
  for (const std::vector<IndexedStep>& trace : first) repeat_endings(walk, trace);
  for (std::size_t i = 1; i < others.links.size() && walk.has_work(); ++i)
    repeat_endings(walk, others.steps(others.links[i]));
}

}  // namespace tracegap

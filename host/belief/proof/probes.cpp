#include "host/belief/proof/probes.hpp"

#include <algorithm>
#include <bit>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

/// A state of less weight is rare. A difference in a likelier one shows in the gap itself.
constexpr double kRareWeight = 1e-3;
/// Growth by less than this a step could not be followed to its end in any budget.
constexpr double kLeastGrowth = 1 + 1e-5;
/// Past this doubt, a PSR's own rounding is what grows.
constexpr double kMostProbedDoubt = 1e-3;
/// An entry of a hash table, in work and in bytes.
constexpr u64 kLookUpWork = 8;
constexpr u64 kLookUpBytes = 56;

u64 mixed(u64 hash, u64 value) {
  return (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15 + 1;
}

class WideProbe {
 public:
  WideProbe(TraceWalk& walk, u64 most_work)
      : walk_(walk),
        budget_(walk.budget()),
        memory_(budget_),
        end_(budget_.work() + most_work),
        whole_end_(budget_.work() + most_work / 2),
        least_free_bytes_(budget_.free_bytes() / 2) {}

  void run() {
    std::vector<Kept> level;
    level.push_back({walk_.begin(), true});
    for (u32 length = 1; !level.empty() && length <= walk_.longest_wanted(); ++length) {
      const bool was_whole = is_whole_;
      const u64 began = budget_.work();
      for (const Kept& kept : level) {
        if (budget_.work() >= end_) return walk_.finish();
        walk_.extend(kept.prefix, [&](const Extension& extension) { offer(extension); });
        walk_.drop(kept.prefix);
      }
      if (was_whole) walk_.completed(length);
      const u64 next_work = (budget_.work() - began) / level.size() * next_.size();
      is_whole_ = is_whole_ && budget_.work() + next_work < whole_end_;
      level = select(length);
    }
    walk_.finish();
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

  struct Kept {
    Prefix prefix;
    bool raises_rare_state;
  };

  void offer(const Extension& extension) {
    if (extension.doubt > kMostProbedDoubt || is_repeat(extension)) return;
    is_whole_ = is_whole_ && budget_.free_bytes() > least_free_bytes_;
    const bool raises = raises_rare_state(extension);
    const bool is_wide = widest_.size() < kBeam || extension.gap() > widest_.top();
    if (is_wide) widest_.push(extension.gap());
    if (widest_.size() > kBeam) widest_.pop();
    steepest_ =
        std::max(steepest_, (extension.gap() - extension.doubt) / extension.length - kGapRounding);
    if (is_whole_ || raises || is_wide) next_.push_back({walk_.keep(extension), raises});
  }

  /// Whether an earlier trace left the same beliefs, with a gap at least as wide either way.
  bool is_repeat(const Extension& extension) {
    u64 hash = 0;
    for (const BeliefView belief : extension.beliefs) {
      for (const auto& [index, weight] : belief)
        hash = mixed(mixed(hash, index), std::bit_cast<u64>(weight));
      hash = mixed(hash, belief.size());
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

  /// Records are kept apart by the likeliest state, since that is what a rare one must outgrow. A
  /// weight of a new order also counts, since what is known of a larger one says nothing of it.
  bool raises_rare_state(const Extension& extension) {
    bool raises = false;
    for (std::size_t side = 0; side < 2; ++side) {
      const BeliefView belief = extension.beliefs[side];
      if (walk_.is_psr(side) || belief.empty()) continue;
      const u64 context = mixed(side, std::ranges::max(belief, {}, &Weighted::weight).index);
      for (const auto& [state, weight] : belief) {
        if (weight >= kRareWeight || weight == 0) continue;
        budget_.spend(2 * kLookUpWork);
        const u64 key = mixed(context, state);
        const auto [record, is_first] = records_.try_emplace(key, 0);
        const bool is_new_order =
            orders_.insert(mixed(key, -std::ilogb(weight) / kOrderBits)).second;
        memory_.add((is_first ? kLookUpBytes : 0) + (is_new_order ? kLookUpBytes : 0));
        const bool is_record = weight > record->second * kLeastGrowth;
        if (is_record) record->second = weight;
        raises = raises || is_record || is_new_order;
      }
    }
    return raises;
  }

  std::vector<Kept> select(u32 length) {
    if (steepest_ > steepest_before_ * kLeastSteepening) {
      steepest_before_ = steepest_;
      steepened_at_ = length;
    }
    std::size_t room = length < steepened_at_ + kStepsPerTolerance ? kBeam : 0;
    std::vector<Kept> level;
    for (Kept& kept : std::exchange(next_, {})) {
      const bool is_wide = room > 0 && kept.prefix.gap() >= widest_.top();
      if (is_wide && kept.prefix.gap() == widest_.top()) --room;
      if (is_whole_ || kept.raises_rare_state || is_wide) {
        level.push_back(std::move(kept));
      } else {
        walk_.drop(kept.prefix);
      }
    }
    widest_ = {};
    return level;
  }

  TraceWalk& walk_;
  Budget& budget_;
  Budget::Claim memory_;
  u64 end_;
  /// Keeping every trace may take half of the work and half of the memory.
  u64 whole_end_;
  u64 least_free_bytes_;
  bool is_whole_ = true;
  std::vector<Kept> next_;
  std::priority_queue<double, std::vector<double>, std::greater<>> widest_;
  /// The widest gap for each step: so far, and when it last grew.
  double steepest_ = 0;
  double steepest_before_ = 0;
  u32 steepened_at_ = 0;
  std::unordered_map<u64, std::pair<double, double>> gaps_;
  std::unordered_map<u64, double> records_;
  std::unordered_set<u64> orders_;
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

void repeat_ending(TraceWalk& walk, std::span<const IndexedStep> trace, std::size_t period,
                   u64 end) {
  // Enough to raise 1e-30 to 1 at 2% a step, and no one cycle takes all the work.
  constexpr u32 kLongestRepetition = 4096;
  std::optional<Prefix> prefix = walk.follow(walk.begin(), trace);
  while (prefix && prefix->doubt <= kMostProbedDoubt && walk.budget().work() < end) {
    const std::array<Belief, 2> before = prefix->beliefs;
    prefix = walk.follow(std::move(*prefix), trace.last(period));
    if (prefix &&
        (prefix->length > kLongestRepetition || !any_weight_grew(walk, before, *prefix))) {
      walk.extend(*prefix, [](const Extension&) {});
      break;
    }
  }
  walk.finish();
}

}  // namespace

TraceTree probe_widely(TraceWalk& walk, u64 most_work) {
  WideProbe(walk, most_work).run();
  return walk.tree();
}

void probe_cycles(TraceWalk& walk, const std::vector<std::vector<IndexedStep>>& first,
                  const TraceTree& others, u64 most_work) {
  // Longer cycles are left to the wide probe, which follows any that sets records.
  constexpr std::size_t kLongestPeriod = 6;
  const u64 end = walk.budget().work() + most_work;
  const std::size_t reset_steps = walk.systems().pair().reset_step ? 1 : 0;
  const auto repeat = [&](const std::vector<IndexedStep>& trace) {
    for (std::size_t period = 1; period <= std::min(trace.size() - reset_steps, kLongestPeriod);
         ++period) {
      // A trace that ends with its cycle twice has been followed already, from a shorter one.
      const auto steps = std::span(trace);
      const bool is_known =
          trace.size() >= 2 * period + reset_steps &&
          std::ranges::equal(steps.last(period), steps.last(2 * period).first(period));
      if (!is_known && walk.budget().work() < end) repeat_ending(walk, trace, period, end);
    }
  };
  for (const std::vector<IndexedStep>& trace : first) repeat(trace);
  for (std::size_t i = 1; i < others.links.size() && walk.budget().work() < end; ++i) {
    const std::vector<IndexedStep> trace = others.steps(others.links[i]);
    walk.budget().spend(trace.size());
    repeat(trace);
  }
}

void shorten_witness(TraceWalk& walk, u64 most_work) {
  const u64 end = walk.budget().work() + most_work;
  const std::optional<SeparatingTrace>& witness = walk.witness();
  for (std::size_t place = 0; witness && walk.budget().work() < end;) {
    std::vector<IndexedStep> steps = witness->steps;
    if (place >= steps.size() || steps.size() == 1) return;
    steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(place));
    walk.follow(walk.begin(), steps);
    walk.finish();
    if (walk.longest_wanted() == steps.size()) ++place;
  }
}

}  // namespace tracegap

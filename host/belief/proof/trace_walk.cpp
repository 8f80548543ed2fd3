#include "host/belief/proof/trace_walk.hpp"

#include <algorithm>
#include <utility>

#include "host/belief/proof/precise.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

/// A PSR that was fitted in doubles is off by some hundreds of roundings. Under a looser tolerance,
/// it may have been printed with fewer digits.
constexpr double kLeastPsrError = 1e-13;
constexpr double kPsrErrorPerTolerance = 1e-4;
/// A PSR that gives 0 for a chance below this many of its errors may have rounded it away.
constexpr double kErrorsInALostChance = 1e3;
/// A gap this wide without being a witness is all rounding in a PSR, and so is what follows it.
constexpr double kWidestFollowedGap = 0.5;
/// A wider last step must be wider by more than rounding, so that the first of equals is kept.
constexpr double kWider = 1 + 1e-9;
/// The calls and allocations of an extension or a kept prefix, in work and in bytes.
constexpr u64 kExtensionWork = 64;
constexpr u64 kAllocatorBytes = 32;

/// With room for its vector to double.
constexpr u64 kSuccessorEntryBytes = 2 * sizeof(Weighted);

double distance(const std::array<double, 2>& pair) {
  return std::abs(pair[0] - pair[1]);
}

}  // namespace

TraceWalk::TraceWalk(const Predictors& systems, const TraceSearchLimits& limits, WorkBudget& budget,
                     TraceSearch& result)
    : systems_(systems),
      limits_(limits),
      budget_(budget),
      memory_(budget),
      result_(result),
      psr_error_(std::max(kLeastPsrError, kPsrErrorPerTolerance * limits.tolerance)) {}

u32 TraceWalk::longest_wanted() const {
  return result_.found ? static_cast<u32>(result_.found->steps.size() - 1) : limits_.longest;
}

u32 TraceWalk::ceiling() const {
  return std::min(longest_, result_.found ? longest_wanted() + 1 : longest_);
}

double TraceWalk::allowed_gap(std::size_t length) const {
  const double spans = allows_drift_ ? static_cast<double>(length) / kStepsPerTolerance : 1;
  return limits_.tolerance * std::max(spans, 1.0);
}

Prefix TraceWalk::begin() {
  tree_ = {};
  memory_.set(0);
  claimed_entries_ = {};
  better_.reset();
  longest_ = longest_wanted();
  return keep({{0, {systems_[0].start(), systems_[1].start()}, {0.5, 0.5}, 0}, {}}, 0);
}

void TraceWalk::finish(const std::optional<Prefix>& last) {
  if (last) extend(*last, [](const Extension&) {});
  if (better_) confirm(*better_);
  better_.reset();
  memory_.set(0);
}

Prefix TraceWalk::keep(const Extension& extension, u32 node) {
  const auto& [first, second] = extension.beliefs;
  WorkBudget::Claim memory(budget_);
  memory.add(2 * sizeof(Prefix) + kAllocatorBytes + first.size_bytes() + second.size_bytes());
  memory_.add(2 * sizeof(TraceTree::Link));
  budget_.spend(kExtensionWork + first.size() + second.size());
  std::array beliefs{Belief(first.begin(), first.end()), Belief(second.begin(), second.end())};
  return {{extension.length, std::move(beliefs), extension.shares, extension.error},
          node,
          std::move(memory)};
}

/// Returns false if too little work is left. The length of a witness is finished regardless, for
/// the sake of the widest last step.
bool TraceWalk::split(const Prefix& prefix, u32 action) {
  const u64 work_left = prefix.length == longest_wanted() ? ~u64{0}
                        : has_work()                      ? work_end_ - budget_.work()
                                                          : 0;
  for (std::size_t side = 0; side < 2 && work_left > 0; ++side) {
    Successors& successors = successors_[side];
    u64& claimed = claimed_entries_[side];
    successors.room = std::min(work_left, claimed + budget_.free_bytes() / kSuccessorEntryBytes);
    systems_[side].split(prefix.beliefs[side], action, successors);
    if (successors.entries > work_left) {
      work_end_ = 0;
      return false;
    }
    if (successors.entries > claimed)
      memory_.add((successors.entries - claimed) * kSuccessorEntryBytes);
    claimed = std::max(claimed, successors.entries);
    budget_.spend(kExtensionWork + successors.entries +
                  2 * prefix.beliefs[side].size() * systems_.row_entries(side));
  }
  return work_left > 0;
}

void TraceWalk::extend(const Prefix& prefix, u32 action, const Offer& offer) {
  if (prefix.length >= ceiling() || !split(prefix, action)) return;
  result_.longest_checked = std::max(result_.longest_checked, prefix.length + 1);
  const auto visit = [&](u32 observation, double p1, double p2) {
    const double first = prefix.shares[0] * p1;
    const double second = prefix.shares[1] * p2;
    const double size = std::abs(first) + std::abs(second);
    Extension next{{prefix.length + 1, {}, {first / size, second / size}, prefix.error},
                   {prefix.node, {action, observation}}};
    if (size > 0) check(prefix, next, {p1, p2});
    if (next.length < ceiling() && first != 0 && second != 0 && next.gap() < kWidestFollowedGap) {
      next.beliefs = {successors_[0].after(observation), successors_[1].after(observation)};
      offer(next);
    }
  };
  for_each_of_either(successors_[0].chances, successors_[1].chances, visit);
}

void TraceWalk::extend(const Prefix& prefix, const Offer& offer) {
  const bool at_reset = prefix.length == 0 && systems_.pair().reset_step;
  for (u32 action = 0; action < (at_reset ? 1 : systems_.pair().actions.size()); ++action)
    extend(prefix, action, offer);
}

void TraceWalk::breadth_first(const std::function<bool(const Extension&)>& keeps,
                              const EndOfLevel& end_of_level) {
  std::vector<Prefix> level;
  level.push_back(begin());
  for (u32 length = 1; !level.empty(); ++length) {
    for (Prefix& prefix : std::exchange(level, {})) {
      // Its memory is free again once it has been extended.
      extend(Prefix(std::move(prefix)), [&](const Extension& next) {
        if (keeps(next)) level.push_back(keep(next, tree_.add(next.link)));
      });
    }
    if (!has_work() || length > longest_wanted()) break;
    end_of_level(length, level);
  }
  finish();
}

std::optional<Prefix> TraceWalk::follow(Prefix prefix, std::span<const IndexedStep> steps) {
  for (const IndexedStep& step : steps) {
    std::optional<Prefix> next;
    extend(prefix, step.action, [&](const Extension& extension) {
      if (extension.link.step == step) next = keep(extension, tree_.add(extension.link));
    });
    if (!next) return std::nullopt;
    prefix = std::move(*next);
  }
  return prefix;
}

void TraceWalk::check(const Prefix& prefix, Extension& extension, std::array<double, 2> last_step) {
  ++result_.checked;
  const double gap = extension.gap();
  if (gap <= limits_.tolerance) {
    result_.largest_passed = std::max(result_.largest_passed, gap);
    return;
  }
  bool may_be_lost = false;
  for (std::size_t side = 0; side < 2; ++side) {
    if (last_step[side] != 0) {
      extension.error += psr_error_ * std::abs(extension.shares[side] / last_step[side]) *
                         systems_[side].largest_term(prefix.beliefs[side], extension.link.step);
    } else if (is_psr(side)) {
      may_be_lost = distance(last_step) < kErrorsInALostChance * psr_error_;
    }
  }
  if (!(gap > allowed_gap(extension.length) + extension.error)) {
    ignored_drift_ = ignored_drift_ || gap > limits_.tolerance + extension.error;
    return;
  }
  const bool is_shorter = extension.length <= longest_wanted();
  if (!is_shorter && result_.found) {
    const SeparatingTrace& best = better_ ? better_->trace : *result_.found;
    if (distance(last_step) <= kWider * distance(best.last_step)) return;
  }
  if (may_be_lost) return;
  Candidate candidate{{tree_.steps(extension.link), last_step, gap}, 0};
  budget_.spend(extension.length);
  const double size =
      std::abs(prefix.shares[0] * last_step[0]) + std::abs(prefix.shares[1] * last_step[1]);
  // A PSR's terms cancel, so it cannot give a rare trace's probability to many digits. The rough
  // error so far is replaced by one that is worked out.
  for (std::size_t side = 0; side < 2; ++side) {
    if (!is_psr(side)) continue;
    budget_.spend(extension.length *
                  (kExtensionWork + systems_[side].dimension() * systems_.row_entries(side)));
    candidate.error += std::abs(prefix.shares[side]) / size *
                       systems_[side].sensitivity(candidate.trace.steps, psr_error_);
  }
  extension.error = candidate.error;
  if (!(gap > allowed_gap(extension.length) + candidate.error)) return;
  if (is_shorter) return confirm(candidate);
  better_ = std::move(candidate);
}

void TraceWalk::confirm(const Candidate& candidate) {
  SeparatingTrace precise = measure_precisely(systems_.pair(), candidate.trace.steps, budget_);
  if (precise.relative_difference <= allowed_gap(precise.steps.size()) + candidate.error) return;
  for (std::size_t side = 0; side < 2; ++side) {
    if (is_psr(side)) precise.last_step[side] = candidate.trace.last_step[side];
  }
  result_.found = std::move(precise);
  better_.reset();
}

void TraceWalk::check_precisely(std::span<const IndexedStep> steps) {
  if (is_psr(0) || is_psr(1) || steps.size() > longest_wanted() || !has_work()) return;
  confirm({{{steps.begin(), steps.end()}, {}, 0}, 0});
}

}  // namespace tracegap

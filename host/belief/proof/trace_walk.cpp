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

u64 prefix_bytes(const Prefix& prefix) {
  return 2 * sizeof(Prefix) + kAllocatorBytes +
         (prefix.beliefs[0].size() + prefix.beliefs[1].size()) * sizeof(Weighted);
}

double distance(const std::array<double, 2>& pair) {
  return std::abs(pair[0] - pair[1]);
}

}  // namespace

TraceWalk::TraceWalk(const Predictors& systems, const TraceSearchLimits& limits, Budget& budget,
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
  if (successor_bytes_ == 0) {
    for (const System& system : systems_.pair().systems)
      successor_bytes_ += most_successor_bytes(system);
  }
  Prefix empty = begin_without_room();
  memory_.add(successor_bytes_);
  return empty;
}

Prefix TraceWalk::begin_without_room() {
  for (std::size_t side = 0; side < 2 && row_work_[side] == 0; ++side) {
    row_work_[side] =
        mean_row_entries(systems_.pair().systems[side], systems_.pair().actions.size());
  }
  tree_ = {};
  better_.reset();
  longest_ = longest_wanted();
  memory_.set(0);
  const auto start = [&](std::size_t side) {
    return Belief(systems_[side].start().begin(), systems_[side].start().end());
  };
  Prefix empty{{}, 0, {start(0), start(1)}, {0.5, 0.5}, 0};
  memory_.add(prefix_bytes(empty));
  return empty;
}

void TraceWalk::finish() {
  if (better_) confirm(*better_);
  better_.reset();
  memory_.set(0);
}

Prefix TraceWalk::keep(const Extension& extension) {
  const auto& [first, second] = extension.beliefs;
  Prefix prefix{extension.link,
                extension.length,
                {Belief(first.begin(), first.end()), Belief(second.begin(), second.end())},
                extension.shares,
                extension.doubt,
                tree_.add(extension.link)};
  budget_.spend(kExtensionWork + first.size() + second.size());
  memory_.add(prefix_bytes(prefix) + 2 * sizeof(TraceTree::Link));
  return prefix;
}

void TraceWalk::drop(const Prefix& prefix) {
  memory_.release(prefix_bytes(prefix));
}

void TraceWalk::completed(u32 length) {
  result_.complete_length = std::max(result_.complete_length, length);
}

void TraceWalk::split(const Prefix& prefix, u32 action) {
  for (std::size_t side = 0; side < 2; ++side) {
    Successors& successors = successors_[side];
    systems_[side].split(prefix.beliefs[side], action, successors);
    u64 work = kExtensionWork + 2 * prefix.beliefs[side].size() * row_work_[side];
    for (std::size_t i = 0; i < successors.chances.size(); ++i)
      work += successors.beliefs[i].size();
    budget_.spend(work);
  }
}

void TraceWalk::extend(const Prefix& prefix, u32 action, const Offer& offer) {
  if (prefix.length >= ceiling()) return;
  split(prefix, action);
  result_.longest_checked = std::max(result_.longest_checked, prefix.length + 1);
  std::array<std::size_t, 2> places{};
  for_each_of_either(successors_[0].chances, successors_[1].chances,
                     [&](u32 observation, double p1, double p2) {
                       const double first = prefix.shares[0] * p1;
                       const double second = prefix.shares[1] * p2;
                       const double size = std::abs(first) + std::abs(second);
                       Extension extension{{prefix.node, {action, observation}},
                                           prefix.length + 1,
                                           {},
                                           {first / size, second / size},
                                           prefix.doubt};
                       if (size > 0) check(prefix, extension, {p1, p2});
                       if (extension.length < ceiling() && first != 0 && second != 0 &&
                           extension.gap() < kWidestFollowedGap) {
                         extension.beliefs = {successors_[0].beliefs[places[0]],
                                              successors_[1].beliefs[places[1]]};
                         offer(extension);
                       }
                       places[0] += p1 != 0 ? 1 : 0;
                       places[1] += p2 != 0 ? 1 : 0;
                     });
}

void TraceWalk::extend(const Prefix& prefix, const Offer& offer) {
  const bool at_reset = prefix.length == 0 && systems_.pair().reset_step;
  for (u32 action = 0; action < (at_reset ? 1 : systems_.pair().actions.size()); ++action)
    extend(prefix, action, offer);
}

std::optional<Prefix> TraceWalk::follow(Prefix prefix, std::span<const IndexedStep> steps) {
  for (const IndexedStep& step : steps) {
    std::optional<Prefix> next;
    extend(prefix, step.action, [&](const Extension& extension) {
      if (extension.link.step == step) next = keep(extension);
    });
    drop(prefix);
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
  for (std::size_t side = 0; side < 2; ++side) {
    if (last_step[side] == 0) continue;
    extension.doubt += psr_error_ * std::abs(extension.shares[side] / last_step[side]) *
                       systems_[side].largest_term(prefix.beliefs[side], extension.link.step);
  }
  if (gap > allowed_gap(extension.length) + extension.doubt) {
    consider(prefix, extension, last_step);
  } else if (gap > limits_.tolerance + extension.doubt) {
    forgave_drift_ = true;
  }
}

/// Replaces the extension's rough doubt with one that is worked out.
void TraceWalk::consider(const Prefix& prefix, Extension& extension,
                         std::array<double, 2> last_step) {
  const bool is_shorter = extension.length <= longest_wanted();
  if (!is_shorter && result_.found) {
    const SeparatingTrace& best = better_ ? better_->trace : *result_.found;
    if (distance(last_step) <= kWider * distance(best.last_step)) return;
  }
  for (std::size_t side = 0; side < 2; ++side) {
    if (is_psr(side) && last_step[side] == 0 &&
        distance(last_step) < kErrorsInALostChance * psr_error_)
      return;
  }
  Candidate candidate{{tree_.steps(extension.link), last_step, extension.gap()}, 0};
  budget_.spend(extension.length);
  const double size =
      std::abs(prefix.shares[0] * last_step[0]) + std::abs(prefix.shares[1] * last_step[1]);
  // A PSR's terms cancel, so it cannot give a rare trace's probability to many digits.
  for (std::size_t side = 0; side < 2; ++side) {
    if (!is_psr(side)) continue;
    budget_.spend(extension.length *
                  (kExtensionWork + systems_[side].dimension() * row_work_[side]));
    candidate.doubt += std::abs(prefix.shares[side]) / size *
                       systems_[side].sensitivity(candidate.trace.steps, psr_error_);
  }
  extension.doubt = candidate.doubt;
  if (!(extension.gap() > allowed_gap(extension.length) + candidate.doubt)) return;
  if (is_shorter) {
    confirm(std::move(candidate));
  } else {
    better_ = std::move(candidate);
  }
}

void TraceWalk::confirm(Candidate candidate) {
  SeparatingTrace& trace = candidate.trace;
  const TraceChances precise = precise_chances(systems_.pair(), trace.steps, budget_);
  if (precise.gap <= allowed_gap(trace.steps.size()) + candidate.doubt) return;
  trace.relative_difference = precise.gap;
  for (std::size_t side = 0; side < 2; ++side) {
    if (!is_psr(side)) trace.last_step[side] = precise.last_step[side];
  }
  better_.reset();
  result_.found = std::move(trace);
}

void TraceWalk::check_precisely(std::span<const IndexedStep> steps) {
  if (is_psr(0) || is_psr(1) || steps.size() > longest_wanted()) return;
  confirm({{{steps.begin(), steps.end()}, {}, 0}, 0});
}

}  // namespace tracegap

#include "host/belief/proof/trace_search.hpp"

#include <algorithm>
#include <utility>

#include "host/belief/proof/lumping.hpp"
#include "host/belief/proof/proof.hpp"
#include "host/belief/proof/span.hpp"
#include "host/belief/proof/trace_walk.hpp"
#include "host/core/heuristic.hpp"

namespace tracegap {
namespace {

Heuristic trying_first_steps{"proof", "first-steps"};
Heuristic following_edits{"proof", "edits"};

/// Errors add up along a trace, so matched states get this part of the tolerance for a step; but
/// never less than a few roundings.
constexpr double kStepShare = 1e-3;
constexpr double kLeastStepTolerance = 1e-15;

/// The work of a stage that could go on for ever: a fixed part, and a part for each entry.
struct StageWork {
  u64 fixed;
  u64 per_entry;
};
/// Where the verdict is known, and only a proof or a shorter witness is at stake: milliseconds, or
/// about what reading the files took.
constexpr StageWork kPolishing{400'000, 8};
/// Where the verdict is at stake: enough to follow a few dozen traces for a hundred steps.
constexpr StageWork kDeciding{20'000'000, 2'000};
/// The first steps are tried while that reads this small a part of the tables.
constexpr u64 kEntriesPerFirstStepWork = 8;
/// With more, the span takes seconds to reach an edit some steps away, if it fits at all.
constexpr u64 kMostEntriesToSpanFirst = 200'000;
/// About a second.
constexpr u64 kMostEffort = 300'000'000;

class ProofStages {
 public:
  ProofStages(const Predictors& systems, const TraceSearchLimits& limits, WorkBudget& budget,
              TraceSearch& result)
      : pair_(systems.pair()),
        limits_(limits),
        result_(result),
        budget_(budget),
        walk_(systems, limits, budget, result),
        entries_(entries_of(pair_.systems[0]) + entries_of(pair_.systems[1])) {}

  void run() {
    const bool wants_shortest = limits_.question == Question::kShortestWitness;
    if (trying_first_steps && wants_shortest && differs_at_once()) return;
    if (following_edits &&
        (limits_.takes_short_cut || (wants_shortest && entries_ > kMostEntriesToSpanFirst)))
      WorkBudget::fits([&] { follow_edits(walk_, limits_.tolerance, work(kPolishing)); });
    if (is_settled() || (wants_shortest && match_states())) return;
    const bool spanned = WorkBudget::fits([&] { walk_span(); });
    if (limits_.question != Question::kRoundedBeliefs && !is_settled()) {
      const ExactSearch exact = search(result_.found ? work(kPolishing) : ~u64{0});
      if (is_settled() || result_.proved_equal) return;
      probe(exact);
    }
    if (!spanned && !result_.found) throw WorkBudget::OutOfMemory();
  }

 private:
  [[nodiscard]] u64 work(const StageWork& effort) const {
    return std::min(effort.fixed + effort.per_entry * entries_, kMostEffort);
  }

  /// Whether there is a witness, and none shorter is possible or wanted.
  [[nodiscard]] bool is_settled() const {
    return result_.found && (limits_.question != Question::kShortestWitness ||
                             result_.found->steps.size() <= result_.complete_length + 1);
  }

  /// Large models that differ early show it long before their states could be matched.
  bool differs_at_once() {
    walk_.allow(entries_ / kEntriesPerFirstStepWork);
    WorkBudget::fits([&] {
      walk_.breadth_first([](const Extension&) { return true; },
                          [&](u32 length, auto& /*kept*/) { walk_.completed(length); });
    });
    // The later stages check those traces again, or need none.
    if (!result_.found) result_ = {};
    return result_.found.has_value();
  }

  /// Returns whether that settled it. Hidden states are not matched with a PSR's core tests.
  bool match_states() {
    if (walk_.is_psr(0) != walk_.is_psr(1)) return false;
    std::optional<Lumping> lumping;
    WorkBudget::fits([&] {
      if (!walk_.is_psr(0)) {
        lumping = lump_together(
            std::get<Dynamics>(pair_.systems[0]), std::get<Dynamics>(pair_.systems[1]),
            std::max(limits_.tolerance * kStepShare, kLeastStepTolerance), budget_);
        if (!lumping) return;
      }
      result_.proved_equal = states_match_exactly(
          pair_, lumping ? std::move(lumping->groups) : std::vector<u32>(), budget_);
    });
    if (lumping && !result_.proved_equal) search(work(kPolishing));
    if (lumping && !result_.proved_equal) result_.largest_passed = lumping->gap;
    return lumping || result_.proved_equal;
  }

  /// A trace's probability is linear in the beliefs, so this extends only the pairs of beliefs that
  /// earlier ones do not make with small coefficients. Unlike exact independence, that is not used
  /// up on rounding in the files.
  void walk_span() {
    const u32 offset = walk_.systems()[0].dimension();
    const auto noise = [&](u32 index) {
      return walk_.is_psr(index < offset ? 0 : 1) ? walk_.psr_error() : 0;
    };
    ApproximateSpan span(noise, budget_);
    std::vector<Weighted> joined;
    const auto is_new = [&](const Extension& extension) {
      joined.clear();
      for (u32 side = 0; side < 2; ++side) {
        for (const auto& [index, weight] : extension.beliefs[side]) {
          const double value = weight * extension.shares[side];
          if (!std::isfinite(value)) return false;
          if (value != 0) joined.push_back({index + side * offset, value});
        }
      }
      return span.insert(joined);
    };
    walk_.allow(TraceWalk::kUnlimitedWork);
    walk_.breadth_first(is_new, [&](u32, auto& /*kept*/) { walk_.completed(1); });
  }

  ExactSearch search(u64 most_work) {
    ExactSearch exact = search_exactly(pair_, walk_.longest_wanted(), most_work, budget_);
    if (!exact.unequal.empty()) {
      walk_.completed(static_cast<u32>(exact.unequal[0].size() - 1));
    } else if (exact.are_equal && result_.found) {
      walk_.completed(walk_.longest_wanted());
    } else if (exact.are_equal) {
      result_ = {.found = {}, .proved_equal = true, .checked = exact.checked};
    }
    return exact;
  }

  /// The systems are not exactly equal. Seeks a trace that makes something of it, or a shorter one.
  void probe(const ExactSearch& exact) {
    const bool was_found = result_.found.has_value();
    const auto seek = [&] {
      // A witness that took long to find is worth as long to shorten.
      const u64 effort = work(was_found ? kPolishing : kDeciding);
      walk_.allow(effort);
      for (const std::vector<IndexedStep>& trace : exact.unequal) walk_.check_precisely(trace);
      if (!is_settled()) probe_widely(walk_, effort);
      if (!is_settled()) probe_cycles(walk_, exact.unequal, effort);
    };
    walk_.allow_drift(!was_found);
    if (!WorkBudget::fits(seek) && !result_.found) throw WorkBudget::OutOfMemory();
    if (!result_.found || was_found || is_settled() || !walk_.ignored_drift()) return;
    walk_.allow_drift(false);
    WorkBudget::fits(seek);
  }

  const AlignedPair& pair_;
  const TraceSearchLimits& limits_;
  TraceSearch& result_;
  WorkBudget& budget_;
  TraceWalk walk_;
  u64 entries_;
};

}  // namespace

TraceSearch find_separating_trace(const Predictors& systems, const TraceSearchLimits& limits) {
  TraceSearch result;
  WorkBudget budget(limits.max_bytes, limits.keep_going);
  result.end = WorkBudget::attempt([&] { ProofStages(systems, limits, budget, result).run(); });
  result.work = budget.work();
  return result;
}

}  // namespace tracegap

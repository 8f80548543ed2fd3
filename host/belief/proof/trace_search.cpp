#include "host/belief/proof/trace_search.hpp"

#include <algorithm>
#include <utility>

#include "host/belief/proof/basis_walks.hpp"
#include "host/belief/proof/edits.hpp"
#include "host/belief/proof/first_steps.hpp"
#include "host/belief/proof/lumping.hpp"
#include "host/belief/proof/probes.hpp"
#include "host/belief/proof/proof.hpp"
#include "host/belief/proof/trace_walk.hpp"

namespace tracegap {
namespace {

constexpr u64 kUnlimited = ~u64{0};

/// Errors add up along a trace, so matched states get this part of the tolerance for a step; but
/// never less than a few roundings.
constexpr double kStepShare = 1e-3;
constexpr double kLeastStepTolerance = 1e-15;

/// The work of a stage that could go on for ever: a fixed part, and a part for each entry.
struct Effort {
  u64 fixed;
  u64 per_entry;
};
/// Where the verdict is known, and only a proof or a shorter witness is at stake: milliseconds, or
/// about what reading the files took.
constexpr Effort kPolishing{400'000, 8};
/// Where the verdict is at stake: enough to follow a few dozen traces for a hundred steps.
constexpr Effort kDeciding{20'000'000, 2'000};
/// The first steps are tried while that reads this small a part of the tables.
constexpr u64 kEntriesPerFirstStepWork = 8;
/// With more, the span takes seconds to reach an edit some steps away, if it fits at all.
constexpr u64 kMostEntriesToSpanFirst = 200'000;
/// About a second.
constexpr u64 kMostEffort = 300'000'000;

class Stages {
 public:
  Stages(const Predictors& systems, const TraceSearchLimits& limits, TraceSearch& result)
      : pair_(systems.pair()),
        limits_(limits),
        result_(result),
        budget_(limits.max_bytes, limits.keep_going),
        walk_(systems, limits, budget_, result) {}

  void run() {
    const bool wants_shortest = limits_.question == Question::kShortestWitness;
    if (wants_shortest && differs_at_once()) return;
    if (limits_.takes_short_cut || (wants_shortest && entries() > kMostEntriesToSpanFirst))
      fits([&] { follow_edits(walk_, limits_.tolerance, work(kPolishing)); });
    if (is_settled()) return;
    if (wants_shortest && match_states()) return;
    const bool spanned = fits([&] { walk_span(walk_); });
    if (limits_.question != Question::kRoundedBeliefs && !is_settled()) {
      const ExactSearch exact = search(result_.found ? work(kPolishing) : kUnlimited, stake());
      if (is_settled() || result_.proved_equal) return;
      probe(exact);
    }
    if (!spanned && !result_.found) throw Budget::OutOfMemory();
  }

 private:
  /// Another stage may manage in the memory that this one could not.
  template <class Stage>
  static bool fits(Stage stage) {
    try {
      stage();
      return true;
    } catch (const Budget::OutOfMemory&) {
      return false;
    }
  }

  [[nodiscard]] u64 entries() const {
    return entries_of(pair_.systems[0]) + entries_of(pair_.systems[1]);
  }
  [[nodiscard]] u64 work(const Effort& effort) const {
    return std::min(effort.fixed + effort.per_entry * entries(), kMostEffort);
  }
  [[nodiscard]] u64 stake() const { return work(result_.found ? kPolishing : kDeciding); }

  /// Whether there is a witness, and none shorter is possible or wanted.
  [[nodiscard]] bool is_settled() const {
    return result_.found && (limits_.question != Question::kShortestWitness ||
                             result_.found->steps.size() <= result_.complete_length + 1);
  }

  bool differs_at_once() {
    fits([&] { try_first_steps(walk_, entries() / kEntriesPerFirstStepWork); });
    // The later stages check those traces again, or need none.
    if (!result_.found) result_ = {};
    return result_.found.has_value();
  }

  /// Returns whether that settled it.
  bool match_states() {
    const auto* first = std::get_if<Dynamics>(&pair_.systems.front());
    const auto* second = std::get_if<Dynamics>(&pair_.systems.back());
    std::optional<Lumping> lumping;
    fits([&] {
      if (first != nullptr && second != nullptr) {
        const double tolerance = std::max(limits_.tolerance * kStepShare, kLeastStepTolerance);
        lumping = lump_together(*first, *second, tolerance, budget_);
        if (!lumping) return;
      } else if (first != nullptr || second != nullptr) {
        // Hidden states are not core tests.
        return;
      }
      result_.proved_equal = states_match_exactly(
          pair_, lumping ? std::move(lumping->groups) : std::vector<u32>(), budget_);
    });
    if (lumping && !result_.proved_equal) search(work(kPolishing), 0);
    if (lumping && !result_.proved_equal) result_.largest_passed = lumping->gap;
    return lumping || result_.proved_equal;
  }

  ExactSearch search(u64 most_work, u64 work_after_difference) {
    ExactSearch exact;
    fits([&] {
      exact = search_exactly(pair_, {walk_.longest_wanted(), most_work, work_after_difference},
                             budget_);
    });
    const bool equal = exact.finished && exact.unequal.empty();
    if (equal && result_.found) {
      result_.complete_length = walk_.longest_wanted();
    } else if (equal) {
      result_ = {.found = {}, .proved_equal = true, .checked = exact.checked};
    } else if (!exact.unequal.empty()) {
      result_.complete_length =
          std::max(result_.complete_length, static_cast<u32>(exact.unequal[0].size() - 1));
    }
    return exact;
  }

  /// The systems are not exactly equal. Seeks a trace that makes something of it, or a shorter one.
  void probe(const ExactSearch& exact) {
    const bool was_found = result_.found.has_value();
    const auto seek = [&] {
      // A witness that took long to find is worth as long to shorten.
      const u64 effort = was_found ? work(kPolishing) : work(kDeciding);
      walk_basis(walk_, exact, effort);
      if (is_settled()) return;
      const TraceTree tried = probe_widely(walk_, effort);
      if (!is_settled()) probe_cycles(walk_, exact.unequal, tried, effort);
      if (result_.found && !is_settled()) shorten_witness(walk_, effort);
    };
    walk_.allow_drift(!was_found);
    if (!fits(seek) && !result_.found) throw Budget::OutOfMemory();
    if (!result_.found || was_found || is_settled() || !walk_.forgave_drift()) return;
    walk_.allow_drift(false);
    fits(seek);
  }

  const AlignedPair& pair_;
  const TraceSearchLimits& limits_;
  TraceSearch& result_;
  Budget budget_;
  TraceWalk walk_;
};

}  // namespace

TraceSearch find_separating_trace(const Predictors& systems, const TraceSearchLimits& limits) {
  TraceSearch result;
  try {
    Stages(systems, limits, result).run();
  } catch (const Budget::Stopped&) {
    result.end = TraceSearch::End::kStopped;
  } catch (const Budget::OutOfMemory&) {
    result.end = TraceSearch::End::kOutOfMemory;
  }
  return result;
}

}  // namespace tracegap

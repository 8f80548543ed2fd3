#include "host/belief/proof/written_pair.hpp"
#include "host/core/checks.hpp"
#include "host/core/stopwatch.hpp"
#include "host/systems/model/moments.hpp"
#include "host/systems/model/reward_stages.hpp"
#include "tracegap/exact.hpp"

namespace tracegap {
namespace {

Equivalence decide_equivalence(const Model& first, const Model& second,
                               const EquivOptions& options) {
  const WrittenPair pair(first, second, options.matching, options.max_memory);
  const TraceSearch search =
      find_separating_trace(pair.systems, {.tolerance = options.rtol,
                                           .max_bytes = pair.memory,
                                           .keep_going = reporting_to(options.on_progress)});
  require(search.found || search.agrees(),
          "deciding this needs more memory than `max_memory` allows. Raise it, or use 'exact' or "
          "'compare', which look only as far as a horizon.");

  Equivalence result;
  result.relative_difference = search.largest_passed;
  result.traces = search.checked;
  result.notes = pair.aligned.notes;
  result.proved = search.found || pair.is_proof(search);
  if (search.proved_equal && !result.proved) {
    result.notes.emplace_back(
        "The models are exactly equivalent once their entries are rounded to doubles, but their "
        "files hold more digits than that.");
  }
  result.complete_length = search.complete_length;
  result.longest_trace = search.longest_checked;
  if (search.found) {
    result.verdict = Verdict::kDifferent;
    result.witness = pair.spell(*search.found);
    result.relative_difference = search.found->relative_difference;
  }
  if (pair.has_psr()) {
    result.notes.emplace_back(
        "A PSR's predictions are compared as they are, not clipped to probabilities.");
    if (!search.found && !result.proved) {
      result.notes.emplace_back(
          "Rounding swamps a PSR's chances of very rare traces, so the largest gap leaves those "
          "out. To decide them too, compare the model that it was built from.");
    }
  }
  return result;
}

/// The tables grow as a power of the moments, and the plain ones often settle it.
Equivalence decide_with_moments(const Model& first, const Model& second,
                                const EquivOptions& options) {
  require_hidden_state(first);
  require_hidden_state(second);
  EquivOptions without = options;
  without.matching.moments = 1;
  Equivalence plain = decide_equivalence(first, second, without);
  const bool states_match = plain.verdict == Verdict::kEquivalent && plain.traces == 0;
  if (states_match) {
    plain.notes.emplace_back("States that match agree at any number of `moments`.");
    return plain;
  }
  try {
    return decide_equivalence(first, second, options);
  } catch (const TooManyMoments&) {
    if (plain.verdict != Verdict::kDifferent) throw;
    plain.notes.emplace_back(
        "The models differ even without `moments`. With it their tables would be too large, so a "
        "shorter witness with copies was not sought.");
    return plain;
  }
}

}  // namespace

Equivalence equiv(const Model& first, const Model& second, const EquivOptions& options) {
  const Stopwatch stopwatch;
  check_ranges(options);
  const auto decide = [&](const Matching& matching, const auto&... /*before*/) {
    EquivOptions stage = options;
    stage.matching = matching;
    return matching.moments > 1 ? decide_with_moments(first, second, stage)
                                : decide_equivalence(first, second, stage);
  };
  Equivalence result = run_stages(reward_stages(first, second, options.matching), decide, decide);
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tracegap

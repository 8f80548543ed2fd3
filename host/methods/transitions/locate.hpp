// Finds a short rule for why the critics win.
#pragma once

#include "host/methods/transitions/rule.hpp"
#include "kernels/workers.hpp"

namespace tracegap::transitions {

struct RatedRule {
  Rule rule;
  /// About its squared z-score in the sample.
  double merit = 0;
  /// Whether a drift within the tolerance tells the sides apart about as well, or better.
  bool may_be_tolerance = false;
};

/// The best rule, with a merit of 0 if there is none. It is only a guess until fresh episodes bear
/// it out. The sample begins with so many pairs on which a critic was confident.
RatedRule locate(const Sample& sample, std::size_t decisive, std::span<const double> importance,
                 const kernels::Workers& workers);

/// The events that may tell the sides apart in a field, as rules that apply to all resets or to all
/// steps: its most lopsided values, and the best thresholds on its measures.
std::vector<Rule> candidate_events(const Sample& sample, u32 field, bool at_reset);

/// Whether the contrast is gone once one side is moved towards the other by the tolerance.
bool is_within_tolerance(const Sample& sample, const Rule& rule);

}  // namespace tracegap::transitions

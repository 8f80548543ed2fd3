#pragma once

#include <vector>

#include "host/methods/transitions/sample.hpp"

namespace tracegap::transitions {

/// The events that may tell the sides apart in a field, as rules that apply to all resets or to all
/// steps: its commonest and most lopsided values, and the best thresholds on its measures.
std::vector<Rule> candidate_events(const Sample& sample, u32 field, bool at_reset);

/// Whether the contrast is gone once one side is moved towards the other by the tolerance.
bool is_within_tolerance(const Sample& sample, const Rule& rule);

}  // namespace tracegap::transitions

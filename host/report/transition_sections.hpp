// The parts of a page that come from the test of transitions.
#pragma once

#include <string>

#include "tracegap/report.hpp"

namespace tracegap::report {

/// The finding, its plot and its examples.
std::string finding_sections(const TransitionFinding& finding, const Comparison& result,
                             const Subjects& subjects, const CompareOptions& options);
std::string coverage_sections(const Coverage& coverage, Verdict verdict,
                              const CompareOptions& options);
std::string replayed_rule_sections(const TransitionFinding& finding, const Replay& result,
                                   const Subjects& subjects);

}  // namespace tracegap::report

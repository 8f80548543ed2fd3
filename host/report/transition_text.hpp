// The lines of text that come from the test of transitions.
#pragma once

#include <string>
#include <vector>

#include "tracegap/output.hpp"

namespace tracegap::report {

/// The finding; or with no difference found, the coverage.
std::string transition_rows(const Comparison& result, const Subjects& subjects,
                            const CompareOptions& options);

/// For candidates that have no divergence.
std::string ranking_by_findings(const std::vector<Candidate<Comparison>>& ranking);

}  // namespace tracegap::report

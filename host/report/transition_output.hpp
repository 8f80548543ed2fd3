// What the test of transitions found and covered, as text and on a page.
#pragma once

#include "host/report/words.hpp"
#include "tracegap/output.hpp"

namespace tracegap::report {

/// Which field differs, where, and the event's rate on each side.
Facts rule_facts(const TransitionFinding& finding, const Replay::Side& first,
                 const Replay::Side& second, const Subjects& subjects);
/// Says that the verdict holds, though nothing shows where the systems differ.
Fact difference_not_placed();
/// Such as "change in observation[2]".
std::string measure_name(const TransitionRule& rule);

/// The finding; or with no difference found, the coverage.
std::string transition_rows(const Comparison& result, const Subjects& subjects,
                            const CompareOptions& options);
/// For candidates that have no divergence.
std::string ranking_by_findings(const std::vector<Candidate<Comparison>>& ranking);

/// The finding, its plot and its examples.
std::string finding_sections(const TransitionFinding& finding, const Comparison& result,
                             const Subjects& subjects, const CompareOptions& options);
std::string coverage_sections(const Coverage& coverage, Verdict verdict,
                              const CompareOptions& options);
std::string replayed_rule_sections(const TransitionFinding& finding, const Replay& result,
                                   const Subjects& subjects);

}  // namespace tracegap::report

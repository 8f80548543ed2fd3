// Results as files for people. A page is one HTML file that loads nothing and runs no script.
#pragma once

#include <string>
#include <vector>

#include "tracegap/batch.hpp"
#include "tracegap/refine.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap {

/// The names of what was compared.
struct Subjects {
  std::string first;
  std::string second;
  std::string policy{};  ///< Empty unless one was given.
};

std::string html_report(const Comparison& result, const Subjects& subjects,
                        const CompareOptions& options);
std::string html_report(const Bounds& result, const Subjects& subjects,
                        const ExactOptions& options);
std::string html_report(const Diff& result, const Subjects& subjects, const DiffOptions& options);
std::string html_report(const Replay& result, const Subjects& subjects,
                        const std::vector<Step>& trace);
std::string html_report(const Replay& result, const Subjects& subjects,
                        const TransitionFinding& finding);
std::string html_report(const BatchResult& result);
std::string html_report(const Refinement& result, const Subjects& subjects,
                        const RefineOptions& options);

/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
std::string csv_table(const BatchResult& result);

}  // namespace tracegap

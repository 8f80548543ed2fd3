// What a run under `same_seed` found, as text and on a page.
#pragma once

#include "host/report/summary.hpp"

namespace tracegap::report {

/// Gives the summary its claim, and where the episodes part or else how many agreed.
void describe_same_seed(const Comparison& result, const CompareOptions& options, Summary& summary);
/// The frames of grids and images.
std::string frame_rows(const Comparison& result);
std::string frame_sections(const Comparison& result, const Subjects& subjects);

}  // namespace tracegap::report

// What a comparison of completions found, as text and on a page.
#pragma once

#include "host/report/summary.hpp"

namespace tracegap::report {

Summary token_summary(const Comparison& result, const TokenComparison& tokens,
                      const Subjects& subjects, const CompareOptions& options);
std::string token_sections(const TokenComparison& tokens);

}  // namespace tracegap::report

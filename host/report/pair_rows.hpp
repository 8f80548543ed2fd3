// The rows that several results about two systems share.
#pragma once

#include <cstdint>
#include <string>

#include "tracegap/output.hpp"

namespace tracegap::report {

std::string under_which_policy(const Subjects& subjects, std::uint32_t horizon, double gamma);
std::string witness_rows(const Witness& witness, const Subjects& subjects);

/// What the tree of histories measured, and how far it looked.
std::string divergence_rows(const Comparison& result, const Subjects& subjects,
                            const CompareOptions& options);
/// Such as "all tests of up to 3 steps, and 12% of those of 10".
std::string tests_covered(const Search& search, std::uint32_t horizon);
std::string search_rows(const Comparison& result, const CompareOptions& options);

}  // namespace tracegap::report

// Results with `within`, for people.
#pragma once

#include <string>

#include "tracegap/output.hpp"

namespace tracegap::report {

/// The verdict with its meaning, the bounds and the witness.
std::string closeness_text(const Comparison& result, const Subjects& subjects,
                           const CompareOptions& options);

/// A page's header, its witness and the course of the bounds.
std::string closeness_html(const Comparison& result, const Subjects& subjects,
                           const CompareOptions& options);

}  // namespace tracegap::report

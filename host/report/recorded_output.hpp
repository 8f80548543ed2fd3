// What a result adds where a side is a log or a sampler.
#pragma once

#include <string>

#include "tracegap/report.hpp"

namespace tracegap::report {

/// The episodes behind a witness. Empty if it has no backing.
std::string backing_rows(const Witness& witness, const Subjects& subjects);
/// What was compared, how the logs were made, and what is assumed.
std::string recorded_rows(const LogComparison& logs, const Subjects& subjects);

}  // namespace tracegap::report

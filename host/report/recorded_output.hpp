// What a result adds where a side is a log or a sampler.
#pragma once

#include <string>

#include "host/report/words.hpp"
#include "tracegap/report.hpp"

namespace tracegap::report {

/// Steps in one line. Where there is no choice of action, they are only their observations.
std::string steps_text(const std::vector<Step>& steps, bool has_actions);
Facts cause_facts(const std::vector<Cause>& causes, const Subjects& subjects, double alpha);
/// Empty unless the result has a directly-follows graph.
std::string flow_section(const Comparison& result, const Subjects& subjects);
/// The episodes behind a witness. Empty if it has no backing.
Facts backing_facts(const Witness& witness, const Subjects& subjects);
/// What was compared, how the logs were made, and what is assumed.
Facts recorded_facts(const LogComparison& logs, const Subjects& subjects);

/// How each log's first steps were read.
Facts reading_facts(const LogComparison& logs, const Subjects& subjects);

}  // namespace tracegap::report

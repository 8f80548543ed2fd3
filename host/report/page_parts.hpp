// The parts that the pages about two systems share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tracegap/report.hpp"

namespace tracegap::report {

std::string title_of(const Subjects& subjects);
std::string page_header(Verdict verdict, const Subjects& subjects,
                        const std::vector<std::string>& lines);
std::string witness_section(const std::optional<Witness>& witness, const Subjects& subjects);
std::string policy_section(const Policy& policy, const std::vector<std::uint64_t>& visits);

}  // namespace tracegap::report

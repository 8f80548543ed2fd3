// Results for people.
#pragma once

#include <string>
#include <vector>

#include "host/report/labels.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::report {

std::string as_text(const Comparison& result, const Subjects& subjects,
                    const CompareOptions& options);
std::string as_text(const Bounds& result, const Subjects& subjects, const ExactOptions& options);
std::string as_text(const Equivalence& result, const Subjects& subjects,
                    const EquivOptions& options);
std::string as_text(const std::vector<Candidate<Comparison>>& ranking);
std::string as_text(const std::vector<Candidate<Bounds>>& ranking);
std::string as_text(const Model& model);
std::string as_text(const Psr& psr);
std::string as_text(const Perturbed& result);
std::string as_text(const Replay& result, const Subjects& subjects);
std::string as_text(const std::vector<BackendCheck>& checks);

}  // namespace tracegap::report

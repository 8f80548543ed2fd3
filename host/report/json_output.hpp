// Results for programs. Fields may be added, but never renamed or removed.
#pragma once

#include <string>
#include <vector>

#include "host/report/labels.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::report {

std::string as_json(const Comparison& result, const CompareOptions& options,
                    bool with_details = false);
std::string as_json(const Bounds& result, const ExactOptions& options);
std::string as_json(const Equivalence& result, const EquivOptions& options);
std::string as_json(const std::vector<Candidate<Comparison>>& ranking,
                    const CompareOptions& options);
std::string as_json(const std::vector<Candidate<Bounds>>& ranking, const ExactOptions& options);
std::string as_json(const Model& model, const std::vector<std::string>& notes);
std::string as_json(const Psr& psr);
std::string as_json(const Perturbed& result);
std::string as_json(const Replay& result);
std::string as_json(const std::vector<BackendCheck>& checks);

}  // namespace tracegap::report

// Each result's fields, as a tree of values. `as_json` prints one, and Python makes objects of it.
#pragma once

#include "host/io/text/json.hpp"
#include "tracegap/output.hpp"

namespace tracegap::report {

using formats::Json;
using formats::json_line;

Json fields_of(const Comparison& result, const CompareOptions& options, bool with_details = false);
Json fields_of(const Bounds& result, const ExactOptions& options);
Json fields_of(const Diff& result, const DiffOptions& options);
Json fields_of(const Equivalence& result, const EquivOptions& options);
Json fields_of(const std::vector<Candidate<Comparison>>& ranking, CompareOptions options);
Json fields_of(const std::vector<Candidate<Bounds>>& ranking, const ExactOptions& options);
Json fields_of(const Refinement& result, const RefineOptions& options);
Json fields_of(const Model& model, const std::vector<std::string>& notes);
Json fields_of(const Log& log, const std::vector<std::string>& notes);
Json fields_of(const Replay& result);
/// All but its rows, which are kept as text and can come to hundreds of megabytes.
Json fields_of(const BatchResult& result);
Json fields_of(const Psr& psr);
Json fields_of(const Perturbed& result);
Json fields_of(const std::vector<BackendCheck>& checks);
Json fields_of(const Predictions& matrix);
Json fields_of(const StateEquivalence& result);
Json fields_of(const Machine& machine);
Json fields_of(const Minimal& minimal);
Json fields_of(const Homing& homing);

}  // namespace tracegap::report

// Results as the commands print them. In the text, names have their control characters escaped. The
// JSON is one line; its fields may be added to, but are never renamed or removed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/duality.hpp"
#include "tracegap/log.hpp"
#include "tracegap/perturb.hpp"
#include "tracegap/psr.hpp"
#include "tracegap/report.hpp"
#include "tracegap/selftest.hpp"
#include "tracegap/systems.hpp"

namespace tracegap::report {

std::string as_text(const Comparison& result, const Subjects& subjects,
                    const CompareOptions& options);
std::string as_json(const Comparison& result, const CompareOptions& options,
                    bool with_details = false);

std::string as_text(const Bounds& result, const Subjects& subjects, const ExactOptions& options);
std::string as_json(const Bounds& result, const ExactOptions& options);

std::string as_text(const Diff& result, const Subjects& subjects, const DiffOptions& options);
std::string as_json(const Diff& result, const DiffOptions& options);

std::string as_text(const Equivalence& result, const Subjects& subjects,
                    const EquivOptions& options);
std::string as_json(const Equivalence& result, const EquivOptions& options);

/// The options are those that were given to `rank` or `rank_exactly`.
std::string as_text(const std::vector<Candidate<Comparison>>& ranking);
std::string as_text(const std::vector<Candidate<Bounds>>& ranking);
std::string as_json(const std::vector<Candidate<Comparison>>& ranking,
                    const CompareOptions& options);
std::string as_json(const std::vector<Candidate<Bounds>>& ranking, const ExactOptions& options);

std::string as_text(const Replay& result, const Subjects& subjects);
std::string as_text(const Replay& result, const Subjects& subjects,
                    const TransitionFinding& finding);
std::string as_json(const Replay& result);

std::string as_text(const BatchResult& result);
std::string as_json(const BatchResult& result);

std::string as_text(const Model& model);
std::string as_json(const Model& model, const std::vector<std::string>& notes);

std::string as_text(const Log& log);
std::string as_json(const Log& log, const std::vector<std::string>& notes);

std::string as_text(const Refinement& result, const Subjects& subjects,
                    const RefineOptions& options);
std::string as_json(const Refinement& result, const RefineOptions& options);

std::string as_text(const Psr& psr);
std::string as_json(const Psr& psr);

std::string as_text(const Perturbed& result);
std::string as_json(const Perturbed& result);

std::string as_text(const std::vector<BackendCheck>& checks);
std::string as_json(const std::vector<BackendCheck>& checks);

std::string as_text(const Predictions& matrix);
std::string as_json(const Predictions& matrix);
std::string as_csv(const Predictions& matrix);

std::string as_text(const StateEquivalence& result, const std::string& first,
                    const std::string& second);
std::string as_json(const StateEquivalence& result);

std::string as_text(const Machine& machine);
std::string as_json(const Machine& machine);
/// That JSON, with its format and version.
std::string machine_file(const Machine& machine);

std::string as_text(const Minimal& minimal, std::uint32_t horizon);
std::string as_json(const Minimal& minimal);

std::string as_text(const Homing& homing);
std::string as_json(const Homing& homing);

}  // namespace tracegap::report

// The library's JSON: each result's fields, in one line.
#include "host/core/text.hpp"
#include "host/report/fields.hpp"

#define AS_JSON(parameters, ...)              \
  std::string as_json parameters {            \
    return json_line(fields_of(__VA_ARGS__)); \
  }

namespace tracegap::report {

AS_JSON((const Bounds& result, const ExactOptions& options), result, options)
AS_JSON((const Diff& result, const DiffOptions& options), result, options)
AS_JSON((const Equivalence& result, const EquivOptions& options), result, options)
AS_JSON((const std::vector<Candidate<Comparison>>& ranking, const CompareOptions& options), ranking,
        options)
AS_JSON((const std::vector<Candidate<Bounds>>& ranking, const ExactOptions& options), ranking,
        options)
AS_JSON((const Refinement& result, const RefineOptions& options), result, options)
AS_JSON((const Model& model, const std::vector<std::string>& notes), model, notes)
AS_JSON((const Log& log, const std::vector<std::string>& notes), log, notes)
AS_JSON((const Replay& result), result)
AS_JSON((const Psr& psr), psr)
AS_JSON((const Perturbed& result), result)
AS_JSON((const std::vector<BackendCheck>& checks), checks)
AS_JSON((const Predictions& matrix), matrix)
AS_JSON((const StateEquivalence& result), result)
AS_JSON((const Machine& machine), machine)
AS_JSON((const Minimal& minimal), minimal)
AS_JSON((const Homing& homing), homing)

std::string as_json(const Comparison& result, const CompareOptions& options, bool with_details) {
  return json_line(fields_of(result, options, with_details));
}

std::string as_json(const BatchResult& result) {
  std::string json = json_line(fields_of(result));
  json.replace(json.rfind('}'), std::string::npos, ",\"rows\":[");
  for (const BatchRow& row : result.rows)
    json.append(&row == result.rows.data() ? "" : ",").append(trimmed(row.json));
  return std::move(json) + "]}\n";
}

}  // namespace tracegap::report

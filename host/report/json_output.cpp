// The library's JSON: each result's fields, in one line.
#include "host/core/text.hpp"
#include "host/report/fields.hpp"

#define AS_JSON(Result)                       \
  std::string as_json(const Result& result) { \
    return json_line(fields_of(result));      \
  }
#define AS_JSON_WITH(Result, Options)                                 \
  std::string as_json(const Result& result, const Options& options) { \
    return json_line(fields_of(result, options));                     \
  }

namespace tracegap::report {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
AS_JSON_WITH(Bounds, ExactOptions)
AS_JSON_WITH(Diff, DiffOptions)
AS_JSON_WITH(Equivalence, EquivOptions)
AS_JSON_WITH(std::vector<Candidate<Comparison>>, CompareOptions)
AS_JSON_WITH(std::vector<Candidate<Bounds>>, ExactOptions)
AS_JSON_WITH(Refinement, RefineOptions)
AS_JSON_WITH(Model, std::vector<std::string>)
AS_JSON_WITH(Log, std::vector<std::string>)
AS_JSON(Replay)
AS_JSON(Psr)
AS_JSON(Perturbed)
AS_JSON(std::vector<BackendCheck>)
AS_JSON(Predictions)
AS_JSON(StateEquivalence)
AS_JSON(Machine)
AS_JSON(Minimal)
AS_JSON(Homing)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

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

#include "host/cli/json_output.hpp"

#include "host/cli/labels.hpp"
#include "host/formats/json.hpp"
#include "host/model/names.hpp"

namespace tracegap::cli {
namespace {

using formats::Json;

Json witness_json(const Witness& witness) {
  Json trace = Json::array();
  for (const auto& [action, observation] : witness.trace) {
    trace.push_back({{"action", action}, {"observation", observation}});
  }
  return {{"trace", trace}, {"p_first", witness.p_first}, {"p_second", witness.p_second}};
}

}  // namespace

std::string as_json(const Comparison& result, const CompareOptions& options) {
  const auto& estimate = result.estimate;
  return formats::json_line({
      {"verdict", result.verdict == Verdict::kDifferent ? "different" : "undetected"},
      {"divergence", estimate ? Json(estimate->divergence) : Json()},
      {"interval", estimate ? Json::array({estimate->low, estimate->high}) : Json()},
      {"p_value", result.p_value},
      {"witness", result.witness ? witness_json(*result.witness) : Json()},
      {"episodes", result.episodes},
      {"process_steps", result.process_steps},
      {"device", label(result.device)},
      {"device_detail", result.device_detail},
      {"seconds", result.seconds},
      {"interrupted", result.interrupted},
      {"horizon", options.horizon},
      {"gamma", options.gamma},
      {"alpha", options.alpha},
      {"seed", options.seed},
      {"histories", result.search.histories},
      {"depth", result.search.depth},
      {"first_step_bound", result.search.first_step_bound},
      {"memory_limited", result.search.memory_limited},
      {"notes", result.notes},
  });
}

std::string as_json(const Model& model) {
  return formats::json_line({
      {"states", model.states().size()},
      {"actions", model.actions().size()},
      {"observations", model.observations().size()},
      {"action_names", names_of(model.actions())},
      {"observation_names", names_of(model.observations())},
      {"notes", model.notes()},
  });
}

std::string as_json(const std::vector<BackendCheck>& checks) {
  Json list = Json::array();
  for (const auto& [backend, status, detail] : checks) {
    list.push_back({{"backend", backend}, {"status", label(status)}, {"detail", detail}});
  }
  return formats::json_line({{"passed", none_failed(checks)}, {"checks", list}});
}

}  // namespace tracegap::cli

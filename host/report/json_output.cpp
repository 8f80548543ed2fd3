#include <cmath>

#include "host/io/results/finding_json.hpp"
#include "host/report/json_parts.hpp"
#include "host/report/labels.hpp"
#include "host/report/recorded_output.hpp"
#include "host/report/words.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::report {
namespace {

template <class Value>
Json value_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json coverage_json(const Coverage& coverage) {
  Json fields = Json::array();
  for (const auto& [field, low, high, not_finite] : coverage.fields)
    fields.push_back({{"field", field}, {"low", low}, {"high", high}, {"not_finite", not_finite}});
  const auto ended = [&](Ending ending) {
    const auto kind = static_cast<std::size_t>(ending);
    return Json::array({coverage.endings[0][kind], coverage.endings[1][kind]});
  };
  return {{"pairs", coverage.pairs},
          {"longest_episode", coverage.longest_episode},
          {"episode_limit", coverage.episode_limit},
          {"fields", fields},
          {"endings",
           {{"stopped", ended(Ending::kNone)},
            {"terminated", ended(Ending::kTerminated)},
            {"truncated", ended(Ending::kTruncated)}}}};
}

template <class Result, class Options>
std::string ranking_json(const std::vector<Candidate<Result>>& ranking, const Options& options,
                         Json (*to_json)(const Result&, const Options&)) {
  Json rows = Json::array();
  for (const auto& [name, index, result] : ranking) {
    rows.push_back({{"second", name}});
    rows.back().update(to_json(result, options));
  }
  return formats::json_line({{"ranking", rows}});
}

}  // namespace

Json curve_json(const std::vector<Details::Point>& curve) {
  Json points = Json::array();
  for (const auto& [episodes, value, spread] : curve)
    points.push_back({{"episodes", episodes}, {"value", value}, {"spread", spread}});
  return points;
}

Json witness_json(const std::optional<Witness>& witness) {
  if (!witness) return {};
  Json json{{"trace", trace_json(witness->trace)},
            {"p_first", witness->p_first},
            {"p_second", witness->p_second}};
  if (witness->sampled) json["sampled"] = true;
  if (witness->backing) json["backing"] = backing_json(*witness->backing);
  if (!witness->instead.empty()) {
    json["instead"] = witness->instead;
    json["instead_backing"] = backing_json(witness->instead_backing);
  }
  return json;
}

Json trace_json(const std::vector<Step>& steps) {
  const auto or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  Json trace = Json::array();
  for (const auto& [action, observation] : steps) {
    trace.push_back({{"action", or_null(action)}, {"observation", or_null(observation)}});
  }
  return trace;
}

Json comparison_json(const Comparison& result, const CompareOptions& options) {
  const auto& estimate = result.estimate;
  const bool has_tree = result.method != Method::kTransitions;
  const bool has_search = has_tree && options.method != Method::kPaper && !result.logs;
  Json json{
      {"verdict", label(result.verdict)},
      {"divergence", estimate ? Json(estimate->divergence) : Json()},
      {"interval", estimate ? Json::array({estimate->low, estimate->high}) : Json()},
      {"p_value", result.p_value},
      {"witness", witness_json(result.witness)},
      {"episodes", result.episodes},
      {"process_steps", result.process_steps},
      {"device", label(result.device)},
      {"device_detail", result.device_detail},
      {"seconds", result.seconds},
      {"interrupted", result.interrupted},
      {"horizon",
       has_tree || !result.coverage ? options.tree_horizon() : result.coverage->episode_limit},
      {"gamma", options.gamma},
      {"alpha", options.alpha},
      {"seed", options.seed},
      {"histories", result.search.histories},
      {"depth", result.search.depth},
      {"first_step_bound", has_tree ? result.search.first_step_bound : 1},
      {"covered", has_search ? Json(result.search.covered) : Json()},
      {"covered_depth", has_search ? Json(result.search.covered_depth) : Json()},
      {"memory_limited", result.search.memory_limited},
      {"clipped", result.clipped},
      {"method", !has_tree                          ? "transitions"
                 : options.method == Method::kPaper ? "paper"
                                                    : "conditioned"},
      {"sampler", result.sampler == Sampler::kCrowds ? "crowds" : "episodes"},
      {"notes", result.notes},
      {"steps", result.steps},
      {"found_after", value_or_null(result.found_after)},
      {"shortfall", result.shortfall.empty() ? Json() : Json(result.shortfall)},
      {"stopped", label(result.stopped)},
      {"rewards_left_out", result.rewards_left_out},
      {"compile_seconds", result.compile_seconds},
      {"variation_bound", value_or_null(result.variation_bound)},
      {"coverage", result.coverage ? coverage_json(*result.coverage) : Json()},
      {"upper_bound", value_or_null(result.upper_bound)},
      {"finding", result.finding ? formats::finding_json(*result.finding) : Json()},
  };
  if (result.logs) json["logs"] = recorded_json(*result.logs);
  if (const auto& runs = result.paper) {
    json.update({{"ratio", value_or_null(runs->ratio)},
                 {"self_divergence", runs->self_divergence},
                 {"values", runs->values},
                 {"self_values", runs->self_values},
                 {"significant_from", value_or_null(runs->significant_from)}});
  }
  return json;
}

std::string as_json(const Comparison& result, const CompareOptions& options, bool with_details) {
  Json json = comparison_json(result, options);
  if (with_details) {
    json["curve"] = curve_json(result.details.curve);
    if (result.paper) json["self_curve"] = curve_json(result.paper->self_curve);
    json["visits"] = result.details.visits;
    json["bets"] = Json::array();
    for (const auto& [name, peak, last] : result.details.bets)
      json["bets"].push_back({{"name", name}, {"peak", peak}, {"last", last}});
  }
  return formats::json_line(json);
}

std::string as_json(const Perturbed& result) {
  Json changes = Json::array();
  for (const auto& [action, state, outcome, before, after] : result.changes) {
    changes.push_back({{"action", action},
                       {"state", state},
                       {"outcome", outcome},
                       {"before", before},
                       {"after", after}});
  }
  return formats::json_line({{"rows", result.rows}, {"changes", changes}});
}

std::string as_json(const Replay& result) {
  const auto rate = [](const Replay::Side& side) {
    return side.reached > 0 ? Json(rate_of(side)) : Json();
  };
  return formats::json_line(
      {{"verdict", label(result.verdict)},
       {"p_value", result.p_value},
       {"shortfall", result.shortfall.empty() ? Json() : Json(result.shortfall)},
       {"p_first", rate(result.first)},
       {"p_second", rate(result.second)},
       {"reached", {result.first.reached, result.second.reached}},
       {"matched", {result.first.matched, result.second.matched}}});
}

std::string as_json(const std::vector<Candidate<Comparison>>& ranking,
                    const CompareOptions& options) {
  CompareOptions each = options;
  each.alpha /= static_cast<double>(ranking.size());
  return ranking_json(ranking, each, comparison_json);
}

std::string as_json(const std::vector<Candidate<Bounds>>& ranking, const ExactOptions& options) {
  return ranking_json(ranking, options, bounds_json);
}

std::string as_json(const Psr& psr) {
  Json tests = Json::array();
  for (const std::vector<Step>& test : psr.core_tests) tests.push_back(trace_json(test));
  return formats::json_line(
      {{"rank", psr.core_tests.size()}, {"full_rank", psr.full_rank}, {"core_tests", tests}});
}

std::string as_json(const Model& model, const std::vector<std::string>& notes) {
  return formats::json_line({
      {"states", model.states().size()},
      {"actions", model.actions().size()},
      {"observations", model.observations().size()},
      {"action_names", names_of(model.actions())},
      {"observation_names", names_of(model.observations())},
      {"psr", model.is_psr()},
      {"nondeterministic", model.is_nondeterministic()},
      {"observed_at_reset", model.observed_at_reset()},
      {"notes", notes},
  });
}

std::string as_json(const std::vector<BackendCheck>& checks) {
  Json list = Json::array();
  for (const auto& [backend, status, detail] : checks) {
    list.push_back({{"backend", backend}, {"status", label(status)}, {"detail", detail}});
  }
  return formats::json_line({{"passed", none_failed(checks)}, {"checks", list}});
}

}  // namespace tracegap::report

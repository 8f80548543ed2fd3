#include "host/report/fields.hpp"

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <cmath>
#include <set>

#include "host/io/results/finding_json.hpp"
#include "host/io/results/first_difference_json.hpp"
#include "host/report/labels.hpp"
#include "host/report/words.hpp"
#include "host/tools/refine/run.hpp"

/// An object of these members, each under its own name.
#define MEMBERS(owner, ...) \
  Json::object({BOOST_PP_SEQ_FOR_EACH(MEMBER, owner, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))})
#define MEMBER(unused, owner, name) {BOOST_PP_STRINGIZE(name), ToJson::of((owner).name)},

namespace tracegap::report {
namespace {

using formats::number_json;

Json interval_json(const auto& bounds) {
  return Json::array({number_json(bounds.low), number_json(bounds.high)});
}

/// The members of all these objects.
template <class... Objects>
Json joined(Json first, const Objects&... others) {
  (first.update(others), ...);
  return first;
}

Json empty_as_null(Json object) {
  for (Json& member : object) {
    if (member.is_string() && member.get_ref<const std::string&>().empty()) member = nullptr;
  }
  return object;
}

/// The parts of results. They are members so that each can call the others, in any order.
struct ToJson {
  template <class Value>
  static Json of(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return label(value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? of(*value) : Json();
    } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
      return value;
    } else {
      Json list = Json::array();
      for (const auto& item : value) list.push_back(of(item));
      return list;
    }
  }

  static Json of(const Step& it) { return empty_as_null(MEMBERS(it, action, observation)); }
  static Json of(const Details::Point& it) { return MEMBERS(it, episodes, value, spread); }
  static Json of(const Details::Bet& it) { return MEMBERS(it, name, peak, last); }
  static Json of(const Coverage::Range& it) { return MEMBERS(it, field, low, high, not_finite); }
  static Json of(const BackendCheck& it) { return MEMBERS(it, backend, status, detail); }
  static Json of(const Backing& it) { return MEMBERS(it, reached, matched, episodes); }
  static Json of(const Cause& it) {
    return MEMBERS(it, kind, text, names, explained, confirmed, p_value, effect, interval, backing);
  }
  static Json of(const LogComparison& it) {
    return MEMBERS(it, episodes, steps, steps_compared, first_steps, actions, stops, assumption);
  }
  static Json of(const LogComparison::RecordingTest& it) {
    return joined(Json{{"differ", it.witness.has_value()}}, MEMBERS(it, p_value, witness));
  }
  static Json of(const TokenComparison::FirstToken& it) {
    return MEMBERS(it, prompt, position, tokens, margin, near_tie);
  }
  static Json of(const TokenComparison::Place& it) { return MEMBERS(it, name, tokens, share); }
  static Json of(const TokenComparison::Passage& it) {
    return MEMBERS(it, prompt, tokens, evidence);
  }
  static Json of(const TransitionFinding& it) { return formats::finding_json(it); }
  static Json of(const FirstDifference& it) { return formats::first_difference_json(it); }
  static Json of(const Perturbed::Change& it) {
    return MEMBERS(it, action, state, outcome, before, after);
  }
  static Json of(const ChangedEntry& it) {
    return empty_as_null(
        MEMBERS(it, table, action, state, next_state, observation, first, second, share));
  }
  static Json of(const Refinement::Change& it) {
    return empty_as_null(MEMBERS(it, action, state, next, observation, before, after));
  }
  static Json of(const Machine::Edge& it) {
    return empty_as_null(MEMBERS(it, action, observation, node));
  }
  static Json of(const Machine::Node& it) {
    return empty_as_null(MEMBERS(it, steps, origin, members, output, start, predictions, edges));
  }
  static Json of(const TableChanges& it) {
    return MEMBERS(it, ranked, ranked_count, harmless, harmless_count);
  }
  static Json of(const KlRate& it) {
    return {
        {"value", number_json(it.value)}, {"interval", interval_json(it)}, {"sampled", it.sampled}};
  }

  static Json of(const Witness& it) {
    Json json = MEMBERS(it, trace, p_first, p_second);
    if (it.sampled) json["sampled"] = true;
    if (it.backing) json.update(MEMBERS(it, backing));
    if (!it.instead.empty()) json.update(MEMBERS(it, instead, instead_backing));
    return json;
  }

  static Json of(const StepGap& it) {
    return MEMBERS(it, reference, transitions, field, largest, largest_own, step, single_precision);
  }
  static Json of(const Coverage& it) {
    Json json = MEMBERS(it, pairs, longest_episode, episode_limit, fields, step_gap);
    constexpr std::array kEndings{"stopped", "terminated", "truncated"};
    for (std::size_t i = 0; i < kEndings.size(); ++i)
      json["endings"][kEndings[i]] = {it.endings[0][i], it.endings[1][i]};
    return json;
  }
};

/// What `compare`, `exact` and `diff` all give.
template <class Result>
Json verdict_fields(const Result& result, const std::optional<Estimate>& estimate,
                    std::uint32_t horizon, double gamma) {
  return joined(Json{{"verdict", label(result.verdict)},
                     {"divergence", estimate ? number_json(estimate->divergence) : Json()},
                     {"interval", estimate ? interval_json(*estimate) : Json()},
                     {"horizon", horizon},
                     {"gamma", gamma}},
                empty_as_null(MEMBERS(result, witness, shortfall, stopped, rewards_left_out,
                                      clipped, seconds, notes)));
}

template <class Result, class Options>
Json ranking_fields(const std::vector<Candidate<Result>>& ranking, const Options& options) {
  Json rows = Json::array();
  for (const auto& [name, index, result] : ranking)
    rows.push_back(joined(Json{{"second", name}}, fields_of(result, options)));
  return {{"ranking", rows}};
}

}  // namespace

Json fields_of(const Comparison& result, const CompareOptions& options, bool with_details) {
  const bool has_tree = result.method != Method::kTransitions;
  const bool is_paper = has_tree && options.method == Method::kPaper;
  const std::uint32_t horizon =
      has_tree || !result.coverage ? options.tree_horizon() : result.coverage->episode_limit;
  Json json = joined(verdict_fields(result, result.estimate, horizon, options.gamma),
                     MEMBERS(result, p_value, episodes, process_steps, steps, found_after,
                             interrupted, device, device_detail, sampler, compile_seconds,
                             upper_bound, variation_bound, coverage, finding, causes),
                     MEMBERS(result.search, histories, depth, first_step_bound, covered,
                             covered_depth, memory_limited),
                     MEMBERS(options, alpha, seed));
  json["method"] = is_paper ? "paper" : has_tree ? "conditioned" : "transitions";
  if (options.same_seed)
    json.update(joined(Json{{"method", "same-seed"}}, MEMBERS(result, first_difference)));
  if (const auto& tokens = result.tokens) {
    json.update(MEMBERS(*tokens, tests, first_token, positions, prompts, passages));
    json["method"] = "tokens";
    json["kl_per_token"] = tokens->kl_per_token ? number_json(*tokens->kl_per_token) : Json();
    const auto& ends = tokens->kl_interval;
    json["kl_interval"] = ends ? Json{number_json((*ends)[0]), number_json((*ends)[1])} : Json();
  }
  if (!has_tree) json["first_step_bound"] = 1.0;
  if (!has_tree || is_paper || result.logs) json["covered"] = json["covered_depth"] = nullptr;
  if (result.logs) json.update(MEMBERS(result, logs));
  if (result.logs && is_unmeasured(result)) json["divergence"] = json["interval"] = nullptr;
  if (const auto& runs = result.paper) {
    json.update(MEMBERS(*runs, ratio, self_divergence, values, self_values, significant_from));
    if (with_details) json.update(MEMBERS(*runs, self_curve));
  }
  if (with_details) json.update(MEMBERS(result.details, curve, visits, bets));
  return json;
}

Json fields_of(const Bounds& result, const ExactOptions& options) {
  return joined(verdict_fields(result, Estimate{result.divergence, result.low, result.high},
                               options.horizon, options.gamma),
                MEMBERS(result, proved, decided, histories, kl_rate),
                MEMBERS(options, tolerance, measure));
}

Json fields_of(const Diff& result, const DiffOptions& options) {
  const auto& [narrowing, comparing] = std::tie(options.narrowing, options.comparing);
  const Json shared =
      verdict_fields(result, result.estimate, comparing.tree_horizon(), comparing.gamma);
  const Json searched{{"upper_bound", result.estimate ? shared["interval"][1] : Json()},
                      {"p_value", nullptr},
                      {"finding", nullptr},
                      {"causes", Json::array()}};
  return joined(
      result.comparison
          ? fields_of(*result.comparison, comparing)
          : joined(shared, searched, MEMBERS(result, episodes, histories, device, device_detail)),
      MEMBERS(result, proved, decided, certain, methods, stopped, weightiest, explanation, kl_rate,
              variation_bound, seconds, notes),
      MEMBERS(narrowing, measure));
}

Json fields_of(const Equivalence& result, const EquivOptions& options) {
  const auto& witness = result.witness;
  return joined(MEMBERS(result, verdict, witness, proved, relative_difference, traces, seconds,
                        notes, rewards_left_out),
                Json{{"difference", witness ? std::abs(witness->p_first - witness->p_second) : 0},
                     {"rtol", options.rtol}});
}

Json fields_of(const std::vector<Candidate<Comparison>>& ranking, CompareOptions options) {
  options.alpha /= static_cast<double>(ranking.size());
  return ranking_fields(ranking, options);
}

Json fields_of(const std::vector<Candidate<Bounds>>& ranking, const ExactOptions& options) {
  return ranking_fields(ranking, options);
}

Json fields_of(const Replay& result) {
  const auto rate = [](const auto& side) {
    return side.reached > 0 ? Json(rate_of(side)) : Json();
  };
  return joined(empty_as_null(MEMBERS(result, verdict, p_value, shortfall)),
                Json{{"p_first", rate(result.first)},
                     {"p_second", rate(result.second)},
                     {"reached", {result.first.reached, result.second.reached}},
                     {"matched", {result.first.matched, result.second.matched}}});
}

Json fields_of(const BatchResult& result) {
  using enum Verdict;
  Json json;
  for (const Verdict verdict : {kDifferent, kUndetected, kEquivalent, kClose, kUndecided})
    json[label(verdict)] = rows_with(result, verdict);
  json["failed"] = rows_with(result, std::nullopt);
  return joined(json, MEMBERS(result, reused, interrupted, seconds, models, notes));
}

Json fields_of(const Refinement& result, const RefineOptions& options) {
  using enum Refinement::Stop;
  return joined(fields_of(result.judgement, refining::comparing_options(options)),
                MEMBERS(result, episodes, learning_episodes, steps, seconds, stopped, rows, changes,
                        added_states, added_observations, curve, notes),
                Json{{"interrupted", result.stopped == kInterrupted || result.stopped == kFailed},
                     {"states", result.model.states().size()}});
}

Json fields_of(const Predictions& matrix) {
  const std::set classes(matrix.first_equivalent.begin(), matrix.first_equivalent.end());
  return joined(MEMBERS(matrix, states, experiments, values, first_equivalent),
                Json{{"classes", classes.size()}});
}

Json fields_of(const StateEquivalence& result) {
  const auto& [found, proved] = result;
  return joined(Json{{"verdict", found ? "different" : "equivalent"}, {"proved", proved}},
                found ? MEMBERS(*found, experiment, p_first, p_second)
                      : Json{{"experiment", nullptr}, {"p_first", nullptr}, {"p_second", nullptr}});
}

Json fields_of(const Machine& machine) {
  Json json = joined(Json{{"states", machine.nodes.size()},
                          {"closed", machine.end == Machine::End::kClosed},
                          {"stopped", label(machine.end)}},
                     MEMBERS(machine, depth, columns));
  // Joining would copy them.
  json["nodes"] = ToJson::of(machine.nodes);
  return json;
}

Json fields_of(const Minimal& minimal) {
  std::vector merged = minimal.classes;
  std::erase_if(merged, [](const auto& members) { return members.size() <= 1; });
  const auto& cost = minimal.cost;
  return joined(Json{{"states", minimal.model.states().size()},
                     {"merged", ToJson::of(merged)},
                     {"divergence", cost ? Json(cost->divergence) : Json()},
                     {"interval", cost ? interval_json(*cost) : Json()}},
                MEMBERS(minimal, classes, notes));
}

Json fields_of(const Homing& homing) {
  const char* stopped = homing.sequences.empty() ? label(homing.end) : "found";
  return joined(MEMBERS(homing, sequences, depth), Json{{"stopped", stopped}});
}

Json fields_of(const Psr& psr) {
  return joined(Json{{"rank", psr.core_tests.size()}}, MEMBERS(psr, full_rank, core_tests));
}

Json fields_of(const Perturbed& result) {
  return MEMBERS(result, rows, changes);
}

Json fields_of(const std::vector<BackendCheck>& checks) {
  return {{"passed", none_failed(checks)}, {"checks", ToJson::of(checks)}};
}

}  // namespace tracegap::report

#undef MEMBER
#undef MEMBERS

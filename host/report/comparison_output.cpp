// Sampled results about two systems, as text and as a page.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/labels.hpp"
#include "host/report/recorded_output.hpp"
#include "host/report/same_seed_output.hpp"
#include "host/report/summary.hpp"
#include "host/report/token_output.hpp"
#include "host/report/transition_output.hpp"

namespace tracegap {
namespace report {
namespace {

constexpr const char* kNoVerdict = "there is no verdict";

std::string tree_setting(const CompareOptions& options, const std::string& policy = "") {
  return measure_setting(TraceMeasure::kDivergence, options.tree_horizon(), options.gamma, policy);
}

/// Rounded down, so that the claim stays true.
std::string share_text(double share) {
  if (share >= 0.01) return fmt::format("{:.0f}%", std::floor(100 * share));
  if (share < 1e-300) return "none";
  if (share < 1e-9) return fmt::format("1 in {:.0e}", std::pow(10, std::ceil(-std::log10(share))));
  return "1 in " + grouped(static_cast<std::uint64_t>(std::ceil(1 / share)));
}

std::string tests_covered(const Search& search, std::uint32_t horizon) {
  if (search.covered_depth == 0)
    return share_text(search.covered) + " of the tests of " + counted(horizon, "step", "steps");
  return "99% or more of the tests of up to " + counted(search.covered_depth, "step", "steps") +
         (search.covered_depth < horizon
              ? fmt::format(", and {} of those of {}", share_text(search.covered), horizon)
              : "");
}

Facts search_facts(const Search& search, const CompareOptions& options) {
  // Rounded up, so that the claim stays true.
  const double unit = std::pow(10, std::floor(std::log10(search.first_step_bound)) - 1);
  const double bound = std::min(std::ceil(search.first_step_bound / unit) * unit, 1.0);
  return {{"Looked at",
           {fmt::format("{}, with tests of up to {} (horizon {})",
                        counted(search.histories, "history", "histories"),
                        counted(search.depth, "step", "steps"), options.tree_horizon()),
            "That covers " + tests_covered(search, options.tree_horizon())}},
          {"Could miss",
           {fmt::format("a difference of up to {:.2g} in a first observation's probability ({} "
                        "bound),",
                        bound, confidence_level(options.alpha)),
            fmt::format("and larger ones at later steps; more `{}` look closer",
                        options.steps ? "steps" : "episodes")}}};
}

Facts divergence_facts(const Comparison& result, const Subjects& subjects,
                       const CompareOptions& options) {
  if (!result.estimate)
    return {{"Divergence", {"not estimated: the run ended before its evaluation"}}};
  const auto [divergence, low, high] = *result.estimate;
  const std::string value =
      fmt::format("{:.4g}  ({} {}interval {:.4g} to {:.4g})", divergence,
                  confidence_level(options.alpha), result.paper ? "bootstrap " : "", low, high);
  if (const auto& runs = result.paper) {
    return {{"Divergence",
             {value, fmt::format("by the paper's method, which is biased: the mean of {} runs",
                                 runs->values.size())}},
            {"Itself",
             {fmt::format("{:.4g}, for {} against itself", runs->self_divergence, subjects.first)}},
            {"Ratio",
             {runs->ratio ? fmt::format("{:.4g}", *runs->ratio)
                          : "there is no ratio, since the self-divergence is not positive"}}};
  }
  const std::string setting = tree_setting(options, subjects.policy);
  if (is_unmeasured(result))
    return {{"Divergence", {"not measured: too few episodes show the difference " + setting}}};
  if (!subjects.policy.empty()) return {{"Divergence", {value, setting}}};
  // The upper end is that of one policy, which found nothing. It would pass for a bound on all.
  if (result.verdict == Verdict::kUndetected)
    return {{"Divergence", {"none was found, " + setting}}};
  return {{"Divergence",
           {value, fmt::format("by the best policy {}, {}; a better one may score more",
                               result.logs ? "within the log" : "found", setting)}}};
}

Fact ran_fact(const Comparison& result) {
  const std::uint64_t steps = result.steps > 0 ? result.steps : result.process_steps;
  const double rate = result.seconds > 0 ? static_cast<double>(steps) / result.seconds : 0;
  std::string amount = counted(result.episodes, "episode", "episodes");
  if (result.steps > 0) amount += " and " + counted(steps, "step", "steps");
  if (result.method == Method::kTransitions) amount = counted(steps, "step", "steps");
  Fact ran{"Ran",
           {fmt::format("{} in {:.2f} s, at {} steps a second", amount, result.seconds,
                        rate >= 1e7 ? grouped(std::llround(rate / 1e6)) + " million"
                                    : grouped(static_cast<std::uint64_t>(rate)))}};
  if (result.compile_seconds > 0)
    ran.lines.push_back(fmt::format("Compiling took {:.2f} s of that.", result.compile_seconds));
  if (result.found_after)
    ran.lines.push_back("The verdict came after " +
                        counted(*result.found_after, "step.", "steps."));
  return ran;
}

Summary closeness_summary(const Comparison& result, const Subjects& subjects,
                          const CompareOptions& options) {
  const bool was_cut = result.verdict == Verdict::kUndecided && result.interrupted;
  Summary summary{result.verdict,
                  closeness_claim(result.verdict, result.estimate, options.within.value_or(0)) +
                      (was_cut ? ", as the run was interrupted" : "") +
                      rewards_clause(result.rewards_left_out),
                  result.witness, result.shortfall};
  const Estimate bounds = result.estimate.value_or(Estimate{0, 0, 2});
  const std::string how_sure = result.live || result.episodes > 0
                                   ? ", with " + confidence_level(options.alpha) + " confidence"
                                   : ", for certain: worked out from the models";
  summary.measured = {{"Divergence",
                       {certain_interval(bounds.low, bounds.high) + how_sure,
                        (subjects.policy.empty() ? "over all testers, " : "") +
                            tree_setting(options, subjects.policy)}},
                      variation_fact(result.variation_bound)};
  // A pass must not be read as more than it is.
  if (result.verdict == Verdict::kClose) {
    summary.measured.push_back(
        {"",
         {fmt::format("The systems {}, and may differ by more after step {}",
                      bounds.low > 0 ? "do differ a little" : "need not be equal",
                      options.tree_horizon())}});
  }
  if (result.episodes > 0) summary.run = {ran_fact(result)};
  return summary;
}

Summary summary_of(const Comparison& result, const Subjects& subjects,
                   const CompareOptions& options) {
  if (result.tokens) return token_summary(result, *result.tokens, subjects, options);
  if (options.within) return closeness_summary(result, subjects, options);
  const bool passes = result.verdict == Verdict::kUndetected;
  const bool has_tree = result.method != Method::kTransitions;
  const std::string claim = claim_of(result, options.alpha);
  Summary summary{result.verdict,
                  (result.verdict == Verdict::kUndecided ? kNoVerdict : claim) +
                      (result.interrupted ? ", when the run was interrupted" : "") +
                      rewards_clause(result.rewards_left_out),
                  result.witness, result.shortfall};
  summary.has_actions = !result.logs || result.logs->has_actions;
  if (result.logs) summary.measured = reading_facts(*result.logs, subjects);
  std::ranges::move(cause_facts(result.causes, subjects, options.alpha),
                    std::back_inserter(summary.measured));
  if (has_tree)
    std::ranges::move(tree_facts(result, subjects, options), std::back_inserter(summary.measured));
  if (!has_tree && !subjects.policy.empty()) summary.measured = {{"Under", {subjects.policy}}};
  if (options.same_seed) describe_same_seed(result, options, summary);
  if (passes && subjects.policy.empty() && !result.live && !result.logs)
    summary.run.push_back({"Next", {"'tracegap equiv' decides it from the two models"}});
  if (passes && result.logs && has_tree) {
    Fact& fact = summary.run.emplace_back(Fact{"Could miss",
                                               {"a small or rare difference, since it looks for "
                                                "all kinds at once; more episodes look closer"}});
    if (result.logs->steps_compared != result.logs->steps)
      fact.lines.emplace_back("any difference, however large, in the steps that were not compared");
  }
  if (!result.logs) summary.run.push_back(ran_fact(result));
  if (const char* limit = limit_behind(result.stopped); limit != nullptr && result.live)
    summary.run.push_back({"Stopped", {fmt::format("at the limit that `{}` sets", limit)}});
  if (has_tree && !result.logs)
    summary.run.push_back(device_fact(result.device, result.device_detail));
  return summary;
}

/// `what` is "witness" or "finding".
Summary summary_of(const Replay& result, std::string_view what) {
  const std::string claim = fmt::format("fresh episodes {}confirm the {} ({})",
                                        result.verdict == Verdict::kDifferent ? "" : "do not ",
                                        what, p_value_text(result.p_value));
  return {result.verdict, result.verdict == Verdict::kUndecided ? kNoVerdict : claim, std::nullopt,
          result.shortfall};
}

Summary summary_of(const Replay& result, const Subjects& subjects) {
  const auto tally = [](const auto& side, const std::string& name) {
    return fmt::format("{} of the {} episodes that got that far, in {}", grouped(side.matched),
                       grouped(side.reached), name);
  };
  Summary summary = summary_of(result, "witness");
  summary.measured = {
      {"Last step", {tally(result.first, subjects.first), tally(result.second, subjects.second)}}};
  return summary;
}

std::string chances_section(const Comparison& result, const Subjects& subjects) {
  const Details& details = result.details;
  constexpr std::size_t kShown = 12;
  std::vector<BarGroup> groups;
  groups.reserve(details.chances.size());
  for (const auto& [observation, first, second] : details.chances)
    groups.push_back({observation, {first, second}});
  if (groups.empty()) return "";
  const bool has_actions = !result.logs || result.logs->has_actions;
  const std::string test = steps_text(details.test, has_actions);
  std::string caption = "The chance of each observation ";
  if (result.witness && result.witness->trace.size() == details.test.size() &&
      steps_text(result.witness->trace, has_actions).starts_with(test)) {
    caption += "at the witness's last step.";
  } else {
    caption += test.empty() ? "at the start." : "after " + test + ".";
  }
  if (groups.size() > kShown) {
    caption += fmt::format(" The {} of {} observations that differ most.", kShown, groups.size());
    std::ranges::stable_sort(groups, std::greater(), [](const BarGroup& group) {
      return std::pair{std::abs(group.values[0] - group.values[1]), group.values[0]};
    });
    groups.resize(kShown);
  }
  return html_section("What each system shows", caption,
                      bar_chart(groups, {subjects.first, subjects.second}));
}

std::string learning_sections(const Comparison& result) {
  const Details& details = result.details;
  std::vector<Curve> curves{{"The pair", details.curve}};
  if (result.paper) curves.push_back({"The first against itself", result.paper->self_curve});
  std::vector<BarGroup> visits;
  for (const char* range : {"under 10", "10 to 99", "100 to 999", "1,000 or more"})
    visits.push_back({range, {static_cast<double>(details.visits[visits.size()])}});
  return curve_section("Learning curve",
                       result.paper
                           ? "The mean of the runs, with their standard deviation."
                           : "The estimate that steered the search, with its standard error. "
                             "The divergence reported comes from fresh episodes.",
                       curves) +
         policy_section(result.policy, details.policy_visits) +
         html_section("Node visits",
                      fmt::format("The {} that the search kept, by how often each was visited.",
                                  counted(result.search.histories, "history", "histories")),
                      bar_chart(visits, {}));
}

std::string bounds_section(const Details& details, double within) {
  std::vector<Curve> curves{{"Upper bound", {}}, {"Lower bound", {}}, {"The margin asked for", {}}};
  for (const auto& [episodes, middle, half] : details.curve) {
    const std::array values{middle + half, middle - half, within};
    for (std::size_t i = 0; i < values.size(); ++i)
      curves[i].points.push_back({episodes, values[i], 0});
  }
  return curve_section("The bounds", "How they closed in on the divergence.", curves, within / 100);
}

std::string sections_of(const Comparison& result, const Subjects& subjects,
                        const CompareOptions& options) {
  if (result.tokens) return token_sections(*result.tokens);
  if (options.within) return bounds_section(result.details, *options.within);
  if (options.same_seed) return frame_sections(result, subjects);
  std::string html;
  if (result.finding) html += finding_sections(*result.finding, result, subjects, options);
  html += chances_section(result, subjects) + flow_section(result, subjects);
  if (result.logs) {
    Facts facts = result.witness ? backing_facts(*result.witness, subjects) : Facts{};
    std::ranges::move(recorded_facts(*result.logs, subjects), std::back_inserter(facts));
    html += html_section("The recordings", "", facts_table(facts), true);
  } else if (result.method != Method::kTransitions) {
    html += learning_sections(result);
  }
  return result.coverage ? html + coverage_sections(*result.coverage, result.verdict, options)
                         : html;
}

template <class Result, class Interval>
std::string ranking_text(const std::vector<Candidate<Result>>& ranking, Interval interval_of) {
  TextTable table{{"Rank", "Verdict", "Divergence", "Interval", "System"}};
  for (const auto& [name, index, result] : ranking) {
    const auto divergence = divergence_of(result);
    const bool is_known = divergence && (*divergence != 0 || result.verdict != Verdict::kDifferent);
    table.push_back({std::to_string(table.size()), label(result.verdict),
                     is_known ? fmt::format("{:.4g}", *divergence) : "unknown", interval_of(result),
                     name});
  }
  return columns_of(table);
}

}  // namespace

Facts tree_facts(const Comparison& result, const Subjects& subjects,
                 const CompareOptions& options) {
  if (result.verdict == Verdict::kUndecided) return {};
  Facts facts = divergence_facts(result, subjects, options);
  if (result.verdict == Verdict::kUndetected && options.method != Method::kPaper && !result.logs)
    std::ranges::move(search_facts(result.search, options), std::back_inserter(facts));
  return facts;
}

std::string as_text(const Comparison& result, const Subjects& subjects,
                    const CompareOptions& options) {
  if (result.tokens) return text_of(summary_of(result, subjects, options), subjects);
  if (options.same_seed)
    return text_of(summary_of(result, subjects, options), subjects, frame_rows(result));
  return text_of(summary_of(result, subjects, options), subjects,
                 (options.within ? "" : transition_rows(result, subjects, options)) +
                     (result.logs ? rows_of(recorded_facts(*result.logs, subjects)) : ""));
}

std::string as_text(const std::vector<Candidate<Comparison>>& ranking) {
  std::string text;
  bool has_tree = false;
  for (const auto& [name, index, result] : ranking) {
    if (!result.shortfall.empty()) text += line(name + ": " + result.shortfall);
    has_tree = has_tree || result.method != Method::kTransitions;
  }
  if (!has_tree) return text + ranking_by_findings(ranking);
  return text + ranking_text(ranking, [](const Comparison& result) {
           const auto& estimate = result.estimate;
           return estimate && !is_unmeasured(result)
                      ? fmt::format("{:.4g} to {:.4g}", estimate->low, estimate->high)
                      : "";
         });
}

std::string as_text(const std::vector<Candidate<Bounds>>& ranking) {
  return ranking_text(ranking, [](const Bounds& it) { return certain_interval(it.low, it.high); });
}

std::string as_text(const Replay& result, const Subjects& subjects) {
  return text_of(summary_of(result, subjects), subjects);
}

std::string as_text(const Replay& result, const Subjects& subjects,
                    const TransitionFinding& finding) {
  return text_of(summary_of(result, "finding"), subjects,
                 rows_of(rule_facts(finding, result.first, result.second, subjects)));
}

}  // namespace report

std::string html_report(const Comparison& result, const Subjects& subjects,
                        const CompareOptions& options) {
  using namespace report;
  Summary summary = summary_of(result, subjects, options);
  if (result.verdict == Verdict::kDifferent && !result.witness && !result.finding &&
      result.causes.empty() && !options.within && !options.same_seed)
    summary.measured.push_back(difference_not_placed());
  if (result.logs) summary.run.push_back(ran_fact(result));
  std::string method = result.paper ? "the paper's loop, " : "the tree of histories, ";
  method += tree_setting(options);
  if (result.method == Method::kTransitions) method = "the critic of transitions";
  if (result.tokens) method = "the tests of completions";
  if (options.same_seed) method = "episodes under one seed";
  summary.run.push_back({"Method", {fmt::format("{}, with seed {}", method, options.seed)}});
  return page_of(summary, subjects, sections_of(result, subjects, options), result.notes);
}

std::string html_report(const Replay& result, const Subjects& subjects,
                        const std::vector<Step>& trace) {
  report::Summary summary = report::summary_of(result, subjects);
  summary.witness = {trace, report::rate_of(result.first), report::rate_of(result.second), true};
  return page_of(summary, subjects, "");
}

std::string html_report(const Replay& result, const Subjects& subjects,
                        const TransitionFinding& finding) {
  return page_of(report::summary_of(result, "finding"), subjects,
                 report::replayed_rule_sections(finding, result, subjects));
}

}  // namespace tracegap

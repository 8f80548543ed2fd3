// The results of `exact`, `equiv` and `diff`, as text and as a page.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/report/html.hpp"
#include "host/report/labels.hpp"
#include "host/report/summary.hpp"

namespace tracegap {
namespace report {
namespace {

/// Of a verdict about tests of every length.
std::string claim_for(Verdict verdict, bool proved) {
  if (verdict == Verdict::kDifferent) return "the systems behave differently";
  if (verdict == Verdict::kUndecided)
    return "the run stopped before it found a difference or ruled one out";
  return proved ? "no test, of any length, separates the systems"
                : "the systems agree up to the rounding of their entries; this is not a proof";
}

/// A point and its interval; or where that is wide, its floor and its ceiling.
std::string certain_value(const Estimate& bounds, int digits) {
  const auto [value, low, high] = bounds;
  const auto [floor, ceiling] = certain_ends(low, high);
  if (high <= low * (1 + 1e-3) + 1e-12)
    return fmt::format("{:.{}g}  (certainly {} to {})", value, digits, floor, ceiling);
  if (std::isinf(high)) return fmt::format("at least {}, with no ceiling found", floor);
  if (low == 0) return "certainly no more than " + ceiling;
  return fmt::format("at least {}, and certainly no more than {}", floor, ceiling);
}

Fact kl_rate_fact(const std::optional<KlRate>& rate) {
  if (!rate) return {};
  return {
      "KL rate",
      {rate->sampled ? fmt::format("{:.4g} a step in the long run  (99% interval {:.4g} to {:.4g})",
                                   rate->value, rate->low, rate->high)
                     : fmt::format("{:.7g} a step in the long run", rate->value)}};
}

Fact stopped_fact(Stop stop) {
  if (stop == Stop::kInterrupted) return {"Stopped", {"when interrupted"}};
  const char* limit = limit_behind(stop);
  if (limit == nullptr) return {};
  return {"Stopped",
          {fmt::format("at `{}`; raise it, or lower `horizon`, for closer bounds", limit)}};
}

Fact timed_fact(const std::string& work, double seconds) {
  return {"Ran", {fmt::format("{} in {:.2f} s", work, seconds)}};
}

Summary summary_of(const Bounds& result, const Subjects& subjects, const ExactOptions& options) {
  const std::string claim = result.verdict != Verdict::kUndetected ? claim_for(result.verdict, true)
                            : result.proved ? "no test within the horizon separates the systems"
                                            : "nothing within the horizon adds more than rounding "
                                              "to the divergence";
  Summary summary{result.verdict, claim + rewards_clause(result.rewards_left_out), result.witness,
                  result.shortfall};
  summary.measured = {
      {measure_name(options.measure),
       {certain_value({result.divergence, result.low, result.high}, 7),
        measure_setting(options.measure, options.horizon, options.gamma, subjects.policy)}},
      kl_rate_fact(result.kl_rate)};
  if (!result.witness && result.stopped == Stop::kTolerance && subjects.policy.empty())
    summary.measured.push_back({"Next", {"'tracegap equiv' decides it for tests of every length"}});
  summary.run = {stopped_fact(result.stopped),
                 timed_fact(counted(result.histories, "history", "histories"), result.seconds)};
  return summary;
}

/// How far apart the models are, or what was checked.
Facts equivalence_facts(const Equivalence& result, double rtol) {
  if (const auto& witness = result.witness) {
    Fact size{
        "Size",
        {fmt::format("{:.3g} apart; the whole trace's probabilities differ by {:.3g} of "
                     "their sum",
                     std::abs(witness->p_first - witness->p_second), result.relative_difference)}};
    // Files that round to six decimals leave gaps of up to about 1e-4.
    if (result.relative_difference < 1e-4 && rtol < 1e-3) {
      size.lines.emplace_back(
          "That may be rounding in the files. `rtol=1e-3` looks past it, unless it grows.");
    }
    return {size};
  }
  if (result.proved) return {{"Proved", {"in exact arithmetic, from the models' own numbers"}}};
  return {{"Checked",
           {result.traces == 0
                ? "that the states match, with each step's probabilities within the gap below"
                : fmt::format("every trace of up to {}, and chosen ones of up to {}",
                              counted(result.complete_length, "step", "steps"),
                              grouped(result.longest_trace))}},
          {"Largest gap",
           {fmt::format("{:.2g}, relative; `rtol` is {:g}", result.relative_difference, rtol)}}};
}

std::string methods_text(const Diff& result) {
  constexpr std::array kNames{"proof",
                              "belief search",
                              "trials with exact rewards",
                              "episodes",
                              "the critic of transitions",
                              "episodes under one seed",
                              "the tests of completions"};
  std::vector<std::string> names;
  for (const DiffMethod method : result.methods) {
    const bool is_bounded = method == DiffMethod::kProof && !result.proved && !result.witness;
    names.emplace_back(is_bounded ? "a search of states and traces"
                                  : kNames[static_cast<std::size_t>(method)]);
  }
  return list_names(names);
}

std::string diff_claim(const Diff& result, const DiffOptions& options) {
  const std::optional<double> within = options.comparing.within;
  if (!within) return claim_for(result.verdict, result.proved);
  if (options.narrowing.measure == TraceMeasure::kDivergence)
    return closeness_claim(result.verdict, result.estimate, *within);
  const char* side = result.verdict == Verdict::kClose ? "is below"
                     : result.decided                  ? "is above"
                                                       : "may be above or below";
  return fmt::format("{} {} {:g}", measure_name(options.narrowing.measure), side, *within);
}

Fact value_fact(const Diff& result, const DiffOptions& options) {
  const CompareOptions& comparing = options.comparing;
  if (!result.estimate || result.verdict == Verdict::kEquivalent) return {};
  const auto [value, low, high] = *result.estimate;
  Fact fact{
      measure_name(options.narrowing.measure),
      {std::isinf(value)             ? "infinite: the second system cannot show the witness"
       : high == 0 && result.witness ? "none within the horizon"
       : result.certain
           ? certain_value(*result.estimate, 5)
           : fmt::format("about {:.4g} or more  ({}, with {} confidence)", value,
                         certain_interval(low, high), confidence_level(comparing.alpha)),
       measure_setting(options.narrowing.measure, comparing.tree_horizon(), comparing.gamma)}};
  if (!result.witness) return fact;
  const std::vector<Step>& trace = result.witness->trace;
  const auto actions = std::ssize(trace) - std::ranges::count(trace, "", &Step::action);
  if (actions > std::int64_t{comparing.tree_horizon()})
    fact.lines.back() += fmt::format("; the witness needs `horizon={}`", actions);
  return fact;
}

Summary summary_of(const Diff& result, const DiffOptions& options) {
  Summary summary{
      result.verdict,
      diff_claim(result, options) + rewards_clause(result.rewards_left_out),
      result.witness,
      result.shortfall,
      {value_fact(result, options), variation_fact(result.variation_bound),
       kl_rate_fact(result.kl_rate)},
      {stopped_fact(result.stopped),
       {"Methods", {fmt::format("{}, in {:.2f} s", methods_text(result), result.seconds)}}}};
  if (result.histories > 0) {
    summary.run.push_back({"Ran", {counted(result.histories, "history", "histories")}});
    summary.run.push_back(device_fact(result.device, result.device_detail));
  }
  return summary;
}

/// Such as "south from e leads to f".
std::string entry_text(const ChangedEntry& entry) {
  const auto& [table, action, state, next, observation, first, second, share] = entry;
  if (table == ChangedEntry::Table::kStart)
    return "start in " + state + (observation.empty() ? "" : ", showing " + observation);
  if (table == ChangedEntry::Table::kTransition)
    return fmt::format("{} from {} leads to {}", action, state, next);
  return fmt::format("{} {}to {} shows {}", action, state.empty() ? "" : "from " + state + " ",
                     next, observation);
}

/// The changed entries that are ranked, or those that are harmless.
struct EntryList {
  /// Shows no more than `most`.
  EntryList(const Diff& result, bool ranked, std::size_t most) : is_ranked(ranked) {
    if (!result.explanation) return;
    const TableChanges& changes = *result.explanation;
    count = ranked ? changes.ranked_count : changes.harmless_count;
    const std::span entries(ranked ? changes.ranked : changes.harmless);
    for (const ChangedEntry& entry : entries.first(std::min(entries.size(), most))) {
      const int digits = digits_to_tell_apart(entry.first, entry.second);
      shown.push_back({ranked ? fmt::format("{:.0f}%", std::round(100 * entry.share) + 0.0) : "",
                       entry_text(entry), fmt::format("{:.{}g}", entry.first, digits),
                       fmt::format("{:.{}g}", entry.second, digits)});
    }
  }

  [[nodiscard]] Fact fact() const {
    if (count == 0) return {};
    Fact fact{is_ranked ? "Changed" : "Harmless",
              {counted(count, "entry", "entries") +
               (is_ranked    ? ", by share of the divergence (first system, then second)"
                : count == 1 ? " differs, but changes no behaviour"
                             : " differ, but change no behaviour")}};
    for (const auto& cells : shown) {
      fact.lines.push_back(fmt::format("{:>{}}  {}: {}, {}", cells[0], is_ranked ? 5 : 0, cells[1],
                                       cells[2], cells[3]));
    }
    if (count > shown.size())
      fact.lines.push_back("  and " + grouped(count - shown.size()) + " more");
    return fact;
  }

  [[nodiscard]] std::string section() const {
    if (count == 0) return "";
    std::string caption = is_ranked
                              ? "By their share of the divergence under the best policy found."
                              : "These differ, but change no behaviour.";
    if (count > shown.size())
      caption += fmt::format(" The first {} of {}.", shown.size(), grouped(count));
    TextTable table{{is_ranked ? "Share" : "", "Entry", "First", "Second"}};
    table.insert(table.end(), shown.begin(), shown.end());
    return html_section(is_ranked ? "Changed entries" : "Harmless changes", caption,
                        scrolling(html_table(table)));
  }

  bool is_ranked;
  std::size_t count = 0;
  TextTable shown;
};

/// With the time and the notes of the whole run.
Comparison comparison_in(const Diff& result) {
  Comparison comparison = result.comparison.value_or(Comparison{});
  comparison.seconds = result.seconds;
  comparison.notes = result.notes;
  return comparison;
}

}  // namespace

std::string as_text(const Bounds& result, const Subjects& subjects, const ExactOptions& options) {
  return text_of(summary_of(result, subjects, options), subjects);
}

std::string as_text(const Equivalence& result, const Subjects& subjects,
                    const EquivOptions& options) {
  Summary summary{result.verdict,
                  claim_for(result.verdict, result.proved) +
                      (result.witness ? ", and this is a shortest witness" : "") +
                      rewards_clause(result.rewards_left_out),
                  result.witness};
  summary.run = equivalence_facts(result, options.rtol);
  summary.run.push_back(timed_fact(
      result.traces == 0 ? "a match of the states" : counted(result.traces, "trace", "traces"),
      result.seconds));
  return text_of(summary, subjects);
}

std::string as_text(const Diff& result, const Subjects& subjects, const DiffOptions& options) {
  if (result.comparison) {
    return as_text(comparison_in(result), subjects, options.comparing) +
           row("Methods", methods_text(result));
  }
  return text_of(summary_of(result, options), subjects,
                 rows_of({EntryList(result, true, 8).fact(), EntryList(result, false, 4).fact()}));
}

}  // namespace report

std::string html_report(const Bounds& result, const Subjects& subjects,
                        const ExactOptions& options) {
  return page_of(report::summary_of(result, subjects, options), subjects,
                 result.witness ? report::policy_section(result.policy) : "", result.notes);
}

std::string html_report(const Diff& result, const Subjects& subjects, const DiffOptions& options) {
  using namespace report;
  if (result.comparison) return html_report(comparison_in(result), subjects, options.comparing);
  constexpr std::size_t kShown = 200;
  return page_of(summary_of(result, options), subjects,
                 EntryList(result, true, kShown).section() +
                     EntryList(result, false, kShown).section() +
                     (result.witness ? policy_section(result.policy) : ""),
                 result.notes);
}

}  // namespace tracegap

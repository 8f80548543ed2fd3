// The result of `diff`, as text, JSON and a page.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/io/results/finding_json.hpp"
#include "host/report/bounds_words.hpp"
#include "host/report/html.hpp"
#include "host/report/json_parts.hpp"
#include "host/report/labels.hpp"
#include "host/report/page_parts.hpp"
#include "host/report/pair_rows.hpp"
#include "host/report/words.hpp"

namespace tracegap {
namespace report {
namespace {

constexpr std::size_t kEntriesInText = 8;
constexpr std::size_t kEntriesOnPage = 200;

std::string methods_text(const Diff& result) {
  std::vector<std::string> names;
  for (const DiffMethod method : result.methods) {
    constexpr std::array kNames{"proof", "belief search", "trials with exact rewards", "episodes",
                                "the critic of transitions"};
    const bool is_bounded = method == DiffMethod::kProof && !result.proved && !result.witness;
    names.emplace_back(is_bounded ? "a search of states and traces"
                                  : kNames[static_cast<std::size_t>(method)]);
  }
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

std::string diff_claim(const Diff& result, const DiffOptions& options) {
  if (const std::optional<double> within = options.comparing.within) {
    const TraceMeasure measure = options.narrowing.measure;
    const bool is_close = result.verdict == Verdict::kClose;
    const char* heading = is_close ? "CLOSE" : result.decided ? "DIFFERENT" : "UNDECIDED";
    if (measure == TraceMeasure::kDivergence)
      return fmt::format("{}: {}", heading,
                         closeness_claim(result.verdict, result.estimate, *within));
    const char* side = is_close         ? "is below"
                       : result.decided ? "is above"
                                        : "may be above or below";
    return fmt::format("{}: {} {} {:g}", heading, measure_name(measure), side, *within);
  }
  if (!result.decided)
    return "UNDECIDED: the run stopped before it found a difference or ruled one out";
  if (result.verdict == Verdict::kDifferent) return "DIFFERENT: the systems behave differently";
  return result.proved ? "EQUIVALENT: no test, of any length, separates the systems"
                       : "EQUIVALENT: the systems agree up to the rounding of their entries; this "
                         "is not a proof";
}

std::string diff_headline(const Diff& result, const DiffOptions& options) {
  return diff_claim(result, options) + rewards_clause(result.rewards_left_out);
}

/// The value, and what it is a value of.
std::vector<std::string> value_lines(const Diff& result, const DiffOptions& options) {
  const CompareOptions& comparing = options.comparing;
  if (!result.estimate || result.verdict == Verdict::kEquivalent) return {};
  const auto [value, low, high] = *result.estimate;
  std::vector<std::string> lines{
      std::isinf(value) ? "infinite: the second system cannot show the witness"
      : result.certain  ? certain_value(*result.estimate, 5)
                        : fmt::format("about {:.4g} or more  ({}, with {:.10g}% confidence)", value,
                                      certain_interval(low, high), 100 * (1 - comparing.alpha)),
      measure_setting(options.narrowing.measure, comparing.tree_horizon(), comparing.gamma)};
  const auto actions =
      result.witness ? std::ranges::count_if(result.witness->trace,
                                             [](const Step& step) { return !step.action.empty(); })
                     : 0;
  if (actions > std::int64_t{comparing.tree_horizon()})
    lines.back() += fmt::format("; the witness needs `horizon={}`", actions);
  return lines;
}

std::string search_rows(const Diff& result) {
  if (result.histories == 0) return "";
  return row("Ran", counted(result.histories, "history", "histories")) +
         row("Device", result.device_detail.empty()
                           ? std::string(label(result.device))
                           : fmt::format("{} ({})", label(result.device), result.device_detail));
}

std::array<std::string, 2> chances_of(const ChangedEntry& entry) {
  const int digits = digits_to_tell_apart(entry.first, entry.second);
  return {fmt::format("{:.{}g}", entry.first, digits),
          fmt::format("{:.{}g}", entry.second, digits)};
}

std::string share_text(const ChangedEntry& entry) {
  return fmt::format("{:.0f}%", std::round(100 * entry.share) + 0.0);
}

std::string entry_rows(bool is_ranked, std::span<const ChangedEntry> entries, std::size_t count) {
  if (count == 0) return "";
  std::string text = row(is_ranked ? "Changed" : "Harmless",
                         counted(count, "entry", "entries") +
                             (is_ranked ? ", by share of the divergence (first system, then second)"
                              : count == 1 ? " differs, but changes no behaviour"
                                           : " differ, but change no behaviour"));
  const std::size_t shown =
      std::min(entries.size(), is_ranked ? kEntriesInText : kEntriesInText / 2);
  for (const ChangedEntry& entry : entries.first(shown)) {
    const auto [first, second] = chances_of(entry);
    text += row("", fmt::format("{:>{}}  {}: {}, {}", is_ranked ? share_text(entry) : "",
                                is_ranked ? 5 : 0, entry_text(entry), first, second));
  }
  return text +
         (count > shown ? row("", fmt::format("  and {} more", grouped(count - shown))) : "");
}

std::string entry_section(bool is_ranked, std::span<const ChangedEntry> entries,
                          std::size_t count) {
  if (count == 0) return "";
  std::string html = fmt::format(
      "<div class=\"scrolls\"><table><tr>{}<th>Entry</th><th>First</th><th>Second</th></tr>\n",
      is_ranked ? "<th>Share</th>" : "");
  entries = entries.first(std::min(entries.size(), kEntriesOnPage));
  for (const ChangedEntry& entry : entries) {
    const auto [first, second] = chances_of(entry);
    html += fmt::format("<tr>{}<td>{}</td><td>{}</td><td>{}</td></tr>\n",
                        is_ranked ? "<td>" + share_text(entry) + "</td>" : "",
                        escaped(entry_text(entry)), first, second);
  }
  return html_section(is_ranked ? "Changed entries" : "Harmless changes",
                      (is_ranked ? "By their share of the divergence under the best policy found."
                                 : "These differ, but change no behaviour.") +
                          (count > entries.size()
                               ? fmt::format(" The first {} of {}.", entries.size(), grouped(count))
                               : ""),
                      html + "</table></div>");
}

Json entries_json(const std::vector<ChangedEntry>& entries) {
  const auto or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  Json list = Json::array();
  for (const ChangedEntry& entry : entries) {
    list.push_back({{"table", label(entry.table)},
                    {"action", or_null(entry.action)},
                    {"state", or_null(entry.state)},
                    {"next_state", or_null(entry.next_state)},
                    {"observation", or_null(entry.observation)},
                    {"first", entry.first},
                    {"second", entry.second},
                    {"share", entry.share}});
  }
  return list;
}

Json explanation_json(const std::optional<TableChanges>& changes) {
  if (!changes) return {};
  return {{"ranked", entries_json(changes->ranked)},
          {"ranked_count", changes->ranked_count},
          {"harmless", entries_json(changes->harmless)},
          {"harmless_count", changes->harmless_count}};
}

/// With what the command has changed since.
Comparison comparison_in(const Diff& result) {
  Comparison comparison = result.comparison.value_or(Comparison{});
  comparison.seconds = result.seconds;
  comparison.notes = result.notes;
  return comparison;
}

}  // namespace

std::string as_text(const Diff& result, const Subjects& subjects, const DiffOptions& options) {
  if (result.comparison) {
    return as_text(comparison_in(result), subjects, options.comparing) +
           row("Methods", methods_text(result));
  }
  std::string text = diff_headline(result, options) + "\n\n";
  const char* heading = measure_name(options.narrowing.measure);
  for (const std::string& each : value_lines(result, options))
    text += row(std::exchange(heading, ""), each);
  if (result.variation_bound.value_or(1) < 1)
    text += row("TV", variation_text(result.variation_bound.value_or(1)));
  if (result.kl_rate) text += row("KL rate", kl_rate_text(*result.kl_rate));
  if (result.witness) text += witness_rows(*result.witness, subjects);
  if (const auto& changes = result.explanation) {
    text += entry_rows(true, changes->ranked, changes->ranked_count) +
            entry_rows(false, changes->harmless, changes->harmless_count);
  }
  return text + stopped_row(result.stopped) +
         row("Methods", fmt::format("{}, in {:.2f} s", methods_text(result), result.seconds)) +
         search_rows(result) + (result.shortfall.empty() ? "" : "\n" + line(result.shortfall));
}

Json diff_json(const Diff& result, const DiffOptions& options) {
  using formats::number_json;
  const auto& estimate = result.estimate;
  Json json =
      result.comparison
          ? comparison_json(comparison_in(result), options.comparing)
          : Json{{"verdict", label(result.verdict)},
                 {"divergence", estimate ? number_json(estimate->divergence) : Json()},
                 {"interval",
                  estimate ? Json::array({number_json(estimate->low), number_json(estimate->high)})
                           : Json()},
                 {"upper_bound", estimate ? number_json(estimate->high) : Json()},
                 {"p_value", nullptr},
                 {"witness", witness_json(result.witness)},
                 {"finding", nullptr},
                 {"episodes", result.episodes},
                 {"histories", result.histories},
                 {"device", label(result.device)},
                 {"device_detail", result.device_detail},
                 {"clipped", result.clipped},
                 {"seconds", result.seconds},
                 {"horizon", options.comparing.tree_horizon()},
                 {"gamma", options.comparing.gamma},
                 {"notes", result.notes},
                 {"shortfall", result.shortfall.empty() ? Json() : Json(result.shortfall)}};
  Json methods = Json::array();
  for (const DiffMethod method : result.methods) methods.push_back(label(method));
  json.update(
      {{"proved", result.proved},
       {"decided", result.decided},
       {"certain", result.certain},
       {"methods", methods},
       {"measure", label(options.narrowing.measure)},
       {"stopped", label(result.stopped)},
       {"weightiest", witness_json(result.weightiest)},
       {"explanation", explanation_json(result.explanation)},
       {"kl_rate", kl_rate_json(result.kl_rate)},
       {"rewards_left_out", result.rewards_left_out},
       {"variation_bound", result.variation_bound ? Json(*result.variation_bound) : Json()}});
  return json;
}

std::string as_json(const Diff& result, const DiffOptions& options) {
  return formats::json_line(diff_json(result, options));
}

}  // namespace report

std::string html_report(const Diff& result, const Subjects& subjects, const DiffOptions& options) {
  using namespace report;
  if (result.comparison) return html_report(comparison_in(result), subjects, options.comparing);
  std::string summary = diff_headline(result, options);
  summary = summary.substr(summary.find(' ') + 1) + ".";
  summary[0] = static_cast<char>(std::toupper(summary[0]));
  std::vector<std::string> lines{summary};
  if (std::vector<std::string> value = value_lines(result, options); !value.empty()) {
    std::erase(value.back(), '`');
    lines.push_back(
        fmt::format("{}: {}.", measure_name(options.narrowing.measure), fmt::join(value, ", ")));
  }
  if (result.variation_bound.value_or(1) < 1)
    lines.push_back(fmt::format("TV: {}.", variation_text(result.variation_bound.value_or(1))));
  if (!result.shortfall.empty()) lines.push_back(result.shortfall);
  if (result.kl_rate) lines.push_back("KL is " + kl_rate_text(*result.kl_rate) + ".");
  lines.push_back(fmt::format("By {}, in {:.2f} s.", methods_text(result), result.seconds));
  std::string html = page_header(result.verdict, subjects, lines);
  if (result.witness) html += witness_section(result.witness, subjects);
  if (const auto& changes = result.explanation) {
    html += entry_section(true, changes->ranked, changes->ranked_count) +
            entry_section(false, changes->harmless, changes->harmless_count);
  }
  if (result.witness) html += policy_section(result.policy, {});
  return html_page(title_of(subjects), html + html_notes(result.notes));
}

}  // namespace tracegap

#include "host/report/sweep_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "host/report/bounds_words.hpp"
#include "host/report/html.hpp"
#include "host/report/labels.hpp"
#include "host/report/spread_chart.hpp"
#include "host/report/words.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap::report {
namespace {

using Cells = std::vector<std::string>;

/// The rows of one kind and strength.
struct Copies {
  Perturbation kind;
  double strength;
  std::size_t rows = 0;
  std::size_t different = 0;
  std::vector<double> values{};
  std::vector<double> ceilings{};
  /// How many rows have each.
  std::map<std::string, std::size_t> errors{};
};

std::vector<Copies> by_kind_and_strength(const BatchResult& result) {
  std::vector<Copies> groups;
  for (const BatchRow& row : result.rows) {
    const auto [kind, strength, seed] = row.perturbation.value_or(PerturbOptions{});
    if (groups.empty() || groups.back().kind != kind || groups.back().strength != strength)
      groups.push_back({kind, strength});
    Copies& copies = groups.back();
    ++copies.rows;
    if (row.verdict == Verdict::kDifferent) ++copies.different;
    if (!row.verdict) ++copies.errors[row.error];
    if (!row.estimate) continue;
    copies.values.push_back(row.estimate->divergence);
    copies.ceilings.push_back(row.estimate->high);
  }
  return groups;
}

/// What the numbers are. All rows have the same options, so any one tells.
struct SweptValue {
  explicit SweptValue(const BatchResult& result) {
    const auto row = std::ranges::find(result.rows, "", &BatchRow::error);
    if (row == result.rows.end()) return;
    const auto json = formats::Json::parse(row->json);
    for (const TraceMeasure measure : {TraceMeasure::kDivergence, TraceMeasure::kTotalVariation,
                                       TraceMeasure::kKullbackLeibler}) {
      if (json.at("measure") != label(measure)) continue;
      name = measure_name(measure);
      setting = measure_setting(measure, json.at("horizon"), json.at("gamma"));
    }
    has_ceilings = json.at("p_value").is_null();
  }

  [[nodiscard]] std::vector<std::string> caption() const {
    if (setting.empty()) return {"No copy has a result."};
    return {
        fmt::format("{} under the best policy found, {}.", name, setting),
        has_ceilings
            ? "Least, median and most are over the seeds. The ceiling is the median upper bound."
            : "Least, median and most are over the seeds."};
  }

  std::string name = "Divergence";
  std::string setting;
  /// Sampling gives none.
  bool has_ceilings = false;
};

/// The first row has the headings.
std::vector<Cells> summary_cells(const std::vector<Copies>& groups, const SweptValue& value) {
  std::vector<Cells> table{{"Kind", "Strength", "Different", "Least", "Median", "Most"}};
  if (value.has_ceilings) table[0].emplace_back("Ceiling");
  for (const Copies& copies : groups) {
    Cells cells{std::string(batching::name_of(copies.kind)), fmt::format("{:.6g}", copies.strength),
                fmt::format("{} of {}", copies.different, copies.rows)};
    if (!copies.values.empty()) {
      const auto [least, most] = std::ranges::minmax(copies.values);
      for (const double number :
           {least, median_of(copies.values), most, median_of(copies.ceilings)})
        cells.push_back(fmt::format("{:.3g}", number));
    }
    cells.resize(table[0].size());
    table.push_back(std::move(cells));
  }
  return table;
}

std::vector<std::string> failures(const std::vector<Copies>& groups) {
  std::map<std::pair<Perturbation, std::string>, std::size_t> counts;
  for (const Copies& copies : groups) {
    for (const auto& [error, rows] : copies.errors) counts[{copies.kind, error}] += rows;
  }
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [what, rows] : counts) {
    lines.push_back(fmt::format("{} of {} failed: {}", counted(rows, "row", "rows"),
                                batching::name_of(what.first), what.second));
  }
  return lines;
}

std::vector<SpreadSeries> series_by_kind(const std::vector<Copies>& groups) {
  std::vector<SpreadSeries> series;
  for (const Copies& copies : groups) {
    if (copies.values.empty()) continue;
    const std::string name(batching::name_of(copies.kind));
    if (series.empty() || series.back().name != name) series.push_back({name, {}});
    series.back().samples[copies.strength] = copies.values;
  }
  return series;
}

std::vector<Cells> copy_cells(const BatchResult& result, const SweptValue& value) {
  std::vector<Cells> table{{"Kind", "Strength", "Seed", "Verdict", value.name, "Interval"}};
  for (const BatchRow& row : result.rows) {
    const auto [kind, strength, seed] = row.perturbation.value_or(PerturbOptions{});
    const std::optional<Estimate>& estimate = row.estimate;
    table.push_back(
        {std::string(batching::name_of(kind)), fmt::format("{:.6g}", strength),
         std::to_string(seed), verdict_of(row),
         estimate ? fmt::format("{:.4g}", estimate->divergence) : "",
         estimate ? fmt::format("{:.3g} to {:.3g}", estimate->low, estimate->high) : ""});
  }
  return table;
}

std::string table_of(const std::vector<Cells>& table) {
  std::string html = "<table>";
  for (const Cells& cells : table) {
    html += "<tr>";
    for (const std::string& cell : cells)
      html += fmt::format(R"(<{0} class="number">{1}</{0}>)", &cells == table.data() ? "th" : "td",
                          escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table>";
}

}  // namespace

std::string sweep_text(const BatchResult& result) {
  const std::vector<Copies> groups = by_kind_and_strength(result);
  const SweptValue value(result);
  const std::vector<Cells> table = summary_cells(groups, value);
  std::vector<std::size_t> widths(table[0].size());
  for (const Cells& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const Cells& cells : table) {
    text += fmt::format("{:<{}}", cells[0], widths[0]);
    for (std::size_t i = 1; i < cells.size() && !cells[i].empty(); ++i)
      text += fmt::format("  {:>{}}", cells[i], widths[i]);
    text += '\n';
  }
  text += '\n';
  for (const std::string& sentence : value.caption()) text += line(sentence);
  for (const std::string& failure : failures(groups)) text += line(failure);
  return text;
}

std::string sweep_sections(const BatchResult& result) {
  const std::vector<Copies> groups = by_kind_and_strength(result);
  const SweptValue value(result);
  std::string summary = table_of(summary_cells(groups, value));
  for (const std::string& failure : failures(groups)) summary += "<p>" + escaped(failure) + "</p>";
  return html_section(value.name + " against strength",
                      "Each dot is one seed's copy, and the thick marks are their medians. Both "
                      "scales are logarithmic. A copy that differs only past the horizon is at 0.",
                      spread_chart(series_by_kind(groups), "Strength", value.name), true) +
         html_section("By kind and strength", fmt::to_string(fmt::join(value.caption(), " ")),
                      summary, true) +
         html_section("Each copy", "",
                      "<div class=\"scrolls\">" + table_of(copy_cells(result, value)) + "</div>",
                      true);
}

}  // namespace tracegap::report

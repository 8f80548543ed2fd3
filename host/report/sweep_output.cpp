#include "host/report/sweep_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "host/io/text/json.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/labels.hpp"
#include "host/report/summary.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap::report {
namespace {

/// The rows of one kind and strength.
struct Copies {
  std::string kind;
  double strength;
  std::size_t rows = 0;
  std::size_t different = 0;
  std::vector<double> values{};
  std::vector<double> ceilings{};
};

struct SweepSummary {
  explicit SweepSummary(const BatchResult& result) {
    std::map<std::pair<std::string, std::string>, std::size_t> errors;
    for (const BatchRow& row : result.rows) {
      const auto [perturbation, strength, seed] = row.perturbation.value_or(PerturbOptions{});
      const std::string kind(batching::name_of(perturbation));
      if (groups.empty() || groups.back().kind != kind || groups.back().strength != strength)
        groups.push_back({kind, strength});
      Copies& copies = groups.back();
      ++copies.rows;
      if (row.verdict == Verdict::kDifferent) ++copies.different;
      if (!row.verdict) ++errors[{kind, row.error}];
      if (!row.estimate) continue;
      copies.values.push_back(row.estimate->divergence);
      copies.ceilings.push_back(row.estimate->high);
    }
    const auto answered = std::ranges::find(result.rows, "", &BatchRow::error);
    if (answered != result.rows.end()) describe_values(formats::Json::parse(answered->json));
    for (const auto& [what, rows] : errors) {
      remarks.push_back(fmt::format("{} of {} failed: {}", counted(rows, "row", "rows"), what.first,
                                    what.second));
    }
  }

  /// All rows have the same options, so any one tells what the numbers are.
  void describe_values(const formats::Json& row) {
    measure = measure_labelled(row.value("measure", ""));
    remarks = {fmt::format("{} under the best policy found, {}.", measure_name(measure),
                           measure_setting(measure, row.at("horizon"), row.at("gamma"))),
               "Least, median and most are over the seeds."};
    // Sampling gives no ceiling.
    if (!row.at("p_value").is_null()) return;
    headings.emplace_back("Ceiling");
    remarks.back() += " The ceiling is the median upper bound.";
  }

  [[nodiscard]] TextTable table() const {
    TextTable table{headings};
    for (const auto& [kind, strength, rows, different, values, ceilings] : groups) {
      table.push_back(
          {kind, fmt::format("{:.6g}", strength), fmt::format("{} of {}", different, rows)});
      if (values.empty()) continue;
      const auto [least, most] = std::ranges::minmax(values);
      for (const double number : {least, median_of(values), most, median_of(ceilings)})
        table.back().push_back(fmt::format("{:.3g}", number));
      table.back().resize(headings.size());
    }
    return table;
  }

  std::vector<Copies> groups;
  TraceMeasure measure = TraceMeasure::kDivergence;
  std::vector<std::string> headings{"Kind", "Strength", "Different", "Least", "Median", "Most"};
  /// What the numbers are, and then which rows failed.
  std::vector<std::string> remarks{"No copy has a result."};
};

}  // namespace

std::string interval_of(const BatchRow& row) {
  return row.estimate ? fmt::format("{:.3g} to {:.3g}", row.estimate->low, row.estimate->high) : "";
}

std::string sweep_text(const BatchResult& result) {
  const SweepSummary summary(result);
  std::string text = columns_of(summary.table()) + '\n';
  for (const std::string& remark : summary.remarks) text += line(remark);
  return text;
}

std::string sweep_sections(const BatchResult& result) {
  const SweepSummary summary(result);
  const std::string name = measure_name(summary.measure);
  std::vector<SpreadSeries> series;
  for (const Copies& copies : summary.groups) {
    if (copies.values.empty()) continue;
    if (series.empty() || series.back().name != copies.kind) series.push_back({copies.kind, {}});
    series.back().samples[copies.strength] = copies.values;
  }
  TextTable each{{"Kind", "Strength", "Seed", "Verdict", name, "Interval"}};
  for (const BatchRow& row : result.rows) {
    const auto [kind, strength, seed] = row.perturbation.value_or(PerturbOptions{});
    each.push_back({std::string(batching::name_of(kind)), fmt::format("{:.6g}", strength),
                    std::to_string(seed), verdict_of(row),
                    row.estimate ? fmt::format("{:.4g}", row.estimate->divergence) : "",
                    interval_of(row)});
  }
  return html_section(name + " against strength",
                      "Each dot is one seed's copy, and the thick marks are their medians. Both "
                      "scales are logarithmic. A copy that differs only past the horizon is at 0.",
                      spread_chart(series, "Strength", name), true) +
         html_section("By kind and strength", "",
                      html_table(summary.table()) + paragraphs(summary.remarks), true) +
         html_section("Each copy", "", scrolling(html_table(each)), true);
}

}  // namespace tracegap::report

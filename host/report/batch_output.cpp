// A batch, a matrix or a sweep as text, CSV and a page.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "host/io/results/finding_json.hpp"
#include "host/io/text/json.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/labels.hpp"
#include "host/report/summary.hpp"
#include "host/systems/logs/dictionary.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap {
namespace report {
namespace {

using formats::Json;

const char* verdict_of(const BatchRow& row) {
  return row.verdict ? label(*row.verdict) : "error";
}

TraceMeasure measure_in(const Json& row) {
  const std::string text = row.value("measure", "");
  using enum TraceMeasure;
  return text == "tv" ? kTotalVariation : text == "kl" ? kKullbackLeibler : kDivergence;
}

std::string interval_of(const BatchRow& row) {
  return row.estimate ? fmt::format("{:.3g} to {:.3g}", row.estimate->low, row.estimate->high) : "";
}

bool left_rewards_out(const BatchRow& row) {
  return Json::parse(row.json).value("rewards_left_out", false);
}

std::string tally(const BatchResult& result) {
  std::string others;
  for (const Verdict verdict : {Verdict::kEquivalent, Verdict::kClose, Verdict::kUndecided}) {
    if (const std::size_t count = rows_with(result, verdict); count > 0)
      others += fmt::format("{} {}, ", count, label(verdict));
  }
  return fmt::format("{}: {} different, {}{} undetected, {} failed{}",
                     result.models.empty() ? counted(result.rows.size(), "row", "rows")
                                           : counted(result.rows.size(), "pair", "pairs"),
                     rows_with(result, Verdict::kDifferent), others,
                     rows_with(result, Verdict::kUndetected), rows_with(result, std::nullopt),
                     result.interrupted ? ", when the run was interrupted" : "");
}

/// Rows may differ in their measure, so any but the divergence is named.
std::string divergence_text(const BatchRow& row) {
  if (!row.estimate) return "";
  const TraceMeasure measure = measure_in(Json::parse(row.json));
  return measure == TraceMeasure::kDivergence
             ? fmt::format("{:.4g}", row.estimate->divergence)
             : fmt::format("{} {:.3g}", measure_name(measure), row.estimate->divergence);
}

/// The rows by the positions of their two names. A matrix has each on both sides of its diagonal.
struct Grid {
  explicit Grid(const BatchResult& result) {
    for (const std::string& model : result.models) {
      down.intern(model);
      across.intern(model);
    }
    for (const BatchRow& row : result.rows) {
      const std::pair place{down.intern(row.first), across.intern(row.second)};
      cells[place] = &row;
      if (!result.models.empty()) cells[{place.second, place.first}] = &row;
    }
  }

  [[nodiscard]] const BatchRow* at(std::size_t i, std::size_t j) const {
    const auto cell = cells.find({i, j});
    return cell != cells.end() ? cell->second : nullptr;
  }

  logs::Dictionary down;
  logs::Dictionary across;
  std::map<std::pair<u32, u32>, const BatchRow*> cells;
};

std::string matrix_text(const BatchResult& result) {
  const Grid grid(result);
  TextTable table{{""}};
  for (std::size_t i = 0; i < grid.down.size(); ++i) {
    table[0].push_back(std::to_string(i + 1));
    auto& cells = table.emplace_back(1, std::to_string(i + 1));
    for (std::size_t j = 0; j < grid.across.size(); ++j) {
      const BatchRow* row = grid.at(i, j);
      cells.push_back(row == nullptr                        ? ""
                      : row->verdict == Verdict::kDifferent ? divergence_text(*row)
                                                            : verdict_of(*row));
    }
    cells.emplace_back(grid.down[static_cast<u32>(i)]);
  }
  table[0].emplace_back();
  return columns_of(table) +
         "\nA number is the divergence of a pair that is different. Verdicts are corrected for "
         "the number of pairs.\n";
}

std::string heat_map(const BatchResult& result) {
  constexpr std::size_t kMostCells = 40'000;
  const Grid grid(result);
  const std::size_t pairs = grid.cells.size();
  // A map would hide the rows that repeat a pair, and is only a diagonal if no name recurs.
  const bool suits_a_map =
      pairs == result.rows.size() && pairs > std::min(grid.down.size(), grid.across.size());
  if (result.models.empty() && !suits_a_map) return "";
  if (std::size_t{grid.down.size()} * grid.across.size() > kMostCells) return "";
  // The longer side runs down the page.
  const bool turned = grid.across.size() > grid.down.size();
  const std::vector<std::string>& rows = (turned ? grid.across : grid.down).names();
  const std::vector<std::string>& columns = (turned ? grid.down : grid.across).names();
  // The folder that all the names share only takes room.
  std::string_view shared = rows.empty() ? std::string_view() : rows[0];
  for (const auto* names : {&rows, &columns}) {
    for (const std::string& name : *names)
      shared = {shared.begin(), std::ranges::mismatch(shared, name).in1};
  }
  const auto heading = [folder = shared.find_last_of('/') + 1](const std::string& name) {
    return "<th>" + escaped(name.substr(folder)) + "</th>";
  };
  std::string html = "<table class=\"heat\"><thead><tr><th></th>";
  for (const std::string& name : columns) html += heading(name);
  html += "</tr></thead>\n";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    html += "<tr>" + heading(rows[i]);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const BatchRow* row = turned ? grid.at(j, i) : grid.at(i, j);
      if (row == nullptr) {
        html += "<td></td>";
      } else if (row->verdict != Verdict::kDifferent) {
        html +=
            fmt::format(R"(<td style="background:#dfe3e9" title="{}">{}</td>)", verdict_of(*row),
                        !row->verdict                         ? "error"
                        : row->verdict == Verdict::kUndecided ? "?"
                                                              : "&ndash;");
      } else if (!row->estimate || row->estimate->divergence <= 0) {
        html += R"(<td class="different">&ne;</td>)";
      } else {
        const double heat =
            std::clamp(1 + std::log10(std::max(row->estimate->divergence, 1e-9)) / 5, 0.0, 1.0);
        html +=
            fmt::format(R"(<td style="background:hsl(24,90%,{:.0f}%);color:{}">{:.2g}</td>)",
                        94 - 62 * heat, heat > 0.85 ? "white" : "black", row->estimate->divergence);
      }
    }
    html += "</tr>\n";
  }
  return html_section("Heat map",
                      "The divergence of each pair that is different, or \u2260 if it was not "
                      "measured. Darker is larger, and grey is any other verdict.",
                      html + "</table>", true);
}

std::string batch_sections(const BatchResult& result) {
  TextTable table{{"Row", "First", "Second", "Verdict", "Divergence", "Interval", "p", "Episodes"}};
  for (const BatchRow& row : result.rows) {
    table.push_back({std::to_string(row.row), row.first, row.second,
                     verdict_of(row) + rewards_clause(left_rewards_out(row)),
                     divergence_text(row) + row.error});
    if (!row.verdict) continue;
    table.back().push_back(interval_of(row));
    // A verdict from the models alone has no p-value.
    table.back().push_back(row.episodes > 0 ? fmt::format("{:.2g}", row.p_value) : "");
    table.back().push_back(row.episodes > 0 ? grouped(row.episodes) : "");
  }
  return heat_map(result) +
         html_section(
             "Results",
             "A sampled interval is that of the best policy found. A better one may score more.",
             html_table(table), true);
}

std::string cell_for(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? csv_cell(value.get<std::string>()) : value.dump();
}

std::string rows_text(const BatchResult& result) {
  constexpr std::size_t kWidestMatrix = 12;
  constexpr std::string_view kColumns = "{:>5}  {:<11} {:<11} {}  {}\n";
  const bool is_grid = !result.models.empty() && result.models.size() <= kWidestMatrix;
  std::string text = is_grid
                         ? matrix_text(result)
                         : fmt::format(kColumns, "Row", "Verdict", "Divergence", "First", "Second");
  for (const BatchRow& row : result.rows) {
    const bool left_out = left_rewards_out(row);
    if (!is_grid || !row.verdict || left_out)
      text += fmt::format(kColumns, row.row, verdict_of(row), divergence_text(row),
                          printable(row.first), printable(row.second) + rewards_clause(left_out));
    if (!row.verdict) text += line("       " + row.error);
  }
  return text;
}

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
    if (answered != result.rows.end()) describe_values(Json::parse(answered->json));
    for (const auto& [what, rows] : errors) {
      remarks.push_back(fmt::format("{} of {} failed: {}", counted(rows, "row", "rows"), what.first,
                                    what.second));
    }
  }

  /// All rows have the same options, so any one tells what the numbers are.
  void describe_values(const Json& row) {
    measure = measure_in(row);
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

}  // namespace

std::string as_text(const BatchResult& result) {
  return (result.swept ? sweep_text(result) : rows_text(result)) +
         fmt::format(
             "\n{}. It took {:.2f} s{}.\n", tally(result), result.seconds,
             result.reused == 0 ? "" : fmt::format(", with {} from an earlier run", result.reused));
}

}  // namespace report

std::string html_report(const BatchResult& result) {
  using namespace report;
  const std::string summary = result.swept ? *result.swept + " against its perturbed copies."
                              : result.models.empty()
                                  ? "Each row is tested at its own alpha."
                                  : "Verdicts and p-values are corrected for the number of pairs.";
  return html_page(tally(result),
                   fmt::format("<header class=\"{}\"><h1>{}</h1><p>{}</p></header>\n",
                               rows_with(result, Verdict::kDifferent) > 0 ? "different" : "",
                               tally(result), escaped(summary)) +
                       (result.swept ? sweep_sections(result) : batch_sections(result)),
                   result.notes);
}

std::string csv_table(const BatchResult& result) {
  using namespace report;
  std::vector<std::string> fields{
      "row",     "first",      "second",  "verdict", "divergence", "low",      "high",
      "p_value", "p_adjusted", "witness", "p_first", "p_second",   "episodes", "process_steps",
      "horizon", "gamma",      "alpha",   "seed",    "device",     "seconds",  "error"};
  if (result.swept) fields.insert(std::ranges::find(fields, "verdict"), {"kind", "strength"});
  std::vector<Json> rows;
  logs::Dictionary extras;
  for (const BatchRow& row : result.rows) {
    Json& json = rows.emplace_back(Json::parse(row.json));
    // It has no column, and is most of the row.
    json.erase("explanation");
    for (const auto& [column, cell] : json["extra"].items()) extras.intern(column);
    if (const std::optional<Estimate> estimate = row.estimate) {
      json["low"] = formats::number_json(estimate->low);
      json["high"] = formats::number_json(estimate->high);
    }
    const Json witness = json["witness"];
    if (!witness.is_object()) continue;
    std::vector<Step> trace;
    for (const Json& step : witness.at("trace"))
      trace.push_back({step.at("action").is_null() ? "" : step.at("action").get<std::string>(),
                       step.at("observation").get<std::string>()});
    json.update({{"witness", in_one_line(trace)},
                 {"p_first", witness.at("p_first")},
                 {"p_second", witness.at("p_second")}});
  }
  if (std::ranges::any_of(rows, [](const Json& row) { return row.contains("measure"); }))
    fields.insert(fields.end(), {"measure", "stopped", "histories"});
  std::vector<std::string> header = fields;
  for (const std::string& column : extras.names())
    header.push_back(
        csv_cell(std::ranges::count(fields, column) != 0 ? "extra " + column : column));
  std::string text = csv_row(header);
  for (Json& row : rows) {
    std::vector<std::string> cells;
    cells.reserve(header.size());
    for (const std::string& field : fields) cells.push_back(cell_for(row[field]));
    for (const std::string& column : extras.names())
      cells.push_back(cell_for(row["extra"][column]));
    text += csv_row(cells);
  }
  return text;
}

}  // namespace tracegap

#include "host/report/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/core/plain_text.hpp"
#include "host/stats/e_process.hpp"

namespace tracegap::report {
namespace {

constexpr std::size_t kLongestNameShown = 60;
/// Of a witness that passes over observations: few enough to leave the finding on the screen.
constexpr std::size_t kMostRunsShown = 6;

}  // namespace

std::string counted(std::uint64_t number, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", grouped(number), number == 1 ? one : many);
}

std::string line(std::string_view text) {
  return printable(text) + '\n';
}

std::string row(std::string_view label, std::string_view text) {
  return line(fmt::format("  {:<12}{}", label, text));
}

std::string rows_of(const Facts& facts) {
  std::string text;
  for (const auto& [label, lines] : facts) {
    for (const std::string& each : lines) text += row(&each == lines.data() ? label : "", each);
  }
  return text;
}

std::string columns_of(const TextTable& table) {
  // One long name must not widen every row.
  constexpr std::size_t kWidest = 40;
  std::vector<std::size_t> widths(table[0].size());
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i)
      widths[i] = std::clamp(cells[i].size(), widths[i], kWidest);
  }
  std::string text;
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i)
      text += fmt::format("{:<{}}  ", printable(cells[i]), widths[i]);
    text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n");
  }
  return text;
}

std::string shortened(std::string_view name) {
  std::size_t end = kLongestNameShown;
  if (name.size() <= end) return std::string(name);
  // Not inside a character of UTF-8.
  while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xc0U) == 0x80) --end;
  return fmt::format("{}...", name.substr(0, end));
}

std::string rewards_clause(bool left_out) {
  return left_out ? "; rewards were left out, since only one side has them" : "";
}

std::string p_value_text(double p_value) {
  return fmt::format("p {} {:.2g}", p_value <= stats::kSmallestPValue ? "<" : "=", p_value);
}

std::string confidence_level(double alpha) {
  return fmt::format("{:.10g}%", 100 * (1 - alpha));
}

double rate_of(const Replay::Side& side) {
  return static_cast<double>(side.matched) / std::max(static_cast<double>(side.reached), 1.0);
}

int digits_to_tell_apart(double a, double b) {
  int digits = 4;
  while (digits < 15 && fmt::format("{:.{}g}", a, digits) == fmt::format("{:.{}g}", b, digits)) {
    ++digits;
  }
  return digits;
}

std::array<std::string, 2> certain_ends(double low, double high) {
  const int digits = std::min(digits_to_tell_apart(low, high) + 1, 8);
  const auto outwards = [&](double value, double (*round)(double)) {
    const double unit = value > 0 && std::isfinite(value)
                            ? std::pow(10, std::floor(std::log10(value)) + 1 - digits)
                            : 1;
    return fmt::format("{:.{}g}", round(value / unit) * unit, digits);
  };
  return {outwards(low, std::floor), outwards(high, std::ceil)};
}

std::string certain_interval(double low, double high) {
  const auto [from, to] = certain_ends(low, high);
  return high == 0 ? "0" : from + " to " + to;
}

std::vector<StepRun> runs_of(const std::vector<Step>& trace) {
  const std::size_t resets = trace.front().action.empty() ? 1 : 0;
  std::vector<StepRun> runs;
  std::vector<std::size_t> ends;
  for (std::size_t begin = 0, end = 0; begin < trace.size(); begin = end) {
    end = begin + 1;
    while (end + 1 < trace.size() && trace[end] == trace[begin]) ++end;
    runs.push_back({end == begin + 1 ? std::to_string(end - resets)
                                     : fmt::format("{}-{}", begin + 1 - resets, end - resets),
                    trace[begin]});
    ends.push_back(end - resets);
  }
  if (runs.size() <= kMostRunsShown + 2 || std::ranges::count(trace, "", &Step::observation) == 0)
    return runs;
  const std::size_t left_out = runs.size() - kMostRunsShown;
  runs.erase(runs.begin() + 1, runs.end() - kMostRunsShown);
  runs[0] = {fmt::format("1-{}", ends[left_out - 1]), {}};
  return runs;
}

std::string csv_cell(std::string_view text) {
  const bool runs = trimmed(text).substr(0, 1).find_first_of("=+-@") == 0 && !to_number(text);
  std::string cell = runs ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string csv_row(const std::vector<std::string>& cells) {
  return fmt::format("{}\n", fmt::join(cells, ","));
}

}  // namespace tracegap::report

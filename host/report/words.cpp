#include "host/report/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/formats/text.hpp"

namespace tracegap::report {

std::string counted(std::uint64_t number, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", grouped(number), number == 1 ? one : many);
}

std::string line(std::string_view text) {
  return printable(text) + '\n';
}

std::string row(std::string_view label, std::string_view text) {
  return line(fmt::format("  {:<12}{}", label, text));
}

int digits_to_tell_apart(double a, double b) {
  int digits = 4;
  while (digits < 15 && fmt::format("{:.{}g}", a, digits) == fmt::format("{:.{}g}", b, digits)) {
    ++digits;
  }
  return digits;
}

std::string certain_interval(double low, double high) {
  const int digits = std::min(digits_to_tell_apart(low, high) + 1, 8);
  const auto outwards = [&](double value, double (*round)(double)) {
    const double unit = value > 0 ? std::pow(10, std::floor(std::log10(value)) + 1 - digits) : 1;
    return fmt::format("{:.{}g}", round(value / unit) * unit, digits);
  };
  return outwards(low, std::floor) + " to " + outwards(high, std::ceil);
}

std::vector<StepRun> runs_of(const std::vector<Step>& trace) {
  const std::size_t resets = trace.front().action.empty() ? 1 : 0;
  std::vector<StepRun> runs;
  for (std::size_t begin = 0, end = 0; begin < trace.size(); begin = end) {
    end = begin + 1;
    while (end + 1 < trace.size() && trace[end] == trace[begin]) ++end;
    runs.push_back({end == begin + 1 ? std::to_string(end - resets)
                                     : fmt::format("{}-{}", begin + 1 - resets, end - resets),
                    trace[begin]});
  }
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

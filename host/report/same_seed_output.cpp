#include "host/report/same_seed_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "host/core/option_values.hpp"
#include "host/report/html.hpp"
#include "host/systems/live/field_reader.hpp"

namespace tracegap::report {
namespace {

/// The JSON has them all.
constexpr std::size_t kMostActionRuns = 40;
constexpr std::size_t kMostContinuousActions = 4;
constexpr std::size_t kMostPartsShown = 8;
constexpr std::size_t kMostChannelsShown = 3;
/// A grid of up to so many rows and columns is written out, and a picture is thinned to so many.
constexpr std::size_t kWidestWrittenGrid = 24;
constexpr std::size_t kWidestPicture = 256;

std::string shown_value(const ExampleTransition::Value& value, int digits = 4) {
  if (value.numbers.empty()) return value.name;
  const std::string text = fmt::format("{:.{}g}", fmt::join(value.numbers, ", "), digits);
  return value.numbers.size() == 1 ? text : '(' + text + ')';
}

/// Repeats share a run. Of a long list, only the last are shown.
Fact actions_fact(const std::vector<ExampleTransition::Value>& actions) {
  if (actions.empty()) return {};
  std::vector<std::string> runs;
  const std::size_t most = actions[0].numbers.empty() ? kMostActionRuns : kMostContinuousActions;
  std::size_t begin = actions.size();
  while (begin > 0 && runs.size() < most) {
    const std::size_t end = begin--;
    const std::string text = shown_value(actions[begin]);
    while (begin > 0 && shown_value(actions[begin - 1]) == text) --begin;
    runs.insert(runs.begin(), end - begin == 1 ? text : fmt::format("{} x{}", text, end - begin));
  }
  if (begin > 0) runs.insert(runs.begin(), grouped(begin) + " that the JSON lists");
  return {"Actions", {fmt::format("do {}", fmt::join(runs, ", "))}};
}

Fact parts_fact(const std::vector<FirstDifference::Part>& parts) {
  Fact fact{"Differs", {}};
  std::size_t left_out = 0;
  for (const auto& [field, values] : parts) {
    if (fact.lines.size() >= kMostPartsShown && field.starts_with("observation")) {
      ++left_out;
      continue;
    }
    const auto& [a, b] = values;
    const int digits =
        a.numbers.empty() ? 0 : std::max(digits_to_tell_apart(a.numbers[0], b.numbers[0]), 6);
    fact.lines.push_back(fmt::format("{}: {} in the first, {} in the second", field,
                                     shown_value(a, digits), shown_value(b, digits)));
  }
  if (left_out > 0) fact.lines.push_back("and " + grouped(left_out) + " more, in the JSON");
  return fact;
}

/// Two frames, whose cells are laid out as [outer][row][column][inner]. A channel is an outer and
/// an inner.
struct FramePair {
  explicit FramePair(const FirstDifference::Frames& both) : frames(both) {
    for (const std::size_t cell : frames.differing) {
      channels.insert(cell / inners / columns / rows * inners + cell % inners);
      spots.emplace(cell / inners / columns % rows, cell / inners % columns);
    }
  }

  [[nodiscard]] std::size_t cell_at(std::size_t channel, std::size_t y, std::size_t x) const {
    return ((channel / inners * rows + y) * columns + x) * inners + channel % inners;
  }
  [[nodiscard]] bool is_small() const { return std::max(rows, columns) <= kWidestWrittenGrid; }
  [[nodiscard]] std::string name_of(std::size_t channel) const {
    return frames.field + live::subscript(frames.shape, channel, axis, 2);
  }

  [[nodiscard]] std::string caption() const {
    const auto [left, right] =
        std::ranges::minmax(spots, {}, &std::pair<std::size_t, std::size_t>::second);
    return fmt::format("{} differs in {} of its {} cells, within rows {}-{} and columns {}-{}",
                       frames.field, grouped(frames.differing.size()),
                       grouped(frames.cells[0].size()), spots.begin()->first, spots.rbegin()->first,
                       left.second, right.second);
  }

  /// A small grid's channels that differ, with the two sides next to each other.
  [[nodiscard]] std::vector<std::string> written() const {
    std::vector<std::string> lines;
    for (std::size_t done = 0; const std::size_t channel : channels) {
      if (!is_small() || done++ == kMostChannelsShown) break;
      std::vector<std::string> texts;
      for (std::size_t i = 0; i < 2 * rows * columns; ++i) {
        const std::size_t cell = cell_at(channel, i / columns / 2, i % columns);
        texts.push_back(
            fmt::format("{:.4g}{}", frames.cells[i / columns % 2][cell],
                        std::ranges::binary_search(frames.differing, cell) ? '*' : ' '));
      }
      const std::size_t width = std::ranges::max(texts, {}, &std::string::size).size();
      lines.push_back(name_of(channel) + ", in the first and the second:");
      for (std::size_t y = 0; y < rows; ++y) {
        const auto line = std::span(texts).subspan(2 * y * columns, 2 * columns);
        lines.push_back(fmt::format("  {0:>{2}}  |  {1:>{2}}", fmt::join(line.first(columns), " "),
                                    fmt::join(line.last(columns), " "), width));
      }
    }
    return lines;
  }

  /// In colour if it is an image of three channels, and otherwise the first channel that differs.
  /// With no side, it shows the cells that differ.
  [[nodiscard]] std::string picture(std::optional<std::size_t> side) const {
    double largest = 1e-300;
    for (const double cell : frames.cells[0]) largest = std::fmax(largest, std::abs(cell));
    const std::size_t stride = (std::max(rows, columns) - 1) / kWidestPicture + 1;
    const auto colour_at = [&](std::size_t y, std::size_t x) {
      if (!side) return spots.contains({y, x}) ? 0xc2410c : 0xf4f5f7;
      int colour = 0;
      for (std::size_t part = 0; part < 3; ++part) {
        const double cell = frames.cells[*side][cell_at(is_rgb ? part : *channels.begin(), y, x)];
        colour = colour << 8 | static_cast<int>(std::fmin(std::abs(cell) / largest, 1) * 255);
      }
      return colour;
    };
    std::map<int, std::string> paths;
    for (std::size_t y = 0; y < rows; y += side ? stride : 1) {
      for (std::size_t x = 0, end = 0; x < columns; x = end) {
        const int colour = colour_at(y, x);
        for (end = x + (side ? stride : 1); end < columns && colour_at(y, end) == colour;) ++end;
        paths[colour] += fmt::format("M{} {}h{}v{}H{}z", x, y, end - x, side ? stride : 1, x);
      }
    }
    std::string svg = fmt::format(
        R"(<svg viewBox="0 0 {} {}" width="100%" shape-rendering="crispEdges">)", columns, rows);
    for (const auto& [colour, path] : paths)
      svg += fmt::format(R"(<path fill="#{:06x}" d="{}"/>)", colour, path);
    return svg + "</svg>";
  }

  const FirstDifference::Frames& frames;
  std::size_t axis = live::picture_axis(frames.shape);
  std::size_t rows = frames.shape[axis];
  std::size_t columns = frames.shape[axis + 1];
  std::size_t inners =
      live::numbers_in({{.shape = {frames.shape.begin() + static_cast<std::ptrdiff_t>(axis) + 2,
                                   frames.shape.end()}}});
  bool is_rgb = frames.cells[0].size() == 3 * rows * columns && !is_small();
  /// Those in which a cell differs; and the rows and columns of such cells.
  std::set<std::size_t> channels;
  std::set<std::pair<std::size_t, std::size_t>> spots;
};

}  // namespace

void describe_same_seed(const Comparison& result, const CompareOptions& options, Summary& summary) {
  if (const auto& found = result.first_difference) {
    const std::string when =
        found->actions.empty() ? "at reset" : "at step " + grouped(found->actions.size());
    if (result.verdict == Verdict::kDifferent) {
      summary.claim = fmt::format("under one seed and the same actions, the episodes part {}{}",
                                  when, rewards_clause(result.rewards_left_out));
    }
    summary.measured = {{"Seed", {fmt::format("{}, under which they part {}", found->seed, when)}},
                        actions_fact(found->actions),
                        parts_fact(found->fields)};
  } else if (result.coverage && result.verdict == Verdict::kUndetected) {
    const Coverage& coverage = *result.coverage;
    summary.measured = {
        {"Agreed",
         {fmt::format("in every step of {} under one seed, of which {} ran to the end",
                      counted(coverage.pairs, "pair of episodes", "pairs of episodes"),
                      grouped(coverage.pairs - coverage.endings[0][0])),
          "The longest took " + counted(coverage.longest_episode, "step.", "steps.")}},
        {"Could miss",
         {fmt::format("what those did not reach, and real gaps within `atol={}` and `rtol={}`",
                      short_exponent(fmt::to_string(options.atol)),
                      short_exponent(fmt::to_string(options.rtol)))}}};
  }
}

std::string frame_rows(const Comparison& result) {
  if (!result.first_difference) return "";
  Facts facts;
  for (const auto& frames : result.first_difference->frames) {
    const FramePair pair(frames);
    facts.insert(facts.end(), {{"Frames", {pair.caption()}}, {"", pair.written()}});
  }
  return rows_of(facts);
}

std::string frame_sections(const Comparison& result, const Subjects& subjects) {
  if (!result.first_difference) return "";
  std::string html;
  for (const auto& frames : result.first_difference->frames) {
    const FramePair pair(frames);
    html += html_section(
        "Frames of " + (pair.is_rgb ? frames.field : pair.name_of(*pair.channels.begin())),
        pair.caption() + ".",
        fmt::format(
            R"(<table style="table-layout:fixed;width:100%;max-width:900px"><tr><th>{}</th>)"
            "<th>{}</th><th>Where they differ</th></tr><tr><td>{}</td><td>{}</td>"
            "<td>{}</td></tr></table><pre>{}</pre>",
            escaped(subjects.first), escaped(subjects.second), pair.picture(0), pair.picture(1),
            pair.picture(std::nullopt),
            escaped(fmt::format("{}", fmt::join(pair.written(), "\n")))),
        true);
  }
  return html;
}

}  // namespace tracegap::report

// A directly-follows graph as a column of activities, with links forward on its right and back on
// its left. Each activity has a row, so names of any length fit and no link crosses one.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/core/text.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"

namespace tracegap::report {
namespace {

constexpr double kRowHeight = 52;
constexpr double kHalfBoxHeight = 13;
constexpr double kHalfLetterWidth = 3.6;
/// How far out a link bends for each row that it spans, and the room for its label.
constexpr double kBend = 22;
constexpr double kLabelWidth = 110;
/// A link that does not differ is drawn if this share of a log's cases has it.
constexpr double kLeastLinkShare = 0.04;

}  // namespace

std::string flow_chart(const Details& details, const std::vector<Cause>& causes) {
  const std::vector<std::string>& names = details.activities;
  double half = 80;
  for (const std::string& name : names)
    half = std::max(half, 10 + kHalfLetterWidth * static_cast<double>(shortened(name).size()));
  std::string marks;
  std::string marked;
  std::string labels;
  std::array<double, 2> margins{};
  std::set<std::pair<double, double>> labelled;
  for (const auto& [from, to, reached, matched, differs] : details.links) {
    const std::array rates{rate_of({reached[0], matched[0]}), rate_of({reached[1], matched[1]})};
    const auto& cases = details.links.front().reached;
    const double share = std::max(rate_of({cases[0], matched[0]}), rate_of({cases[1], matched[1]}));
    if (!differs && share < kLeastLinkShare) continue;
    const double rows = static_cast<double>(to) - static_cast<double>(from);
    const double side = rows > 0 ? 1 : -1;
    const double begin = kRowHeight * static_cast<double>(from) + (rows > 0 ? 6 : -6);
    const double end = kRowHeight * static_cast<double>(to) + (rows > 0 ? -6 : 6);
    const double bend = rows == 1 ? 0 : half + kBend * (std::abs(rows) + 1);
    const std::string path =
        rows == 1 ? fmt::format("M0 {}V{}", begin + kHalfBoxHeight - 6, end - kHalfBoxHeight + 3)
                  : fmt::format("M{0:.0f} {2}C{1:.0f} {2} {1:.0f} {3} {4:.0f} {3}", side * half,
                                side * bend, begin, end, side * (half + 3));
    const char* kind = !differs ? "same" : rates[0] > rates[1] ? "s0" : "s1";
    const std::string both = percent_text(rates[0]) + " \u2192 " + percent_text(rates[1]);
    (differs ? marked : marks) += fmt::format(
        "<path class=\"{0}\" d=\"{1}\" stroke-width=\"{2:.1f}\" marker-end=\"url(#{0})\">"
        "<title>{3}, then {4}: {5}</title></path>\n",
        kind, path, (differs ? 1.5 : 0.7) + 3 * share, escaped(names[from]), escaped(names[to]),
        both);
    const double apex = rows == 1 ? 4 : (half + 3 * bend) / 4;
    margins[rows > 0 ? 1 : 0] = std::max(margins[rows > 0 ? 1 : 0], apex);
    if (!differs) continue;
    // Arcs about one middle would put their labels on each other.
    double y = (begin + end) / 2 + 4;
    while (!labelled.emplace(rows == 1 ? 0 : side, y).second) y += kRowHeight / 4;
    labels += fmt::format("<text class=\"{}\" x=\"{:.0f}\" y=\"{}\" text-anchor=\"{}\">{}</text>\n",
                          kind, side * (apex + 6), y, rows > 0 ? "start" : "end", both);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool is_named = std::ranges::any_of(
        causes, [&](const Cause& cause) { return std::ranges::count(cause.names, names[i]) > 0; });
    const double y = kRowHeight * static_cast<double>(i);
    marks += fmt::format(
        "<rect{} x=\"{:.0f}\" y=\"{}\" width=\"{:.0f}\" height=\"{}\" rx=\"5\"/>"
        "<text y=\"{}\" text-anchor=\"middle\">{}</text>\n",
        is_named ? " class=\"named\"" : "", -half, y - kHalfBoxHeight, 2 * half, 2 * kHalfBoxHeight,
        y + 4, escaped(shortened(names[i])));
  }
  for (const char* kind : {"same", "s0", "s1"}) {
    marks += fmt::format(
        "<marker id=\"{0}\" class=\"{0}\" orient=\"auto\" overflow=\"visible\" "
        "markerUnits=\"userSpaceOnUse\"><polygon points=\"-5,-4 3,0 -5,4\"/></marker>",
        kind);
  }
  const double left = std::max(margins[0], half) + kLabelWidth;
  return fmt::format(
      R"(<svg class="flow" viewBox="{0:.0f} {1} {2:.0f} {3}" width="{2:.0f}">{4}{5}</svg>)", -left,
      -kRowHeight / 2, left + std::max(margins[1], half) + kLabelWidth,
      kRowHeight * static_cast<double>(names.size()), marks + marked, labels);
}

}  // namespace tracegap::report

#include "host/report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/report/html.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {

std::string chart_key(const std::vector<std::string>& names) {
  std::string html;
  for (std::size_t i = 0; names.size() > 1 && i < names.size(); ++i) {
    html += fmt::format(R"(<p class="key"><i class="s{}"></i>{}</p>)", i, escaped(names[i]));
  }
  return html;
}

double tick_step(double length) {
  const double power = std::pow(10, std::floor(std::log10(length / 3)));
  return power * (length / power > 15 ? 5 : length / power > 6 ? 2 : 1);
}

std::string curve_chart(const std::vector<Curve>& curves) {
  constexpr double kLeft = 62;
  constexpr double kRight = 470;
  constexpr double kTop = 10;
  constexpr double kBottom = 190;
  const std::vector<Details::Point>& first = curves.front().points;
  if (first.empty()) return "<p>The run was too short to learn anything.</p>";
  const double begin = std::floor(std::log10(static_cast<double>(first.front().episodes)));
  const double end = std::max(std::log10(static_cast<double>(first.back().episodes)), begin + 1);
  // The first rounds' spread would flatten all the rest, so it is clipped.
  double low = 0;
  double high = 1e-12;
  std::vector<std::string> names;
  for (const Curve& curve : curves) {
    names.push_back(curve.name);
    for (std::size_t i = 0; i < curve.points.size(); ++i) {
      const double spread = 2 * i >= curve.points.size() ? curve.points[i].spread : 0;
      low = std::min(low, curve.points[i].value - spread);
      high = std::max(high, curve.points[i].value + spread);
    }
  }
  const double tick = tick_step(high - low);
  low = std::floor(low / tick) * tick;
  high = std::ceil(high / tick) * tick;
  const auto x = [&](double decade) {
    return std::lerp(kLeft, kRight, (decade - begin) / (end - begin));
  };
  const auto y = [&](double value) {
    return std::lerp(kBottom, kTop, std::clamp((value - low) / (high - low), 0.0, 1.0));
  };

  std::string svg = R"(<svg viewBox="0 0 490 228" role="img" aria-label="The learning curve">)";
  for (auto i = std::lround(low / tick); i <= std::lround(high / tick); ++i) {
    const double value = static_cast<double>(i) * tick;
    svg += fmt::format(
        R"(<path d="M{} {:.1f}H{}" stroke="#e6e8ec"/><text x="{}" y="{:.1f}" text-anchor="end">{:.3g}</text>)",
        kLeft, y(value), kRight, kLeft - 6, y(value) + 4, value);
  }
  for (auto decade = static_cast<int>(begin); decade <= end; ++decade) {
    svg += fmt::format(R"(<text x="{:.1f}" y="206" text-anchor="middle">1e{}</text>)", x(decade),
                       decade);
  }
  svg += R"(<text x="266" y="223" text-anchor="middle">episodes</text>)";
  for (std::size_t i = 0; i < curves.size(); ++i) {
    std::string line;
    std::string band;
    for (const auto& [episodes, value, spread] : curves[i].points) {
      const double at = x(std::log10(static_cast<double>(episodes)));
      line += fmt::format("{:.1f},{:.1f} ", at, y(value));
      band = fmt::format("{0:.1f},{1:.1f} {2}{0:.1f},{3:.1f} ", at, y(value - spread), band,
                         y(value + spread));
    }
    svg += fmt::format(
        R"(<polygon class="s{0}" points="{1}" opacity="0.18"/><polyline class="s{0}" points="{2}" style="fill:none" stroke-width="2"/>)",
        i, band, line);
  }
  return svg + "</svg>" + chart_key(names);
}

std::string bar_chart(const std::vector<BarGroup>& groups, const std::vector<std::string>& series) {
  double largest = 1e-300;
  for (const BarGroup& group : groups) largest = std::max(largest, std::ranges::max(group.values));
  std::string html = R"(<div class="bars">)";
  for (const auto& [label, values] : groups) {
    html += fmt::format("<div>{}</div><div>", escaped(label));
    for (std::size_t i = 0; i < values.size(); ++i) {
      html += fmt::format(R"(<div class="bar"><i class="s{}" style="width:{:.1f}%"></i>{}</div>)",
                          i, 80 * values[i] / largest,
                          values[i] >= 1 ? grouped(static_cast<std::uint64_t>(values[i]))
                                         : fmt::format("{:.4g}", values[i]));
    }
    html += "</div>\n";
  }
  return html + "</div>" + chart_key(series);
}

}  // namespace tracegap::report

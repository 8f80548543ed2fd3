#include "host/report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "host/report/html.hpp"
#include "host/report/plot.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {

std::string chart_key(const std::vector<std::string>& names) {
  std::string html = R"(<div class="keys">)";
  for (std::size_t i = 0; i < names.size(); ++i) {
    html += fmt::format(R"(<p class="key"><i class="s{}"></i>{}</p>)", i, escaped(names[i]));
  }
  return html + "</div>";
}

std::string curve_section(std::string_view heading, std::string_view caption,
                          const std::vector<Curve>& curves, double floor) {
  const std::vector<Details::Point>& first = curves.front().points;
  if (first.size() < 2) return "";
  const double begin = std::max(static_cast<double>(first[0].episodes), 1.0);
  // Any such stretch holds a round number to label.
  const PlotAxis across{"Episodes", begin,
                        std::max(static_cast<double>(first.back().episodes), 3 * begin), true};
  PlotAxis up{"Divergence", floor, floor, floor > 0};
  if (up.is_log) up.bands[0] = "0";
  for (const auto& [name, points] : curves) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      // The first rounds' spread would flatten all the rest, so it is clipped.
      const double spread = 2 * i >= points.size() ? points[i].spread : 0;
      if (!up.is_log) up.low = std::min(up.low, points[i].value - spread);
      up.high = std::max(up.high, points[i].value + spread);
    }
  }
  if (up.high - up.low < 1e-12) return "";
  Plot plot(across, up, {500, 230});
  std::vector<std::string> names;
  for (const auto& [name, points] : curves) {
    std::vector<Plot::Point> middle;
    std::vector<Plot::Point> band;
    for (const auto& [episodes, value, spread] : points) {
      const auto x = static_cast<double>(episodes);
      middle.push_back(plot.at({x, value}));
      band.insert(band.begin(), plot.at({x, value - spread}));
      band.push_back(plot.at({x, value + spread}));
    }
    plot.add_shape(names.size(), "polygon", band, "opacity:0.18");
    plot.add_shape(names.size(), "polyline", middle, "fill:none;stroke-width:2");
    names.push_back(name);
  }
  return html_section(heading, caption, plot.svg() + (names.size() > 1 ? chart_key(names) : ""));
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

std::string spread_chart(const std::vector<SpreadSeries>& series, const std::string& across,
                         const std::string& upwards) {
  if (series.empty()) return "<p>There is nothing to draw.</p>";
  std::set<double> settings;
  PlotAxis up{upwards, HUGE_VAL, 0, true};
  for (const SpreadSeries& each : series) {
    for (const auto& [setting, values] : each.samples) {
      settings.insert(setting);
      for (const double value : values) {
        if (value <= 0 || std::isinf(value)) {
          up.bands[std::max(value, 0.0)] = value <= 0 ? "0" : "\u221e";
          continue;
        }
        up.low = std::min(up.low, std::pow(10, std::floor(std::log10(value))));
        up.high = std::max(up.high, std::pow(10, std::floor(std::log10(value)) + 1));
      }
    }
  }
  PlotAxis axis{across, *settings.begin(), *settings.rbegin(), true};
  axis.ticks.assign(settings.begin(), settings.end());
  if (settings.size() == 1) axis.bands[axis.low] = fmt::format("{:.3g}", axis.low);
  Plot plot(axis, up, {880, 374});
  std::vector<std::string> names;
  for (const auto& [name, samples] : series) {
    const std::size_t colour = names.size();
    // The series stand a little apart, so that their bars do not hide each other.
    const double shift = (settings.size() > 1 ? 7 : 70) *
                         (static_cast<double>(colour) - static_cast<double>(series.size() - 1) / 2);
    std::vector<Plot::Point> medians;
    for (const auto& [setting, values] : samples) {
      const auto [place, median] = plot.at({setting, std::max(median_of(values), 0.0)});
      const double x = place + shift;
      // Dots that would fall on each other are drawn once.
      std::set<double> heights;
      for (const double value : values)
        heights.insert(std::round(plot.at({setting, std::max(value, 0.0)})[1]));
      for (const double height : heights) plot.add_dot(colour, {x, height});
      plot.add_shape(colour, "polygon", {{x, *heights.begin()}, {x, *heights.rbegin()}},
                     "opacity:0.55");
      plot.add_shape(colour, "polygon", {{x - 6, median}, {x + 6, median}}, "stroke-width:3");
      medians.push_back({x, median});
    }
    plot.add_shape(colour, "polyline", medians, "fill:none;stroke-width:2");
    names.push_back(name);
  }
  return chart_key(names) + plot.svg();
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

#include "host/report/spread_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "host/report/charts.hpp"
#include "host/report/html.hpp"

namespace tracegap::report {
namespace {

/// Where values fall on the chart, and its axes.
class LogFrame {
 public:
  explicit LogFrame(const std::vector<SpreadSeries>& series) {
    std::set<int> decades;
    for (const SpreadSeries& each : series) {
      for (const auto& [setting, values] : each.samples) {
        settings_.insert(setting);
        for (const double value : values) {
          has_zero_ = has_zero_ || value <= 0;
          has_infinity_ = has_infinity_ || std::isinf(value);
          if (value > 0 && std::isfinite(value))
            decades.insert(static_cast<int>(std::floor(std::log10(value))));
        }
      }
    }
    if (decades.empty()) return;
    lowest_ = *decades.begin();
    highest_ = *decades.rbegin() + 1;
  }

  [[nodiscard]] double x(double setting) const {
    const double first = std::log(*settings_.begin());
    const double span = std::log(*settings_.rbegin()) - first;
    return std::lerp(kLeft + kMargin, kRight - kMargin,
                     span > 0 ? (std::log(setting) - first) / span : 0.5);
  }

  [[nodiscard]] double y(double value) const {
    if (value <= 0) return kBottom;
    if (std::isinf(value)) return kTop;
    return std::lerp(kBottom - (has_zero_ ? kMargin : 0), kTop + (has_infinity_ ? kMargin : 0),
                     (std::log10(value) - lowest_) / (highest_ - lowest_));
  }

  /// How far apart the series stand at one setting, so that their bars do not hide each other.
  [[nodiscard]] double offset() const { return settings_.size() > 1 ? 7 : 70; }

  [[nodiscard]] std::string axes(const std::string& across, const std::string& upwards) const {
    constexpr int kMostTicks = 9;
    constexpr double kLabelWidth = 46;
    std::string svg;
    const auto rule = [&](double value, const std::string& text) {
      svg += fmt::format(
          R"(<path d="M{} {:.1f}H{}" stroke="#e6e8ec"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
          kLeft, y(value), kRight, kLeft - 6, y(value) + 4, text);
    };
    if (has_zero_) rule(0, "0");
    if (has_infinity_) rule(HUGE_VAL, "&infin;");
    const int span = highest_ - lowest_;
    for (int decade = highest_; decade >= lowest_; decade -= span / kMostTicks + 1) {
      for (const int digit : {1, 2, 5}) {
        if (digit > 1 && (span > 2 || decade == highest_)) break;
        const double value = digit * std::pow(10, decade);
        rule(value, decade < -3 ? fmt::format("{}e{}", digit, decade) : fmt::format("{:g}", value));
      }
    }
    double labelled = -kLabelWidth;
    for (const double setting : settings_) {
      if (x(setting) < labelled + kLabelWidth) continue;
      labelled = x(setting);
      svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:.3g}</text>)", labelled,
                         kBottom + 20, setting);
    }
    return svg +
           fmt::format(
               R"svg(<text x="{}" y="{}" text-anchor="middle">{}</text><text transform="rotate(-90)" x="{}" y="12" text-anchor="middle">{}</text>)svg",
               (kLeft + kRight) / 2, kBottom + 38, escaped(across), -(kTop + kBottom) / 2,
               escaped(upwards));
  }

 private:
  static constexpr double kLeft = 66;
  static constexpr double kRight = 870;
  static constexpr double kTop = 12;
  static constexpr double kBottom = 330;
  static constexpr double kMargin = 30;

  std::set<double> settings_;
  /// Powers of ten.
  int lowest_ = -1;
  int highest_ = 0;
  bool has_zero_ = false;
  bool has_infinity_ = false;
};

std::string series_marks(const SpreadSeries& series, const LogFrame& frame, double shift) {
  std::string svg;
  std::string medians;
  for (const auto& [setting, values] : series.samples) {
    const double x = frame.x(setting) + shift;
    const double median = frame.y(median_of(values));
    // Dots that would fall on each other are drawn once.
    std::set<long> heights;
    for (const double value : values) heights.insert(std::lround(frame.y(value)));
    for (const long height : heights)
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{}" r="2.5"/>)", x, height);
    svg += fmt::format(
        R"(<path d="M{:.1f} {}V{}" opacity="0.55"/><path d="M{:.1f} {:.1f}h12" stroke-width="3"/>)",
        x, *heights.begin(), *heights.rbegin(), x - 6, median);
    medians += fmt::format("{:.1f},{:.1f} ", x, median);
  }
  return svg + fmt::format(R"(<polyline points="{}" fill="none" stroke-width="2"/>)", medians);
}

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

std::string spread_chart(const std::vector<SpreadSeries>& series, const std::string& across,
                         const std::string& upwards) {
  if (series.empty()) return "<p>There is nothing to draw.</p>";
  const LogFrame frame(series);
  std::string svg = fmt::format(
      R"(<svg class="spreads" viewBox="0 0 880 374" role="img" aria-label="{} against {}">{})",
      escaped(upwards), escaped(across), frame.axes(across, upwards));
  std::vector<std::string> names;
  for (const SpreadSeries& each : series) {
    const double place =
        static_cast<double>(names.size()) - static_cast<double>(series.size() - 1) / 2;
    svg += fmt::format("<g class=\"s{}\">{}</g>\n", names.size(),
                       series_marks(each, frame, place * frame.offset()));
    names.push_back(each.name);
  }
  return "<div class=\"keys\">" + (names.size() > 1 ? chart_key(names) : escaped(names[0])) +
         "</div>" + svg + "</svg>";
}

}  // namespace tracegap::report

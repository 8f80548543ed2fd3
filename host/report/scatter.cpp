// A finding's plot.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "host/report/charts.hpp"
#include "host/report/plot.hpp"
#include "host/report/transition_output.hpp"

namespace tracegap::report {
namespace {

/// As `Interval` has them.
constexpr double kInfinityCode = 1e30;
constexpr double kNanCode = -2e30;
/// Up to this many values each get a band of their own, with room for its label.
constexpr std::size_t kMostBands = 8;
/// This share of the points at each end may be drawn at the edge, and only if they would squeeze
/// the others into under a third of the axis.
constexpr double kOutlierShare = 0.05;
constexpr double kMostSqueeze = 3;

double coded(double value) {
  if (std::isnan(value) || value < (kNanCode - kInfinityCode) / 2) return kNanCode;
  // The codes may have been through a float.
  return std::abs(value) > 0.999 * kInfinityCode ? std::copysign(kInfinityCode, value) : value;
}

bool is_code(double value) {
  return std::abs(value) >= kInfinityCode;
}

std::string band_label(double value, bool is_ending) {
  if (is_code(value)) return value == kNanCode ? "NaN" : value < 0 ? "-inf" : "inf";
  if (is_ending) return value == 0 ? "goes on" : value == 1 ? "terminated" : "truncated";
  return fmt::format("{:.6g}", value);
}

/// An axis for one coordinate of the points, which keeps the ends of an interval in view.
struct FittedAxis {
  FittedAxis(const TransitionFinding& finding, std::size_t coordinate, const Interval& interval) {
    std::vector<double> values;
    for (const auto& side : finding.points) {
      for (const auto& point : side) values.push_back(coded(point[coordinate]));
    }
    std::ranges::sort(values);
    const bool has_scale = std::set(values.begin(), values.end()).size() > kMostBands;
    for (const double value : values) {
      if (is_code(value) || !has_scale)
        axis.bands[value] = band_label(value, coordinate == 1 && finding.rule.field == "ending");
    }
    const double low = std::isinf(interval.low) ? kNanCode : coded(interval.low);
    marked = {std::max(low, values.front()), std::min(coded(interval.high), values.back())};
    std::erase_if(values, is_code);
    if (has_scale) fit_scale(values, interval);
  }

  void fit_scale(const std::vector<double>& sorted, const Interval& interval) {
    const auto tail = static_cast<std::size_t>(kOutlierShare * static_cast<double>(sorted.size()));
    double low = sorted[tail];
    double high = sorted[sorted.size() - 1 - tail];
    for (const double end : {interval.low, interval.high}) {
      if (end < sorted.front() || end > sorted.back()) continue;
      low = std::min(low, end);
      high = std::max(high, end);
    }
    clips = high > low && sorted.back() - sorted.front() > kMostSqueeze * (high - low);
    const double room = clips ? (high - low) / kMostSqueeze : sorted.back() - sorted.front();
    axis.low = std::max(low - room, sorted.front());
    axis.high = std::min(high + room, sorted.back());
  }

  PlotAxis axis;
  /// The part of the interval that the points span.
  Interval marked;
  bool clips = false;
};

/// The conditions on one quantity, together.
Interval interval_for(const TransitionRule& rule, const std::string& quantity) {
  Interval all;
  for (const auto& [name, interval] : rule.where) {
    if (name == quantity)
      all = {std::max(all.low, interval.low), std::min(all.high, interval.high)};
  }
  return all;
}

/// Within a band the two sides lie apart, and an irrational `stride` keeps points off each other.
double offset_of(std::size_t side, std::size_t index, double stride) {
  return (side == 0 ? 0.15 : 0.53) + 0.32 * std::fmod(static_cast<double>(index) * stride, 1.0);
}

}  // namespace

std::string scatter_chart(const TransitionFinding& finding) {
  const std::size_t longest = std::max(finding.points[0].size(), finding.points[1].size());
  if (longest == 0) return "<p>No transition was kept to plot.</p>";
  FittedAxis across(finding, 0, interval_for(finding.rule, finding.plotted_against));
  FittedAxis up(finding, 1, finding.rule.event);
  across.axis.title = finding.plotted_against;
  up.axis.title = measure_name(finding.rule);
  Plot plot(across.axis, up.axis, {500, 308});
  if (across.marked.low <= across.marked.high && up.marked.low <= up.marked.high) {
    plot.add_region(plot.at({across.marked.low, up.marked.low}, {0, 0}),
                    plot.at({across.marked.high, up.marked.high}, {1, 1}));
  }
  // The sides take turns, so that neither hides the other.
  for (std::size_t i = 0; i < longest; ++i) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (i >= finding.points[side].size()) continue;
      const auto [quantity, measure] = finding.points[side][i];
      plot.add_dot(side, plot.at({coded(quantity), coded(measure)},
                                 {offset_of(side, i, std::numbers::phi),
                                  offset_of(side, i, std::numbers::sqrt2)}));
    }
  }
  return plot.svg() + (across.clips || up.clips
                           ? "<p><small>Far points are drawn at the edge.</small></p>"
                           : "");
}

}  // namespace tracegap::report

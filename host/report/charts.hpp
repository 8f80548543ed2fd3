// Charts for a page. Each takes plain text and escapes it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap::report {

/// The colour of each series.
std::string chart_key(const std::vector<std::string>& names);

struct Curve {
  std::string name;
  std::vector<Details::Point> points;
};

/// Each with a band of its spread, over episodes on a log scale. With a positive `floor`, the
/// divergence has a log scale too, from there. Empty if there is no line, or only one at 0.
std::string curve_section(std::string_view heading, std::string_view caption,
                          const std::vector<Curve>& curves, double floor = 0);

/// There must be at least one value.
double median_of(std::vector<double> values);

struct SpreadSeries {
  std::string name;
  /// At each positive setting, one value or more.
  std::map<double, std::vector<double>> samples;
};

/// Up to four series, on log scales. Zero and infinity get lines of their own, past the ends.
std::string spread_chart(const std::vector<SpreadSeries>& series, const std::string& across,
                         const std::string& upwards);

/// Each side's points, over the region where the rule and its event both hold.
std::string scatter_chart(const TransitionFinding& finding);

/// The directly-follows graph, with the links that differ and the activities that a cause names.
std::string flow_chart(const Details& details, const std::vector<Cause>& causes);

struct BarGroup {
  std::string label;
  std::vector<double> values;  ///< One for each series.
};

std::string bar_chart(const std::vector<BarGroup>& groups, const std::vector<std::string>& series);

}  // namespace tracegap::report

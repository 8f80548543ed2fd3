// Charts for a page. Each takes plain text and escapes it.
#pragma once

#include <string>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap::report {

/// The colour of each series. One alone needs none.
std::string chart_key(const std::vector<std::string>& names);

/// A round step that puts a few ticks on an axis of this length.
double tick_step(double length);

struct Curve {
  std::string name;
  std::vector<Details::Point> points;
};

/// Each with a band of its spread, over episodes on a log scale.
std::string curve_chart(const std::vector<Curve>& curves);

struct BarGroup {
  std::string label;
  std::vector<double> values;  ///< One for each series.
};

std::string bar_chart(const std::vector<BarGroup>& groups, const std::vector<std::string>& series);

}  // namespace tracegap::report

// The pieces of a page. Each takes plain text and escapes it, unless a parameter says `html`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap::report {

std::string escaped(std::string_view text);
std::string html_page(std::string_view title, std::string_view body_html);
std::string html_section(std::string_view heading, std::string_view caption, std::string_view html,
                         bool wide = false);
std::string html_notes(const std::vector<std::string>& notes);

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

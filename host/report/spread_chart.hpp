// A chart of how samples spread, against the setting that they were taken at.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tracegap::report {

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

}  // namespace tracegap::report

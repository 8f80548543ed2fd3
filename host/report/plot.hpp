// The frame of a chart in SVG: two axes with their ticks and titles, and the marks between them.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

namespace tracegap::report {

/// Maps values to places from 0 to 1.
struct PlotAxis {
  std::string title;
  /// The ends of its scale. It has none unless `low` is below `high`.
  double low = 0;
  double high = 0;
  bool is_log = false;
  /// Values that each get a stretch of their own, with its label. They lie outside any scale.
  std::map<double, std::string> bands{};
  /// The values to label on the scale, if round ones will not do.
  std::vector<double> ticks{};

  /// Within a band, `offset` goes from 0 to 1. A value past the scale lies in its margin.
  [[nodiscard]] double place_of(double value, double offset = 0.5) const;
  /// The labels by their places.
  [[nodiscard]] std::map<double, std::string> labels() const;
};

class Plot {
 public:
  using Point = std::array<double, 2>;

  /// The size, in pixels, includes the labels.
  Plot(PlotAxis across, PlotAxis up, Point size);

  /// The pixel for a pair of values, each with its offset within a band.
  [[nodiscard]] Point at(Point values, Point offsets = {0.5, 0.5}) const;

  /// Each takes pixels. `series` picks the colour.
  void add_dot(std::size_t series, Point point);
  void add_shape(std::size_t series, std::string_view element, const std::vector<Point>& points,
                 std::string_view style);
  void add_region(Point corner, Point opposite);

  [[nodiscard]] std::string svg() const;

 private:
  [[nodiscard]] Point pixel(Point places) const;

  PlotAxis across_;
  PlotAxis up_;
  Point size_;
  std::string marks_;
};

}  // namespace tracegap::report

#include "host/report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/option_values.hpp"
#include "host/report/html.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

std::vector<double> round_ticks(const PlotAxis& axis) {
  std::vector<double> ticks;
  if (axis.is_log) {
    for (double power = std::floor(std::log10(axis.low)); power <= std::log10(axis.high); ++power) {
      for (const double digit : {1, 2, 5}) {
        if (digit == 1 || axis.high <= 100 * axis.low) ticks.push_back(digit * std::pow(10, power));
      }
    }
    std::erase_if(ticks, [&](double tick) { return tick < axis.low || tick > axis.high; });
    return ticks;
  }
  const double length = axis.high - axis.low;
  const double power = std::pow(10, std::floor(std::log10(length / 3)));
  const double step = power * (length / power > 15 ? 5 : length / power > 6 ? 2 : 1);
  const double first = std::ceil(axis.low / step);
  for (int i = 0; i <= static_cast<int>(std::floor(axis.high / step) - first); ++i)
    ticks.push_back((first + i) * step + 0.0);
  return ticks;
}

}  // namespace

double PlotAxis::place_of(double value, double offset) const {
  constexpr double kMargin = 0.04;
  const auto count = static_cast<double>(bands.size());
  const auto bands_below = [&](double end) {
    return static_cast<double>(std::distance(bands.begin(), bands.lower_bound(end)));
  };
  if (low >= high) return (bands_below(value) + (bands.contains(value) ? offset : 0)) / count;
  constexpr double kBand = 0.1;
  if (bands.contains(value))
    return kBand * (bands_below(value) + offset) + (value > high ? 1 - kBand * count : 0);
  const double begin = kBand * bands_below(low);
  const double end = begin + 1 - kBand * count;
  const double share =
      is_log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
  return std::clamp(std::lerp(begin + kMargin, end - kMargin, std::clamp(share, -1.0, 2.0)),
                    begin + kMargin / 2, end - kMargin / 2);
}

std::map<double, std::string> PlotAxis::labels() const {
  std::map<double, std::string> by_place;
  for (const auto& [value, text] : bands) by_place[place_of(value)] = text;
  if (low >= high) return by_place;
  const std::vector<double> values = ticks.empty() ? round_ticks(*this) : ticks;
  const int digits = values.size() > 1 ? digits_to_tell_apart(values[0], values[1]) : 4;
  for (const double value : values)
    by_place[place_of(value)] = short_exponent(fmt::format("{:.{}g}", value, digits));
  return by_place;
}

Plot::Plot(PlotAxis across, PlotAxis up, Point size)
    : across_(std::move(across)), up_(std::move(up)), size_(size) {}

Plot::Point Plot::pixel(Point places) const {
  return {std::lerp(80.0, size_[0] - 20, places[0]), std::lerp(size_[1] - 40, 8.0, places[1])};
}

Plot::Point Plot::at(Point values, Point offsets) const {
  return pixel({across_.place_of(values[0], offsets[0]), up_.place_of(values[1], offsets[1])});
}

void Plot::add_dot(std::size_t series, Point point) {
  marks_ += fmt::format(R"(<circle class="s{}" cx="{:.1f}" cy="{:.1f}" r="2.2"/>)", series,
                        point[0], point[1]);
}

void Plot::add_shape(std::size_t series, std::string_view element, const std::vector<Point>& points,
                     std::string_view style) {
  marks_ += fmt::format("<{} points=\"", element);
  for (const auto& [x, y] : points) marks_ += fmt::format("{:.1f},{:.1f} ", x, y);
  marks_ += fmt::format(R"(" class="s{}" style="{}"/>)", series, style);
}

void Plot::add_region(Point corner, Point opposite) {
  marks_ += fmt::format(R"(<path class="region" d="M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}Z"/>)",
                        corner[0], corner[1], opposite[0], opposite[1]);
}

std::string Plot::svg() const {
  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 {0} {1}" style="min-width:{2:.0f}px;max-width:{5:.0f}px" role="img" aria-label="{3} against {4}">)",
      size_[0], size_[1], 0.6 * size_[0], escaped(up_.title), escaped(across_.title),
      1.2 * size_[0]);
  // A label that would run into the one before is left out.
  double free_from = HUGE_VAL;
  for (const auto& [place, text] : up_.labels()) {
    const auto [x, y] = pixel({0, place});
    if (y > free_from) continue;
    free_from = y - 16;
    svg += fmt::format(
        R"(<path d="M{} {:.1f}H{}" stroke="#e6e8ec"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
        x, y, pixel({1, 0})[0], x - 6, y + 4, escaped(text));
  }
  free_from = 0;
  for (const auto& [place, text] : across_.labels()) {
    const auto [x, y] = pixel({place, 0});
    if (x < free_from) continue;
    free_from = x + 36;
    svg += fmt::format(
        R"(<path d="M{0:.1f} {1}v4" stroke="#566070"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
        x, y, y + 17, escaped(text));
  }
  const auto [middle_x, middle_y] = pixel({0.5, 0.5});
  return fmt::format(
      R"svg({}<text x="{}" y="{}" text-anchor="middle">{}</text><text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>{}</svg>)svg",
      svg, middle_x, size_[1] - 5, escaped(across_.title), middle_y, escaped(up_.title), marks_);
}

}  // namespace tracegap::report

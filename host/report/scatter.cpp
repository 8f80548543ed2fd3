#include "host/report/scatter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/transition_words.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

/// As `Interval` has them.
constexpr double kInfinityCode = 1e30;
constexpr double kNanCode = -2e30;
/// Up to this many values each get a band of their own, with room for its label.
constexpr std::size_t kMostBands = 8;
/// The share of an axis for each of NaN and the infinities, where other values take the rest.
constexpr double kBandForNotFinite = 0.1;
/// This share of the points at each end may be drawn at the edge, and only if they would squeeze
/// the others into under a third of the axis.
constexpr double kOutlierShare = 0.05;
constexpr double kMostSqueeze = 3;
/// Keeps points off the frame.
constexpr double kAxisMargin = 0.04;

double coded(double value) {
  if (std::isnan(value) || value < (kNanCode - kInfinityCode) / 2) return kNanCode;
  // The codes may have been through a float.
  return std::abs(value) > 0.999 * kInfinityCode ? std::copysign(kInfinityCode, value) : value;
}

bool is_code(double value) {
  return std::abs(value) >= kInfinityCode;
}

/// Maps values to places from 0 to 1: a band for each of a few values, or else a linear scale.
class Axis {
 public:
  struct Tick {
    double place;
    std::string label;
  };

  Axis(std::vector<double> values, const Interval& marked, bool is_ending) : is_ending_(is_ending) {
    std::ranges::sort(values);
    std::ranges::unique_copy(values, std::back_inserter(bands_));
    const std::size_t codes = std::erase_if(values, is_code);
    if (bands_.size() <= kMostBands) {
      band_width_ = 1 / static_cast<double>(bands_.size());
      return;
    }
    if (codes == 0) bands_.clear();
    std::erase_if(bands_, [](double value) { return !is_code(value); });
    band_width_ = kBandForNotFinite;
    fit_scale(values, marked);
  }

  /// Within a band the two sides lie apart, and `spread`, from 0 to 1, keeps points off each other.
  [[nodiscard]] double place_of(double value, std::size_t side, double spread) const {
    const auto band = std::ranges::find(bands_, value);
    if (band == bands_.end()) return on_scale(value);
    return band_start(*band) + band_width_ * (0.15 + 0.38 * (side == 0 ? 0 : 1) + 0.32 * spread);
  }

  /// The places that an interval covers.
  [[nodiscard]] std::array<double, 2> span_of(const Interval& interval) const {
    std::array<double, 2> span{1, 0};
    const auto cover = [&](double from, double to) {
      span = {std::min(span[0], from), std::max(span[1], to)};
    };
    const double low = std::isinf(interval.low) ? kNanCode : coded(interval.low);
    const double high = coded(interval.high);
    for (const double band : bands_) {
      if (band >= low && band <= high) cover(band_start(band), band_start(band) + band_width_);
    }
    if (has_scale() && low < kInfinityCode && high > -kInfinityCode)
      cover(on_scale(low, 0), on_scale(high, 0));
    return span;
  }

  [[nodiscard]] std::vector<Tick> ticks() const {
    std::vector<Tick> ticks;
    ticks.reserve(bands_.size());
    for (const double band : bands_)
      ticks.push_back({band_start(band) + band_width_ / 2, label(band)});
    if (!has_scale()) return ticks;
    const double step = tick_step(high_ - low_);
    const double first = std::ceil(low_ / step);
    const int digits = digits_to_tell_apart(first * step, (first + 1) * step);
    for (int i = 0; i <= static_cast<int>(std::floor(high_ / step) - first); ++i) {
      const double value = (first + i) * step + 0.0;
      ticks.push_back({on_scale(value), fmt::format("{:.{}g}", value, digits)});
    }
    return ticks;
  }

  [[nodiscard]] bool clips() const { return clips_; }

 private:
  void fit_scale(const std::vector<double>& sorted, const Interval& marked) {
    const auto tail = static_cast<std::size_t>(kOutlierShare * static_cast<double>(sorted.size()));
    low_ = sorted[tail];
    high_ = sorted[sorted.size() - 1 - tail];
    for (const double end : {marked.low, marked.high}) {
      if (end < sorted.front() || end > sorted.back()) continue;
      low_ = std::min(low_, end);
      high_ = std::max(high_, end);
    }
    clips_ = high_ > low_ && sorted.back() - sorted.front() > kMostSqueeze * (high_ - low_);
    const double room = clips_ ? (high_ - low_) / kMostSqueeze : sorted.back() - sorted.front();
    low_ = std::max(low_ - room, sorted.front());
    high_ = std::min(high_ + room, sorted.back());
  }

  [[nodiscard]] bool has_scale() const { return high_ > low_; }

  [[nodiscard]] double band_start(double band) const {
    if (band == kInfinityCode) return 1 - band_width_;
    return band_width_ * static_cast<double>(std::ranges::find(bands_, band) - bands_.begin());
  }

  /// What lies past the scale may go into the margin, up to `inset` from its end.
  [[nodiscard]] double on_scale(double value, double inset = kAxisMargin / 2) const {
    const auto below = std::ranges::count_if(bands_, [](double band) { return band < 0; });
    const double begin = band_width_ * static_cast<double>(below);
    const double end = std::ranges::count(bands_, kInfinityCode) != 0 ? 1 - band_width_ : 1;
    return std::clamp(
        std::lerp(begin + kAxisMargin, end - kAxisMargin, (value - low_) / (high_ - low_)),
        begin + inset, end - inset);
  }

  [[nodiscard]] std::string label(double band) const {
    if (is_code(band)) return band == kNanCode ? "NaN" : band < 0 ? "-inf" : "inf";
    if (is_ending_) return band == 0 ? "goes on" : band == 1 ? "terminated" : "truncated";
    return fmt::format("{:.6g}", band);
  }

  bool is_ending_;
  std::vector<double> bands_;
  double band_width_ = 0;
  double low_ = 0;
  double high_ = 0;
  bool clips_ = false;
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

std::vector<double> coordinates(const TransitionFinding& finding, std::size_t axis) {
  std::vector<double> values;
  for (const auto& side : finding.points) {
    for (const std::array<double, 2>& point : side) values.push_back(coded(point[axis]));
  }
  return values;
}

/// Evenly spread from 0 to 1 for any irrational `stride`, and the same on every run.
double spread_of(std::size_t index, double stride) {
  return std::fmod(static_cast<double>(index) * stride, 1.0);
}

}  // namespace

std::string scatter_chart(const TransitionFinding& finding) {
  constexpr double kLeft = 92;
  constexpr double kRight = 480;
  constexpr double kTop = 8;
  constexpr double kBottom = 268;
  const std::size_t longest = std::max(finding.points[0].size(), finding.points[1].size());
  if (longest == 0) return "<p>No transition was kept to plot.</p>";
  const TransitionRule& rule = finding.rule;
  const Interval region = interval_for(rule, finding.plotted_against);
  const Axis across(coordinates(finding, 0), region, false);
  const Axis up(coordinates(finding, 1), rule.event, rule.field == "ending");
  const auto x = [](double place) { return std::lerp(kLeft, kRight, place); };
  const auto y = [](double place) { return std::lerp(kBottom, kTop, place); };

  std::string svg = R"(<svg viewBox="0 0 500 308" role="img" aria-label="The finding's plot">)";
  const auto [left, right] = across.span_of(region);
  const auto [bottom, top] = up.span_of(rule.event);
  if (left <= right && bottom <= top) {
    svg += fmt::format(R"(<path class="region" d="M{:.1f} {:.1f}H{:.1f}V{:.1f}H{:.1f}Z"/>)",
                       x(left), y(bottom), x(right), y(top), x(left));
  }
  for (const auto& [place, label] : up.ticks()) {
    svg += fmt::format(
        R"(<path d="M{} {:.1f}H{}" stroke="#e6e8ec"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
        kLeft, y(place), kRight, kLeft - 6, y(place) + 4, label);
  }
  for (const auto& [place, label] : across.ticks()) {
    svg += fmt::format(
        R"(<path d="M{0:.1f} {1}v4" stroke="#566070"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
        x(place), kBottom, kBottom + 17, label);
  }
  svg += fmt::format(
      R"svg(<text x="{}" y="303" text-anchor="middle">{}</text><text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
      x(0.5), escaped(finding.plotted_against), y(0.5), escaped(measure_name(rule)));
  // The sides take turns, so that neither hides the other.
  for (std::size_t i = 0; i < 2 * longest; ++i) {
    const std::size_t side = i % 2;
    if (i / 2 >= finding.points[side].size()) continue;
    const auto [quantity, measure] = finding.points[side][i / 2];
    svg +=
        fmt::format(R"(<circle class="s{}" cx="{:.1f}" cy="{:.1f}" r="2"/>)", side,
                    x(across.place_of(coded(quantity), side, spread_of(i / 2, std::numbers::phi))),
                    y(up.place_of(coded(measure), side, spread_of(i / 2, std::numbers::sqrt2))));
  }
  svg += "</svg>";
  if (across.clips() || up.clips())
    svg += "<p><small>Far points are drawn at the edge.</small></p>";
  return svg;
}

}  // namespace tracegap::report

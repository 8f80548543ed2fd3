#include "host/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #f4f5f7; margin: 0; }
main { max-width: 1100px; margin: auto; padding: 20px; display: grid; gap: 16px;
       grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); }
header, section { background: white; border-radius: 8px; padding: 16px 20px; overflow: auto; }
header, .wide { grid-column: 1 / -1; }
header { border-left: 8px solid #6b7686; } header.different { border-color: #c2410c; }
h1 { font-size: 24px; margin: 0 0 6px; } h2 { font-size: 16px; margin: 0; }
p { margin: 4px 0; overflow-wrap: anywhere; } .caption { color: #566070; font-size: 13px; margin-bottom: 10px; }
table { border-collapse: collapse; } th { text-align: left; font-weight: 600; }
th, td { padding: 3px 10px; border-bottom: 1px solid #e6e8ec; font-variant-numeric: tabular-nums; }
td.number { white-space: nowrap; } td.different { color: #c2410c; font-weight: 600; }
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 6px 10px; align-items: center; overflow-wrap: anywhere; }
.bar { display: flex; gap: 6px; align-items: center; font-size: 12px; line-height: 15px; white-space: nowrap; }
.bar i { height: 12px; } .key i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; }
.key { font-size: 13px; } .s0 { background: #2563eb; fill: #2563eb; stroke: #2563eb; }
.s1 { background: #d97706; fill: #d97706; stroke: #d97706; }
svg text { font-size: 12px; fill: #566070; }
ul.tree, .tree ul { list-style: none; margin: 0; padding-left: 18px; } .tree ul { border-left: 1px solid #d5d9e0; }
small { color: #566070; }
.heat td { min-width: 18px; padding: 3px 5px; text-align: center; font-size: 12px; border: 1px solid #eef0f3; }
.heat th { font-size: 12px; font-weight: 400; white-space: nowrap; border: 0; }
.heat thead th { writing-mode: vertical-rl; transform: rotate(180deg); padding: 6px 2px; }
)";

std::string chart_key(const std::vector<std::string>& names) {
  std::string html;
  for (std::size_t i = 0; names.size() > 1 && i < names.size(); ++i) {
    html += fmt::format(R"(<p class="key"><i class="s{}"></i>{}</p>)", i, escaped(names[i]));
  }
  return html;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      html += c;
    } else {
      html += c == '&'   ? "&amp;"
              : c == '<' ? "&lt;"
              : c == '>' ? "&gt;"
              : c == '"' ? "&quot;"
                         : "&#39;";
    }
  }
  return html;
}

std::string html_page(std::string_view title, std::string_view body_html) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title><style>{}</style></head>
<body><main>
{}</main></body></html>
)",
                     escaped(title), kStyle, body_html);
}

std::string html_section(std::string_view heading, std::string_view caption, std::string_view html,
                         bool wide) {
  return fmt::format("<section{}><h2>{}</h2><p class=\"caption\">{}</p>\n{}</section>\n",
                     wide ? " class=\"wide\"" : "", escaped(heading), escaped(caption), html);
}

std::string html_notes(const std::vector<std::string>& notes) {
  std::string html;
  for (const std::string& note : notes) html += "<p>" + escaped(note) + "</p>";
  return notes.empty() ? "" : html_section("Notes", "", html, true);
}

std::string curve_chart(const std::vector<Curve>& curves) {
  constexpr double kLeft = 62;
  constexpr double kRight = 470;
  constexpr double kTop = 10;
  constexpr double kBottom = 190;
  const std::vector<Details::Point>& first = curves.front().points;
  if (first.empty()) return "<p>The run was too short to learn anything.</p>";
  const double begin = std::floor(std::log10(static_cast<double>(first.front().episodes)));
  const double end = std::max(std::log10(static_cast<double>(first.back().episodes)), begin + 1);
  // The first rounds' spread would flatten all the rest, so it is clipped.
  double low = 0;
  double high = 1e-12;
  std::vector<std::string> names;
  for (const Curve& curve : curves) {
    names.push_back(curve.name);
    for (std::size_t i = 0; i < curve.points.size(); ++i) {
      const double spread = 2 * i >= curve.points.size() ? curve.points[i].spread : 0;
      low = std::min(low, curve.points[i].value - spread);
      high = std::max(high, curve.points[i].value + spread);
    }
  }
  const double power = std::pow(10, std::floor(std::log10((high - low) / 3)));
  const double tick = power * ((high - low) / power > 15 ? 5 : (high - low) / power > 6 ? 2 : 1);
  low = std::floor(low / tick) * tick;
  high = std::ceil(high / tick) * tick;
  const auto x = [&](double decade) {
    return std::lerp(kLeft, kRight, (decade - begin) / (end - begin));
  };
  const auto y = [&](double value) {
    return std::lerp(kBottom, kTop, std::clamp((value - low) / (high - low), 0.0, 1.0));
  };

  std::string svg = R"(<svg viewBox="0 0 490 228" role="img" aria-label="The learning curve">)";
  for (auto i = std::lround(low / tick); i <= std::lround(high / tick); ++i) {
    const double value = static_cast<double>(i) * tick;
    svg += fmt::format(
        R"(<path d="M{} {:.1f}H{}" stroke="#e6e8ec"/><text x="{}" y="{:.1f}" text-anchor="end">{:.3g}</text>)",
        kLeft, y(value), kRight, kLeft - 6, y(value) + 4, value);
  }
  for (auto decade = static_cast<int>(begin); decade <= end; ++decade) {
    svg += fmt::format(R"(<text x="{:.1f}" y="206" text-anchor="middle">1e{}</text>)", x(decade),
                       decade);
  }
  svg += R"(<text x="266" y="223" text-anchor="middle">episodes</text>)";
  for (std::size_t i = 0; i < curves.size(); ++i) {
    std::string line;
    std::string band;
    for (const auto& [episodes, value, spread] : curves[i].points) {
      const double at = x(std::log10(static_cast<double>(episodes)));
      line += fmt::format("{:.1f},{:.1f} ", at, y(value));
      band = fmt::format("{0:.1f},{1:.1f} {2}{0:.1f},{3:.1f} ", at, y(value - spread), band,
                         y(value + spread));
    }
    svg += fmt::format(
        R"(<polygon class="s{0}" points="{1}" opacity="0.18"/><polyline class="s{0}" points="{2}" style="fill:none" stroke-width="2"/>)",
        i, band, line);
  }
  return svg + "</svg>" + chart_key(names);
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

#include "host/report/html.hpp"

#include <fmt/format.h>

namespace tracegap::report {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #f4f5f7; margin: 0; }
main { max-width: 1100px; margin: auto; padding: min(20px, 2vw); display: flex; flex-wrap: wrap; gap: 16px; }
header, section { flex: 1 1 400px; background: white; border-radius: 8px; padding: 16px min(20px, 3vw); overflow: auto; }
header, .wide { flex-basis: 100%; }
header { border-left: 8px solid #6b7686; } header.different { border-color: #c2410c; }
h1 { font-size: 24px; margin: 0 0 6px; } h2 { font-size: 16px; margin: 0; }
p { margin: 4px 0; overflow-wrap: anywhere; } .caption { color: #566070; font-size: 13px; margin-bottom: 10px; }
table { border-collapse: collapse; margin-bottom: 8px; } th { text-align: left; font-weight: 600; }
th, td { padding: 3px 10px; border-bottom: 1px solid #e6e8ec; font-variant-numeric: tabular-nums; }
.short { white-space: nowrap; font-size: 13px; } .long { min-width: 140px; overflow-wrap: anywhere; font-size: 13px; }
td.different { color: #c2410c; font-weight: 600; }
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 6px 10px; align-items: center; overflow-wrap: anywhere; font-size: 13px; }
.bar { display: flex; gap: 6px; align-items: center; font-size: 12px; line-height: 15px; white-space: nowrap; }
.bar i { height: 12px; } .key i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; }
.key { font-size: 13px; } .s0 { background: #2563eb; fill: #2563eb; stroke: #2563eb; }
.s1 { background: #d97706; fill: #d97706; stroke: #d97706; }
.s2 { background: #059669; fill: #059669; stroke: #059669; }
.s3 { background: #a21caf; fill: #a21caf; stroke: #a21caf; }
.keys { display: flex; flex-wrap: wrap; gap: 0 20px; margin-top: 6px; }
svg circle { stroke-width: 0; opacity: 0.55; }
.region { fill: #c2410c; fill-opacity: 0.07; stroke: #c2410c; stroke-dasharray: 4 3; }
.facts th { min-width: 90px; } .facts th, .facts td { border: 0; padding: 2px 16px 2px 0; vertical-align: top; } .facts p { margin: 0 0 2px; }
@media (max-width: 600px) { .facts th, .facts td { display: block; padding: 0; } .facts td { margin-bottom: 6px; } }
.scrolls { max-height: 320px; overflow: auto; } code { background: #eef0f3; font-size: 13px; padding: 1px 3px; }
svg text { font-size: 12px; fill: #566070; }
.flow { display: block; margin: auto; max-width: 100%; } .flow .same { fill: #aab2bf; stroke: #aab2bf; }
svg.flow path[d] { fill: none; } .flow rect { fill: #f4f5f7; stroke: #aab2bf; } .flow text { fill: #1c2430; }
.flow .named { fill: #ffedd5; stroke: #c2410c; } .flow text.s0 { fill: #2563eb; } .flow text.s1 { fill: #b45309; }
.flow text[class] { font-weight: 600; stroke: white; stroke-width: 4; paint-order: stroke; }
ul.tree, .tree ul { list-style: none; margin: 0; padding-left: 18px; } .tree ul { border-left: 1px solid #d5d9e0; }
small { color: #566070; } pre { font-size: 13px; white-space: pre-wrap; }
.passages span { white-space: pre-wrap; overflow-wrap: anywhere; border-radius: 3px; }
.heat td { min-width: 18px; padding: 3px 5px; text-align: center; font-size: 12px; border: 1px solid #eef0f3; }
.heat th { font-size: 12px; font-weight: 400; white-space: nowrap; border: 0; }
.heat thead th { writing-mode: vertical-rl; transform: rotate(180deg); padding: 6px 2px; }
)";

/// Longer cells may wrap. A number or an interval must not.
constexpr std::size_t kLongestUnbrokenCell = 20;

/// Messages name options in backticks.
std::string with_code(std::string html) {
  for (std::size_t open = 0; (open = html.find('`', open)) != std::string::npos; ++open) {
    const auto close = html.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_=.-", open + 1);
    if (close != std::string::npos && close > open + 1 && html[close] == '`')
      html.replace(close, 1, "</code>").replace(open, 1, "<code>");
  }
  return html;
}

}  // namespace

std::string escaped(std::string_view text) {
  constexpr std::array kEntities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string html;
  for (const char c : text) {
    const std::size_t special = std::string_view("&<>\"'").find(c);
    html += special < kEntities.size() ? kEntities[special] : std::string(1, c);
  }
  return html;
}

std::string paragraphs(const std::vector<std::string>& lines) {
  std::string html;
  for (const std::string& text : lines) html += "<p>" + with_code(escaped(text)) + "</p>";
  return html;
}

std::string html_table(const TextTable& table) {
  std::vector<bool> is_used(table[0].size());
  for (std::size_t row = 1; row < table.size(); ++row) {
    for (std::size_t i = 0; i < table[row].size(); ++i)
      is_used[i] = is_used[i] || !table[row][i].empty();
  }
  std::string html = "<table>";
  for (const auto& cells : table) {
    html += "<tr>";
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!is_used[i]) continue;
      const bool is_different = table[0][i] == "Verdict" && cells[i].starts_with("different");
      html += fmt::format(R"(<{0} class="{1}{2}" colspan="{3}">{4}</{0}>)",
                          &cells == table.data() ? "th" : "td",
                          cells[i].size() > kLongestUnbrokenCell ? "long" : "short",
                          is_different ? " different" : "",
                          i + 1 == cells.size() ? is_used.size() - i : 1, escaped(cells[i]));
    }
    html += "</tr>\n";
  }
  return html + "</table>";
}

std::string facts_table(const Facts& facts) {
  std::string html = R"(<table class="facts">)";
  for (const auto& [label, lines] : facts) {
    if (lines.empty()) continue;
    html += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", escaped(label), paragraphs(lines));
  }
  return html + "</table>";
}

std::string scrolling(const std::string& html) {
  return "<div class=\"scrolls\">" + html + "</div>";
}

std::string html_section(std::string_view heading, std::string_view caption, std::string_view html,
                         bool wide) {
  return fmt::format("<section{}><h2>{}</h2><p class=\"caption\">{}</p>\n{}</section>\n",
                     wide ? " class=\"wide\"" : "", escaped(heading), escaped(caption), html);
}

std::string html_page(std::string_view title, std::string_view body_html,
                      const std::vector<std::string>& notes) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tracegap: {}</title><style>{}</style></head>
<body><main>
{}{}</main></body></html>
)",
                     escaped(title), kStyle, body_html,
                     notes.empty() ? "" : html_section("Notes", "", paragraphs(notes), true));
}

}  // namespace tracegap::report

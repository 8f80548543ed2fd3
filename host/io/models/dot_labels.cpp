// The parts of a dot label.
#include <algorithm>
#include <array>
#include <utility>

#include "host/io/models/dot.hpp"

namespace tracegap::formats {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::array<std::pair<std::string_view, char>, 4> kEntities{
    {{"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&amp;", '&'}}};

std::string without_markup(std::string_view html) {
  std::string text;
  while (!html.empty()) {
    const auto* entity = std::ranges::find_if(
        kEntities, [&](const auto& each) { return html.starts_with(each.first); });
    if (entity != kEntities.end()) {
      text += entity->second;
      html.remove_prefix(entity->first.size());
    } else if (html[0] == '<') {
      const std::string tag = lowercase(html.substr(0, 3));
      if (tag == "<br" || tag == "<td") text += ' ';
      html.remove_prefix(std::min(html.find('>'), html.size() - 1) + 1);
    } else {
      text += html[0];
      html.remove_prefix(1);
    }
  }
  return std::string(trimmed(text));
}

/// What an HTML label shows.
std::string plain_label(std::string_view html) {
  const bool is_markup =
      html.find('/', 1) != kNowhere || lowercase(html).find("<br") != kNowhere ||
      std::ranges::any_of(kEntities, [&](auto each) { return html.find(each.first) != kNowhere; });
  // AALpy writes a name such as <Tab> without quotes.
  return is_markup ? without_markup(html) : fmt::format("<{}>", html);
}

/// An edge's HTML label may stand for several, and says itself where the output begins.
std::vector<std::string> plain_edge_labels(std::string_view html) {
  const std::string lowered = lowercase(html);
  std::vector<std::string> labels;
  if (lowered.find("</tr>") != kNowhere) {
    for (std::size_t at = 0, end = 0; (end = lowered.find("</tr>", at + 1)) != kNowhere; at = end)
      labels.push_back(without_markup(html.substr(at, end - at)));
    return labels;
  }
  const std::size_t tag = lowered.find("<br");
  if (tag == kNowhere) return {plain_label(html)};
  // LearnLib's "a | b<br />output".
  const std::string output = dot_escaped(without_markup(html.substr(tag)));
  const std::vector<std::string_view> inputs = split(html.substr(0, tag), "|");
  constexpr std::size_t kMostExpanded = 1 << 20;
  if (inputs.empty() || inputs.size() * output.size() > kMostExpanded) return {""};
  for (const std::string_view input : inputs)
    labels.push_back(dot_escaped(without_markup(input)) + " / " + output);
  return labels;
}

/// Tools name it `__start0`, or else draw a node that only has unlabelled edges leaving it.
std::vector<bool> start_markers(const DotGraph& graph) {
  std::vector<bool> is_marker;
  is_marker.reserve(graph.states.size());
  for (const DotGraph::Node& node : graph.states)
    is_marker.push_back(same_but_for_case(std::string_view(node.id).substr(0, 7), "__start"));
  if (std::count(is_marker.begin(), is_marker.end(), true) > 0) return is_marker;
  for (const DotGraph::Edge& edge : graph.edges) is_marker[edge.from] = true;
  for (const DotGraph::Edge& edge : graph.edges) {
    is_marker[edge.to] = false;
    if (!trimmed(edge.label).empty()) is_marker[edge.from] = false;
  }
  return is_marker;
}

}  // namespace

std::optional<LabelHalves> cut(std::string_view label, std::string_view separator, bool last) {
  std::optional<LabelHalves> found;
  for (std::size_t at = 0; at < label.size() && (last || !found); ++at) {
    if (label[at] == separator[0] && label.substr(at).starts_with(separator))
      found = {label.substr(0, at), label.substr(at + separator.size())};
    if (label[at] == '\\') ++at;
  }
  return found;
}

std::string symbol_in(std::string_view part) {
  // Before any other character, a backslash is part of the name.
  const auto is_escape = [](char c) {
    return static_cast<unsigned char>(c) <= ' ' ||
           std::string_view("\\\"/:|{}<>_nr").find(c) != kNowhere;
  };
  std::string text;
  std::size_t kept = 0;
  for (std::size_t at = part.find_first_not_of(" \t\r\n"); at < part.size(); ++at) {
    const bool escaped = part[at] == '\\' && at + 1 < part.size() && is_escape(part[at + 1]);
    const char c = part[escaped ? ++at : at];
    text += escaped && c == 'n' ? '\n' : escaped && c == 'r' ? '\r' : c;
    if (escaped || static_cast<unsigned char>(c) > ' ') kept = text.size();
  }
  return text.substr(0, kept);
}

std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool at_an_end = at == 0 || at + 1 == text.size();
    if (std::string_view("\\\"/:|{}<>\n\r").find(c) != std::string_view::npos ||
        (at_an_end && static_cast<unsigned char>(c) <= ' '))
      escaped += '\\';
    escaped += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return escaped;
}

DotGraph as_machine(DotGraph graph) {
  const std::vector<bool> is_marker = start_markers(graph);
  std::vector<u32> state_of;
  for (DotGraph::Node& node : std::exchange(graph.states, {})) {
    state_of.push_back(static_cast<u32>(graph.states.size()));
    if (node.is_html) node.label = plain_label(node.label);
    if (!is_marker[state_of.size() - 1]) graph.states.push_back(std::move(node));
  }
  for (auto& [from, to, drawn, is_html, line] : std::exchange(graph.edges, {})) {
    graph.opening.at(line).check(!is_marker[to],
                                 "an edge cannot lead into the start marker. Turn it round.");
    for (std::string& label : is_html ? plain_edge_labels(drawn) : std::vector{std::move(drawn)}) {
      (is_marker[from] ? graph.starts : graph.edges)
          .push_back({state_of[from], state_of[to], std::move(label), false, line});
    }
  }
  graph.opening.at(graph.last_line)
      .check(!graph.starts.empty(),
             "no state is marked as the start. Add an edge such as '__start0 -> s0'.");
  return graph;
}

std::vector<std::string> state_names(const DotGraph& graph) {
  std::vector<std::string> names;
  NameIndex taken;
  for (const DotGraph::Node& node : graph.states) {
    names.push_back(symbol_in(node.id));
    while (names.back().empty() || !taken.add(names.back()))
      names.back() += fmt::format("_{}", names.size());
  }
  return names;
}

}  // namespace tracegap::formats

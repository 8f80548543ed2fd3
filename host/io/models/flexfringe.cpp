// FlexFringe's dot files, whose labels count the traces that a machine was learned from.
#include <algorithm>
#include <map>
#include <set>

#include "host/io/models/dot.hpp"

namespace tracegap::formats {
namespace {

constexpr std::string_view kGoesOn = "(goes on)";
/// Where the file was told to leave out rare states.
constexpr std::string_view kNotDrawn = "(not drawn)";
constexpr std::string_view kStopped = "(stopped)";

/// From "3 #25 fin: 0:8 , \n path: 1:2 , 0:15 ,": the traces, by type, that stop in a state, and
/// how many go on.
struct TraceCounts {
  std::map<std::string, double> stops;
  double going_on = 0;
  double total = 0;
};

std::optional<LabelHalves> count_lists(std::string_view label) {
  const auto after_id = cut(label, "fin:");
  return after_id ? cut(after_id->after, "path:") : std::nullopt;
}

std::vector<TraceCounts> trace_counts(const DotGraph& graph) {
  std::vector<TraceCounts> states;
  for (const DotGraph::Node& node : graph.states) {
    TraceCounts& counts = states.emplace_back();
    const LabelHalves lists = count_lists(node.label).value_or(LabelHalves{});
    for (const bool stops : {true, false}) {
      const std::string text = symbol_in(stops ? lists.before : lists.after);
      for (const std::string_view item : split(text, ",")) {
        // Some heuristics end the label with their own totals.
        const auto typed = cut(item, ":", true);
        const double count =
            typed ? graph.opening.at(node.line).read_number(trimmed(typed->after)) : 0;
        graph.opening.at(node.line).check(count >= 0, "a count cannot be {}. Correct it.", count);
        if (!typed || count == 0) continue;
        (stops ? counts.stops[std::string(trimmed(typed->before))] : counts.going_on) += count;
        counts.total += count;
      }
    }
  }
  return states;
}

/// Takes the counts off the edges' labels, if all have them. Returns nothing otherwise.
std::optional<std::vector<double>> take_edge_counts(DotGraph& graph,
                                                    const std::vector<TraceCounts>& states) {
  std::vector<double> counts;
  std::vector<double> leaving(states.size());
  bool are_counted = true;
  for (const DotGraph::Edge& edge : graph.edges) {
    graph.opening.at(edge.line).check(
        symbol_in(edge.label).find('\n') == std::string::npos,
        "this edge has a guard on an attribute. Only finite machines are read.");
    const auto count = to_count(cut(trimmed(edge.label), " ", true).value_or(LabelHalves{}).after);
    leaving[edge.from] += counts.emplace_back(count.value_or(0));
    are_counted = are_counted && count && leaving[edge.from] <= states[edge.from].going_on;
  }
  if (!are_counted) return std::nullopt;
  for (DotGraph::Edge& edge : graph.edges)
    edge.label = std::string(cut(trimmed(edge.label), " ", true).value_or(LabelHalves{}).before);
  return counts;
}

std::string stop_name(const std::string& type) {
  return fmt::format("(stops as {})", type);
}

/// The machine draws its own symbols, until it stops.
void add_generator(const DotGraph& graph, const std::vector<TraceCounts>& states,
                   const std::vector<double>& counts, MachineFile& file) {
  const u32 end = add_state(file, "end");
  const u32 step = file.actions.intern(kOnlyAction);
  const auto add = [&](u32 from, u32 to, std::string_view shown, double probability, u32 line) {
    file.edges.push_back({from, step, to, file.observations.intern(shown), line, probability});
  };
  std::vector<double> drawn(end);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const auto& [from, to, label, is_html, line] = graph.edges[i];
    drawn[from] += counts[i];
    if (counts[i] > 0) add(from, to, symbol_in(label), counts[i] / states[from].total, line);
  }
  for (u32 state = 0; state < end; ++state) {
    const auto& [stops, going_on, total] = states[state];
    const u32 line = graph.states[state].line;
    for (const auto& [type, count] : stops) add(state, end, stop_name(type), count / total, line);
    if (total == 0 || drawn[state] < going_on)
      add(state, end, kNotDrawn, total == 0 ? 1 : (going_on - drawn[state]) / total, line);
  }
  add(end, end, kStopped, 1, graph.last_line);
}

/// The symbols are inputs, and each state shows whether a trace stops there. Returns what the start
/// shows.
std::vector<Weighted> add_follower(const DotGraph& graph, const std::vector<TraceCounts>& states,
                                   MachineFile& file) {
  std::vector<std::vector<Weighted>> shown;
  for (const auto& [stops, going_on, total] : states) {
    std::vector<Weighted>& row = shown.emplace_back();
    for (const auto& [type, count] : stops)
      row.push_back({file.observations.intern(stop_name(type)), count / total});
    if (going_on > 0) row.push_back({file.observations.intern(kGoesOn), going_on / total});
    if (total == 0) row.push_back({file.observations.intern(kNotDrawn), 1});
  }
  for (const DotGraph::Edge& edge : graph.edges) {
    const std::string symbol = symbol_in(edge.label);
    graph.opening.at(edge.line).check(!symbol.empty(), "this edge has no symbol. Give it one.");
    const u32 action = file.actions.intern(symbol);
    for (const auto& [observation, probability] : shown[edge.to])
      file.edges.push_back({edge.from, action, edge.to, observation, edge.line, probability});
  }
  std::vector<Weighted>& at_start = shown[graph.starts[0].to];
  consolidate(at_start);
  return at_start;
}

}  // namespace

bool is_flexfringe(const DotGraph& graph) {
  return graph.kind.empty() && graph.starts.size() == 1 &&
         count_lists(graph.states[graph.starts[0].to].label);
}

ModelData read_flexfringe(DotGraph& graph, MachineFile file) {
  const std::vector<TraceCounts> states = trace_counts(graph);
  const std::vector<Weighted> start{{graph.starts[0].to, 1}};
  file.start = start;
  file.states = Symbols(state_names(graph));
  file.note(
      "FlexFringe's counts are read as probabilities. `dot_kind=dfa` or `dot_kind=moore` keeps "
      "only which types of trace stop where.");
  if (const auto counts = take_edge_counts(graph, states)) {
    add_generator(graph, states, *counts, file);
    return build_machine(std::move(file));
  }
  const std::vector<Weighted> at_start = add_follower(graph, states, file);
  ModelData model = build_machine(std::move(file));
  for (const auto& [observation, probability] : at_start)
    model.openings.push_back({observation, probability, start});
  return model;
}

void drop_flexfringe_counts(DotGraph& graph, DotKind kind) {
  const std::vector<TraceCounts> states = trace_counts(graph);
  take_edge_counts(graph, states);
  std::set<std::string> types;
  for (const TraceCounts& counts : states) {
    for (const auto& [type, count] : counts.stops) types.insert(type);
  }
  // As in Abbadingo's format, where 0 marks the words to reject.
  if (types.size() > 1) types.erase("0");
  graph.opening.check(
      kind != DotKind::kDfa || types.size() <= 1,
      "its traces have more types than accepted and rejected. Use `dot_kind=moore`.");
  for (std::size_t state = 0; state < states.size(); ++state) {
    const auto& stops = states[state].stops;
    DotGraph::Node& node = graph.states[state];
    std::string stopping;
    for (const auto& [type, count] : stops) stopping += stop_name(type);
    node.has_double_shape = false;
    node.has_two_rims = kind == DotKind::kDfa && !types.empty() && stops.contains(*types.begin());
    node.label = kind == DotKind::kDfa
                     ? node.id
                     : node.id + "|" + dot_escaped(stops.empty() ? kGoesOn : stopping);
  }
  for (DotGraph::Edge& edge : graph.edges) edge.label = dot_escaped(symbol_in(edge.label));
}

}  // namespace tracegap::formats

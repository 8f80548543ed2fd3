#include "host/io/models/flexfringe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "host/core/plain_text.hpp"
#include "tracegap/error.hpp"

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

std::optional<Halves> count_lists(std::string_view label) {
  const auto after_id = cut(label, "fin:");
  return after_id ? cut(after_id->after, "path:") : std::nullopt;
}

TraceCounts trace_counts(const Drawing& drawing, const DotGraph::Node& node) {
  TraceCounts counts;
  const auto lists = count_lists(node.label);
  if (!lists) return counts;
  for (const bool stops : {true, false}) {
    const std::string text = symbol_in(stops ? lists->before : lists->after);
    for (const std::string_view item : split(text, ",")) {
      // Some heuristics end the label with their own totals.
      const auto typed = cut(item, ":", true);
      if (!typed) continue;
      const auto count = to_number(trimmed(typed->after));
      if (!count || *count < 0)
        throw InputError(drawing.name, node.line, not_a_number(trimmed(typed->after)));
      if (*count == 0) continue;
      (stops ? counts.stops[std::string(trimmed(typed->before))] : counts.going_on) += *count;
      counts.total += *count;
    }
  }
  return counts;
}

struct CountedEdge {
  std::string symbol;
  double count = 0;
};

class CountedDrawing {
 public:
  explicit CountedDrawing(const Drawing& drawing) {
    for (const DotGraph::Node& node : drawing.states) states.push_back(trace_counts(drawing, node));
    std::vector<double> leaving(states.size());
    for (const DotGraph::Edge& edge : drawing.edges) {
      if (symbol_in(edge.label).find('\n') != std::string::npos) {
        throw InputError(drawing.name, edge.line,
                         "this edge has a guard on an attribute. Only finite machines are read.");
      }
      const auto halves = cut(trimmed(edge.label), " ", true);
      const auto count = halves ? to_count(halves->after) : std::nullopt;
      edges.push_back(
          {symbol_in(halves.value_or(Halves{}).before), static_cast<double>(count.value_or(0))});
      leaving[edge.from] += edges.back().count;
      edges_count = edges_count && count && leaving[edge.from] <= states[edge.from].going_on;
    }
    for (std::size_t i = 0; !edges_count && i < edges.size(); ++i)
      edges[i].symbol = symbol_in(drawing.edges[i].label);
  }

  std::vector<TraceCounts> states;
  std::vector<CountedEdge> edges;
  bool edges_count = true;
};

std::string stop_name(const std::string& type) {
  return fmt::format("(stops as {})", type);
}

/// The machine draws its own symbols, until it stops.
void add_generator(const Drawing& drawing, const CountedDrawing& counted, MachineFile& file) {
  std::vector<std::string> names = state_names(drawing);
  const auto end = static_cast<u32>(names.size());
  NameIndex taken(names);
  names.emplace_back("end");
  while (!taken.add(names.back())) names.back() += '_';
  file.states = Symbols(std::move(names));
  const u32 step = file.actions.index(kOnlyAction);
  const auto add = [&](u32 from, u32 to, std::string_view shown, double probability, u32 line) {
    file.edges.push_back({from, step, to, file.observations.index(shown), line, probability});
  };
  std::vector<double> drawn(end);
  for (std::size_t i = 0; i < counted.edges.size(); ++i) {
    const DotGraph::Edge& edge = drawing.edges[i];
    const auto& [symbol, count] = counted.edges[i];
    drawn[edge.from] += count;
    if (count > 0)
      add(edge.from, edge.to, symbol, count / counted.states[edge.from].total, edge.line);
  }
  for (u32 state = 0; state < end; ++state) {
    const auto& [stops, going_on, total] = counted.states[state];
    const u32 line = drawing.states[state].line;
    for (const auto& [type, count] : stops) add(state, end, stop_name(type), count / total, line);
    if (total == 0 || drawn[state] < going_on)
      add(state, end, kNotDrawn, total == 0 ? 1 : (going_on - drawn[state]) / total, line);
  }
  add(end, end, kStopped, 1, drawing.last_line);
}

/// The symbols are inputs, and each state shows whether a trace stops there. Returns what the start
/// shows.
std::vector<Weighted> add_follower(const Drawing& drawing, const CountedDrawing& counted,
                                   MachineFile& file) {
  file.states = Symbols(state_names(drawing));
  std::vector<std::vector<Weighted>> shown;
  for (const auto& [stops, going_on, total] : counted.states) {
    std::vector<Weighted>& row = shown.emplace_back();
    for (const auto& [type, count] : stops)
      row.push_back({file.observations.index(stop_name(type)), count / total});
    if (going_on > 0) row.push_back({file.observations.index(kGoesOn), going_on / total});
    if (total == 0) row.push_back({file.observations.index(kNotDrawn), 1});
  }
  for (std::size_t i = 0; i < counted.edges.size(); ++i) {
    const DotGraph::Edge& edge = drawing.edges[i];
    if (counted.edges[i].symbol.empty())
      throw InputError(drawing.name, edge.line, "this edge has no symbol. Give it one.");
    const u32 action = file.actions.index(counted.edges[i].symbol);
    for (const auto& [observation, probability] : shown[edge.to])
      file.edges.push_back({edge.from, action, edge.to, observation, edge.line, probability});
  }
  std::vector<Weighted>& at_start = shown[drawing.starts[0].to];
  consolidate(at_start);
  return at_start;
}

}  // namespace

bool is_flexfringe(const Drawing& drawing) {
  return drawing.kind.empty() && drawing.starts.size() == 1 &&
         count_lists(drawing.states[drawing.starts[0].to].label);
}

ModelData read_flexfringe(const Drawing& drawing, MachineFile file) {
  const CountedDrawing counted(drawing);
  const std::vector<Weighted> start{{drawing.starts[0].to, 1}};
  file.start = start;
  file.notes.push_back(fmt::format(
      "{}: FlexFringe's counts are read as probabilities. `dot_kind=dfa` or `dot_kind=moore` keeps "
      "only which types of trace stop where.",
      file.name));
  if (counted.edges_count) {
    add_generator(drawing, counted, file);
    return build_machine(std::move(file));
  }
  const std::vector<Weighted> at_start = add_follower(drawing, counted, file);
  ModelData model = build_machine(std::move(file));
  for (const auto& [observation, probability] : at_start)
    model.openings.push_back({observation, probability, start});
  return model;
}

void drop_flexfringe_counts(Drawing& drawing, DotKind kind, std::vector<std::string>& notes) {
  const CountedDrawing counted(drawing);
  std::set<std::string> types;
  for (const TraceCounts& counts : counted.states) {
    for (const auto& [type, count] : counts.stops) types.insert(type);
  }
  // As in Abbadingo's format, where 0 marks the words to reject.
  if (types.size() > 1) types.erase("0");
  if (kind == DotKind::kDfa && types.size() > 1) {
    throw InputError(
        drawing.name, drawing.first_line,
        "its traces have more types than accepted and rejected. Use `dot_kind=moore`.");
  }
  for (std::size_t state = 0; state < counted.states.size(); ++state) {
    const auto& stops = counted.states[state].stops;
    DotGraph::Node& node = drawing.states[state];
    std::string stopping;
    for (const auto& [type, count] : stops) stopping += stop_name(type);
    node.accepting = kind == DotKind::kDfa && !types.empty() && stops.contains(*types.begin());
    node.label = kind == DotKind::kDfa
                     ? node.id
                     : node.id + "|" + dot_escaped(stops.empty() ? kGoesOn : stopping);
  }
  for (std::size_t i = 0; i < counted.edges.size(); ++i)
    drawing.edges[i].label = dot_escaped(counted.edges[i].symbol);
  notes.push_back(drawing.name + ": FlexFringe's counts are left out.");
}

}  // namespace tracegap::formats

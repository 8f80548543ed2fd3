// The results of the duality commands, for people and for programs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "host/io/models/dot.hpp"
#include "host/report/fields.hpp"
#include "host/report/words.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/output.hpp"

namespace tracegap {
namespace report {
namespace {

const char* end_label(Machine::End end) {
  return std::array{"closed", "depth", "size"}[static_cast<std::size_t>(end)];
}

/// A dual's node is named by an experiment, and a double dual's by its states or the way to it.
std::string node_name(const Machine::Node& node) {
  if (!node.members.empty()) return list_names(node.members);
  return node.origin.empty()
             ? in_one_line(node.steps)
             : node.origin + (node.steps.empty() ? "" : " then " + in_one_line(node.steps));
}

std::string edge_label(const Machine::Edge& edge) {
  return edge.observation.empty() ? edge.action : edge.action + "/" + edge.observation;
}

/// The labels of the edges to each node.
std::map<std::size_t, std::vector<std::string>> edges_by_target(const Machine::Node& node) {
  std::map<std::size_t, std::vector<std::string>> labels;
  for (const Machine::Edge& edge : node.edges) labels[edge.node].push_back(edge_label(edge));
  return labels;
}

Json machine_json(const Machine& machine, Json json) {
  Json nodes = Json::array();
  for (const Machine::Node& node : machine.nodes) {
    Json edges = Json::array();
    for (const auto& [action, observation, next] : node.edges) {
      edges.push_back({{"action", action},
                       {"observation", observation.empty() ? Json() : Json(observation)},
                       {"node", next}});
    }
    nodes.push_back({{"steps", trace_json(node.steps)},
                     {"origin", node.origin.empty() ? Json() : Json(node.origin)},
                     {"members", node.members},
                     {"output", node.output.empty() ? Json() : Json(node.output)},
                     {"start", node.start},
                     {"predictions", node.predictions},
                     {"edges", edges}});
  }
  json["states"] = machine.nodes.size();
  json["closed"] = machine.end == Machine::End::kClosed;
  json["stopped"] = end_label(machine.end);
  json["depth"] = machine.depth;
  json["columns"] = machine.columns;
  json["nodes"] = std::move(nodes);
  return json;
}

}  // namespace

std::string as_text(const Predictions& matrix) {
  const std::size_t name_width =
      std::max<std::size_t>(std::ranges::max(matrix.states, {}, &std::string::size).size(), 5);
  std::vector<std::string> lines(matrix.states.size() + 2);
  const auto add_column = [&](std::size_t width, const std::string& heading, auto cell,
                              const std::string& foot) {
    lines.front() += fmt::format("{:<{}}", heading, width + 2);
    for (std::size_t state = 0; state < matrix.states.size(); ++state)
      lines[state + 1] += fmt::format("{:<{}}", cell(state), width + 2);
    lines.back() += fmt::format("{:<{}}", foot, width + 2);
  };
  add_column(
      name_width, "", [&](std::size_t state) { return printable(matrix.states[state]); }, "class");
  std::map<std::size_t, std::size_t> classes;
  for (std::size_t i = 0; i < matrix.experiments.size(); ++i) {
    const auto cell = [&](std::size_t state) {
      return fmt::format("{:.4g}", matrix.values[i][state]);
    };
    const std::string heading = printable(in_one_line(matrix.experiments[i]));
    std::size_t width = heading.size();
    for (std::size_t state = 0; state < matrix.states.size(); ++state)
      width = std::max(width, cell(state).size());
    add_column(
        width, heading, cell,
        std::to_string(
            classes.try_emplace(matrix.first_equivalent[i], classes.size() + 1).first->second));
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return fmt::format("{}\n\n{} in {}.\n", fmt::join(lines, "\n"),
                     counted(matrix.experiments.size(), "experiment", "experiments"),
                     counted(classes.size(), "class", "classes"));
}

Json fields_of(const Predictions& matrix) {
  Json experiments = Json::array();
  for (const Experiment& experiment : matrix.experiments)
    experiments.push_back(trace_json(experiment));
  return {
      {"states", matrix.states},
      {"experiments", experiments},
      {"values", matrix.values},
      {"first_equivalent", matrix.first_equivalent},
      {"classes", std::set(matrix.first_equivalent.begin(), matrix.first_equivalent.end()).size()}};
}

std::string as_csv(const Predictions& matrix) {
  std::vector<std::string> cells{"state"};
  for (const Experiment& experiment : matrix.experiments)
    cells.push_back(csv_cell(in_one_line(experiment)));
  std::string text = csv_row(cells);
  for (std::size_t state = 0; state < matrix.states.size(); ++state) {
    cells = {csv_cell(matrix.states[state])};
    for (const std::vector<double>& column : matrix.values)
      cells.push_back(fmt::format("{}", column[state]));
    text += csv_row(cells);
  }
  return text;
}

std::string as_text(const StateEquivalence& result, const std::string& first,
                    const std::string& second) {
  const auto& [separation, proved] = result;
  if (!separation && proved)
    return fmt::format("EQUIVALENT: no experiment, of any length, separates {} from {}\n",
                       printable(first), printable(second));
  if (!separation)
    return fmt::format(
               "EQUIVALENT: {} and {} agree up to the rounding of the model's entries; this is not "
               "a proof\n\n",
               printable(first), printable(second)) +
           row("Checked",
               "the experiments that 'tracegap equiv' tries, to within 1e-9 of their predictions");
  const int digits = digits_to_tell_apart(separation->p_first, separation->p_second);
  return "DIFFERENT: this is a shortest experiment that separates them\n\n" +
         row("Experiment", in_one_line(separation->experiment)) +
         row("Succeeds", fmt::format("{:<9.{}g} from {}", separation->p_first, digits, first)) +
         row("", fmt::format("{:<9.{}g} from {}", separation->p_second, digits, second));
}

Json fields_of(const StateEquivalence& result) {
  const auto& [separation, proved] = result;
  if (!separation)
    return {{"verdict", "equivalent"},
            {"proved", proved},
            {"experiment", nullptr},
            {"p_first", nullptr},
            {"p_second", nullptr}};
  return {{"verdict", "different"},
          {"proved", proved},
          {"experiment", trace_json(separation->experiment)},
          {"p_first", separation->p_first},
          {"p_second", separation->p_second}};
}

std::string as_text(const Machine& machine) {
  constexpr std::size_t kShown = 30;
  std::string text = fmt::format(
      "A machine with {}, {}\n\n", counted(machine.nodes.size(), "state", "states"),
      machine.end == Machine::End::kClosed ? "closed"
      : machine.end == Machine::End::kDepth
          ? fmt::format("cut at `depth={}`; `epsilon` may close it", machine.depth)
          : "cut at its size limit; raise `max_states` or `max_memory`, or give `epsilon`");
  for (std::size_t i = 0; i < std::min(kShown, machine.nodes.size()); ++i) {
    const Machine::Node& node = machine.nodes[i];
    std::vector<std::string> edges;
    for (const auto& [next, labels] : edges_by_target(node))
      edges.push_back(fmt::format("{} -> {}", fmt::join(labels, ","), next));
    text += line(fmt::format("{:>5}. [{}]{}  {}", i, node_name(node),
                             node.output.empty() ? "" : " shows " + node.output,
                             fmt::join(edges, "; ")));
  }
  return text +
         (machine.nodes.size() > kShown ? "       and more; `output` writes them all\n" : "");
}

Json fields_of(const Machine& machine) {
  return machine_json(machine, Json::object());
}

std::string machine_file(const Machine& machine) {
  return formats::json_line(
      machine_json(machine, {{"format", "tracegap-machine"}, {"version", 1}}));
}

std::string as_text(const Minimal& minimal, std::uint32_t horizon) {
  std::size_t before = 0;
  std::string merges;
  for (const std::vector<std::string>& members : minimal.classes) {
    before += members.size();
    if (members.size() > 1)
      merges += row(merges.empty() ? "Merged" : "", fmt::format("{}", fmt::join(members, ", ")));
  }
  if (minimal.cost)
    merges +=
        row("Cost", fmt::format("a divergence of {} from the original, at horizon {}",
                                certain_interval(minimal.cost->low, minimal.cost->high), horizon));
  return fmt::format("{}, from {}\n{}{}", counted(minimal.model.states().size(), "state", "states"),
                     grouped(before), merges.empty() ? "" : "\n", merges);
}

Json fields_of(const Minimal& minimal) {
  Json merged = Json::array();
  for (const std::vector<std::string>& members : minimal.classes) {
    if (members.size() > 1) merged.push_back(members);
  }
  const auto& cost = minimal.cost;
  return {{"states", minimal.model.states().size()},
          {"merged", merged},
          {"classes", minimal.classes},
          {"divergence", cost ? Json(cost->divergence) : Json()},
          {"interval", cost ? Json::array({cost->low, cost->high}) : Json()},
          {"notes", minimal.notes}};
}

std::string as_text(const Homing& homing) {
  if (homing.sequences.empty()) {
    if (homing.end == Machine::End::kClosed) return "There is no homing sequence, of any length.\n";
    return fmt::format(
        "There is no homing sequence of up to {}. The search stopped at {}.\n",
        counted(homing.depth, "action", "actions"),
        homing.end == Machine::End::kDepth ? "`depth`" : "`max_states` or `max_memory`");
  }
  if (homing.sequences[0].empty()) return "All states are equivalent, so no action is needed.\n";
  std::string text = fmt::format("A shortest homing sequence has {}:\n\n",
                                 counted(homing.sequences[0].size(), "action", "actions"));
  for (const std::vector<std::string>& sequence : homing.sequences)
    text += line(fmt::format("  {}", fmt::join(sequence, " ")));
  return text;
}

Json fields_of(const Homing& homing) {
  Json sequences = Json::array();
  for (const std::vector<std::string>& sequence : homing.sequences) sequences.push_back(sequence);
  return {{"sequences", sequences},
          {"stopped", homing.sequences.empty() ? end_label(homing.end) : "found"},
          {"depth", homing.depth}};
}

}  // namespace report

std::string dot_graph(const Machine& machine) {
  // More predictions than this would swamp a picture. The JSON has them all.
  constexpr std::size_t kShownColumns = 8;
  using formats::dot_escaped;
  std::string text = fmt::format(
      "digraph machine {{\nkind=\"drawing\";\nrankdir=LR;\nnode [shape=box, style=rounded];\n{}",
      machine.end == Machine::End::kClosed
          ? ""
          : fmt::format("label=\"cut at its {} limit\";\n", report::end_label(machine.end)));
  for (std::size_t i = 0; i < machine.nodes.size(); ++i) {
    const Machine::Node& node = machine.nodes[i];
    std::string label = "[" + dot_escaped(report::node_name(node)) + "]";
    if (!node.output.empty()) label += "\\nshows " + dot_escaped(node.output);
    for (std::size_t k = 0; machine.columns.size() <= kShownColumns && k < machine.columns.size();
         ++k) {
      label += fmt::format("\\n{}: {:.4g}", dot_escaped(machine.columns[k]), node.predictions[k]);
    }
    text += fmt::format("{} [label=\"{}\"{}];\n", i, label, node.start ? ", penwidth=2" : "");
    for (const auto& [next, labels] : report::edges_by_target(node)) {
      text += fmt::format("{} -> {} [label=\"{}\"];\n", i, next,
                          dot_escaped(fmt::format("{}", fmt::join(labels, ", "))));
    }
  }
  return text + "}\n";
}

}  // namespace tracegap

// The results of the duality commands, as text, CSV and dot.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "host/io/models/dot.hpp"
#include "host/report/fields.hpp"
#include "host/report/labels.hpp"
#include "host/report/words.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/output.hpp"

namespace tracegap {
namespace report {
namespace {

/// A dual's node is named by an experiment, and a double dual's by its states or the way to it.
std::string node_name(const Machine::Node& node) {
  if (!node.members.empty()) return list_names(node.members);
  return node.origin.empty()
             ? in_one_line(node.steps)
             : node.origin + (node.steps.empty() ? "" : " then " + in_one_line(node.steps));
}

/// The labels of the edges to each node.
std::map<std::size_t, std::vector<std::string>> edges_by_target(const Machine::Node& node) {
  std::map<std::size_t, std::vector<std::string>> labels;
  for (const Machine::Edge& edge : node.edges)
    labels[edge.node].push_back(edge.action + (edge.observation.empty() ? "" : "/") +
                                edge.observation);
  return labels;
}

}  // namespace

std::string as_text(const Predictions& matrix) {
  TextTable table{{""}};
  for (const std::string& state : matrix.states) table.push_back({state});
  table.push_back({"class"});
  std::map<std::size_t, std::size_t> classes;
  for (std::size_t i = 0; i < matrix.experiments.size(); ++i) {
    table.front().push_back(in_one_line(matrix.experiments[i]));
    for (std::size_t state = 0; state < matrix.states.size(); ++state)
      table[state + 1].push_back(fmt::format("{:.4g}", matrix.values[i][state]));
    classes.emplace(matrix.first_equivalent[i], classes.size() + 1);
    table.back().push_back(std::to_string(classes[matrix.first_equivalent[i]]));
  }
  return fmt::format("{}\n{} in {}.\n", columns_of(table),
                     counted(matrix.experiments.size(), "experiment", "experiments"),
                     counted(classes.size(), "class", "classes"));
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

std::string machine_file(const Machine& machine) {
  Json json{{"format", "tracegap-machine"}, {"version", 1}};
  for (Json fields = fields_of(machine); auto& field : fields.items())
    json[field.key()] = std::move(field.value());
  return formats::json_line(json);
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

}  // namespace report

std::string dot_graph(const Machine& machine) {
  // More predictions than this would swamp a picture. The JSON has them all.
  constexpr std::size_t kShownColumns = 8;
  using formats::dot_escaped;
  std::string text = fmt::format(
      "digraph machine {{\nkind=\"drawing\";\nrankdir=LR;\nnode [shape=box, style=rounded];\n{}",
      machine.end == Machine::End::kClosed
          ? ""
          : fmt::format("label=\"cut at its {} limit\";\n", report::label(machine.end)));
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

// What a graph's labels mean.

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "host/io/models/dot.hpp"
#include "host/io/models/registry.hpp"

namespace tracegap::formats {
namespace {

DotKind declared_kind(const DotGraph& graph) {
  const auto* named = std::find(kDotKinds.begin() + 1, kDotKinds.end(), graph.kind);
  graph.opening.check(
      named != kDotKinds.end(),
      "the graph's 'kind' is not one of a model. Name its kind with `dot_kind`: {}.",
      fmt::join(std::span(kDotKinds).subspan(1), ", "));
  return static_cast<DotKind>(named - kDotKinds.begin());
}

class DotReader {
 public:
  DotReader(const DotGraph& graph, DotKind kind, MachineFile file)
      : graph_(graph), kind_(kind), file_(std::move(file)) {}

  ModelData read() && {
    file_.has_probabilities = kind_ >= DotKind::kMdp;
    file_.sum_remedy = fmt::format(", or if its kind is not {}, give `dot_kind`", kind_name_);
    read_start();
    file_.states = Symbols(state_names(graph_));
    read_outputs();
    for (const DotGraph::Edge& edge : graph_.edges) read_edge(edge);
    note_what_is_left_out();
    file_.is_acceptor = kind_ == DotKind::kDfa;
    return build_machine(std::move(file_));
  }

 private:
  void note_what_is_left_out() {
    const auto note = [&](std::string_view text) {
      file_.note("read as the kind {}, so {}. `dot_kind` names another.", kind_name_, text);
    };
    const bool accepts = std::ranges::any_of(graph_.states, &DotGraph::Node::accepts);
    if (accepts && kind_ != DotKind::kDfa) note("which states accept is left out");
    if (!accepts && kind_ == DotKind::kDfa) note("with no accepting state it rejects every word");
    if ((file_.outputs.empty() || kind_ == DotKind::kDfa) && !labels_are_names(graph_))
      note("its nodes' labels are taken for names, and are not shown");
    if (slash_.last)
      note("the last slash of a label begins the output, as the first leaves inputs unclear");
    if (kind_ == DotKind::kMdp && graph_.kind.empty() &&
        std::ranges::all_of(file_.actions.names(),
                            [](auto& name) { return name.find('/') < name.size(); }))
      note("its nodes' labels are outputs, and the slashes are part of its inputs");
  }

  static double chance_in(std::string_view part, const Location& where) {
    return where.as_probability(where.read_number(trimmed(part), true));
  }

  void read_start() {
    const std::vector<DotGraph::Edge>& starts = graph_.starts;
    // A lone edge may have a stray label, but a probability there says that others are missing.
    const bool weighted = file_.has_probabilities &&
                          (starts.size() > 1 || to_fraction(trimmed(starts[0].label)).has_value());
    std::vector<Weighted>& start = file_.start;
    Digits digits;
    for (const DotGraph::Edge& edge : starts) {
      start.push_back({edge.to, weighted ? chance_in(edge.label, file_.end.at(edge.line)) : 1});
      digits.add(digits_of(edge.label));
    }
    if (const auto fault = sum_fault(start, digits); weighted && fault)
      file_.end.at(starts.back().line).fail("the start distribution sums {}.", *fault);
    std::erase_if(start, [](const Weighted& entry) { return entry.weight <= 0; });
    consolidate(start);
    if (!weighted) normalise(start);
    file_.nondeterministic_start = !weighted && start.size() > 1;
  }

  static u32 symbol(logs::Dictionary& list, std::string_view part) {
    const std::string name = symbol_in(part);
    return list.intern(name.empty() ? "(empty)" : name);
  }

  void read_outputs() {
    if (kind_ == DotKind::kMealy || kind_ == DotKind::kStochasticMealy) return;
    if (kind_ == DotKind::kDfa) {
      file_.observations.intern(kReject);
      file_.observations.intern(kAccept);
    }
    const auto after_names = kind_ == DotKind::kMoore ? outputs_after_names(graph_) : std::nullopt;
    for (const DotGraph::Node& node : graph_.states) {
      file_.outputs.push_back(
          kind_ == DotKind::kDfa
              ? (node.accepts() ? 1 : 0)
              : symbol(file_.observations,
                       after_names ? (*after_names)[file_.outputs.size()] : lone_output(node)));
    }
  }

  /// Where the labels have no one form, a Moore machine's bar still ends a name.
  [[nodiscard]] std::string_view lone_output(const DotGraph::Node& node) {
    const auto halves = cut(node.label, "|");
    if (kind_ != DotKind::kMoore || !halves) return node.label;
    if (!std::exchange(names_noted_, true))
      file_.notes.push_back(file_.end.at(node.line).note(
          "what comes before a bar is taken for the state's name, and is not shown."));
    const auto braced = cut(halves->after, "}", true);
    return braced && trimmed(node.label).starts_with('{') ? braced->before : halves->after;
  }

  void read_edge(const DotGraph::Edge& drawn) {
    MachineEdge& edge =
        file_.edges.emplace_back(MachineEdge{drawn.from, 0, drawn.to, 0, drawn.line});
    std::string_view label = drawn.label;
    const Location where = file_.end.at(edge.line);
    const auto take_after = [&](std::string_view sign, bool last, std::string_view what) {
      const auto halves = cut(label, sign, last);
      if (!halves) {
        where.fail(
            "the label '{:.40}' has no '{}' and {}, which this kind of machine ({}) needs. Add "
            "them, or give `dot_kind`.",
            drawn.label, sign, what, kind_name_);
      }
      label = halves->before;
      return halves->after;
    };
    if (file_.has_probabilities) {
      const std::string_view chance = kind_ == DotKind::kMarkovChain
                                          ? std::exchange(label, kOnlyAction)
                                          : take_after(":", true, "probability");
      edge.probability = chance_in(chance, where);
      edge.digits = digits_of(trimmed(chance));
    }
    if (file_.outputs.empty())
      edge.observation = symbol(file_.observations, take_after(slash_.text, slash_.last, "output"));
    where.check(!trimmed(label).empty(),
                "this edge has no input. Give it one, as in [label=\"a\"].");
    edge.action = symbol(file_.actions, label);
  }

  const DotGraph& graph_;
  DotKind kind_;
  std::string_view kind_name_ = kDotKinds[static_cast<std::size_t>(kind_)];
  LabelSlash slash_ = evident_slash(graph_, kind_);
  bool names_noted_ = false;
  MachineFile file_;
};

ModelData read_dot(const FileBytes& text, const std::string& name, const ReadOptions& options) {
  DotGraph graph = as_machine(parse_dot(text.bytes, name));
  MachineFile file;
  file.end = {name, graph.last_line};
  DotKind kind = options.dot_kind;
  if (is_flexfringe(graph)) {
    if (kind != DotKind::kDfa && kind != DotKind::kMoore)
      return read_flexfringe(graph, std::move(file));
    drop_flexfringe_counts(graph, kind);
    file.note("FlexFringe's counts are left out.");
  }
  refuse_stacks(graph);
  if (kind == DotKind::kAuto)
    kind = graph.kind.empty() ? evident_kind(graph) : declared_kind(graph);
  return DotReader(graph, kind, std::move(file)).read();
}

}  // namespace

ModelFormat dot_format() {
  return {"dot", ".dot", looks_like_dot, read_dot, write_dot};
}

}  // namespace tracegap::formats

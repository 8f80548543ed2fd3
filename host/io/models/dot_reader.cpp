// What a graph's labels mean.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/dot.hpp"
#include "host/io/models/dot_kind.hpp"
#include "host/io/models/flexfringe.hpp"
#include "host/io/models/machine.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

DotKind declared_kind(const Drawing& drawing) {
  const std::vector<std::string> names = dot_kind_names();
  const auto named = std::ranges::find(names, drawing.kind);
  if (named != names.end() && named != names.begin())
    return static_cast<DotKind>(named - names.begin());
  throw InputError(drawing.name, drawing.first_line,
                   fmt::format("the graph's 'kind' is not one of a model. Name its kind with "
                               "`dot_kind`: {}.",
                               list_names(std::span(names).subspan(1))));
}

class DotReader {
 public:
  DotReader(const Drawing& drawing, DotKind kind, MachineFile file)
      : drawing_(drawing),
        kind_(kind),
        slash_(evident_slash(drawing, kind)),
        file_(std::move(file)) {}

  ModelData read() && {
    file_.has_probabilities = kind_ >= DotKind::kMdp;
    file_.sum_remedy = fmt::format(", or if its kind is not {}, give `dot_kind`", kind_name());
    read_start();
    std::vector<std::string> names = state_names(drawing_);
    read_outputs();
    for (const DotGraph::Edge& edge : drawing_.edges) read_edge(edge);
    note_what_is_left_out();
    if (kind_ == DotKind::kDfa) add_rejecting_sink(names);
    file_.states = Symbols(std::move(names));
    return build_machine(std::move(file_));
  }

 private:
  [[noreturn]] void fail(u32 line, const std::string& message) const {
    throw InputError(file_.name, line, message);
  }

  [[nodiscard]] std::string kind_name() const {
    return dot_kind_names()[static_cast<std::size_t>(kind_)];
  }

  void note_what_is_left_out() {
    const auto note = [&](std::string_view text) {
      file_.notes.push_back(fmt::format("{}: read as the kind {}, so {}. `dot_kind` names another.",
                                        file_.name, kind_name(), text));
    };
    const bool accepts = std::ranges::any_of(drawing_.states, &DotGraph::Node::accepting);
    if (accepts && kind_ != DotKind::kDfa) note("which states accept is left out");
    if (!accepts && kind_ == DotKind::kDfa) note("with no accepting state it rejects every word");
    if ((file_.outputs.empty() || kind_ == DotKind::kDfa) && !labels_are_names(drawing_))
      note("its nodes' labels are taken for names, and are not shown");
    if (slash_.last)
      note("the last slash of a label begins the output, as the first leaves inputs unclear");
    if (kind_ == DotKind::kMdp && drawing_.kind.empty() &&
        std::ranges::all_of(file_.actions.names(), [](const std::string& name) {
          return name.find('/') != std::string::npos;
        }))
      note("its nodes' labels are outputs, and the slashes are part of its inputs");
  }

  [[nodiscard]] double chance_in(std::string_view part, u32 line) const {
    const auto chance = to_fraction(trimmed(part));
    if (!chance) fail(line, not_a_number(trimmed(part)));
    if (!is_probability(*chance))
      fail(line, fmt::format("{} is not a probability. Write one from 0 to 1.", *chance));
    return *chance;
  }

  void read_start() {
    const std::vector<DotGraph::Edge>& starts = drawing_.starts;
    // A lone edge may have a stray label, but a probability there says that others are missing.
    const bool weighted = file_.has_probabilities &&
                          (starts.size() > 1 || to_fraction(trimmed(starts[0].label)).has_value());
    std::vector<Weighted> start;
    Digits digits;
    for (const DotGraph::Edge& edge : starts) {
      start.push_back({edge.to, weighted ? chance_in(edge.label, edge.line) : 1});
      digits.add(digits_of(edge.label));
    }
    if (const auto fault = sum_fault(start, digits); weighted && fault)
      fail(starts.back().line, fmt::format("the start distribution sums {}.", *fault));
    std::erase_if(start, [](const Weighted& entry) { return entry.weight <= 0; });
    consolidate(start);
    if (!weighted) normalise(start);
    file_.nondeterministic_start = !weighted && start.size() > 1;
    file_.start = std::move(start);
  }

  static u32 symbol(NameList& list, std::string_view part) {
    const std::string name = symbol_in(part);
    return list.index(name.empty() ? "(empty)" : name);
  }

  void read_outputs() {
    if (kind_ == DotKind::kMealy || kind_ == DotKind::kStochasticMealy) return;
    if (kind_ == DotKind::kDfa) {
      file_.observations.index(kReject);
      file_.observations.index(kAccept);
    }
    const auto after_names =
        kind_ == DotKind::kMoore ? outputs_after_names(drawing_) : std::nullopt;
    for (const DotGraph::Node& node : drawing_.states) {
      file_.outputs.push_back(
          kind_ == DotKind::kDfa
              ? (node.accepting ? 1 : 0)
              : symbol(file_.observations,
                       after_names ? (*after_names)[file_.outputs.size()] : lone_output(node)));
    }
  }

  /// Where the labels have no one form, a Moore machine's bar still ends a name.
  [[nodiscard]] std::string_view lone_output(const DotGraph::Node& node) {
    const auto halves = cut(node.label, "|");
    if (kind_ != DotKind::kMoore || !halves) return node.label;
    if (!std::exchange(names_noted_, true)) {
      file_.notes.push_back(fmt::format(
          "{}:{}: what comes before a bar is taken for the state's name, and is not shown.",
          file_.name, node.line));
    }
    const auto braced = cut(halves->after, "}", true);
    return braced && trimmed(node.label).starts_with('{') ? braced->before : halves->after;
  }

  void read_edge(const DotGraph::Edge& drawn) {
    MachineEdge& edge =
        file_.edges.emplace_back(MachineEdge{drawn.from, 0, drawn.to, 0, drawn.line});
    std::string_view label = drawn.label;
    const auto take_after = [&](std::string_view sign, bool last, std::string_view what) {
      const auto halves = cut(label, sign, last);
      if (!halves) {
        fail(edge.line, fmt::format("the label '{}' has no '{}' and {}, which this kind of machine "
                                    "({}) needs. Add them, or give `dot_kind`.",
                                    drawn.label.substr(0, 40), sign, what, kind_name()));
      }
      label = halves->before;
      return halves->after;
    };
    if (file_.has_probabilities) {
      const std::string_view chance = kind_ == DotKind::kMarkovChain
                                          ? std::exchange(label, kOnlyAction)
                                          : take_after(":", true, "probability");
      edge.probability = chance_in(chance, edge.line);
      edge.digits = digits_of(trimmed(chance));
    }
    if (file_.outputs.empty())
      edge.observation = symbol(file_.observations, take_after(slash_.text, slash_.last, "output"));
    if (trimmed(label).empty())
      fail(edge.line, "this edge has no input. Give it one, as in [label=\"a\"].");
    edge.action = symbol(file_.actions, label);
  }

  /// An acceptor rejects a word that it has no path for.
  void add_rejecting_sink(std::vector<std::string>& names) {
    const auto sink = static_cast<u32>(names.size());
    const std::size_t actions = file_.actions.size();
    if (sink * actions > limits::kTableEntries) return;
    std::vector<bool> offered(sink * actions);
    for (const MachineEdge& edge : file_.edges) offered[edge.state * actions + edge.action] = true;
    if (std::count(offered.begin(), offered.end(), false) == 0) return;
    offered.resize(offered.size() + actions);
    for (std::size_t row = 0; row < offered.size(); ++row) {
      if (!offered[row])
        file_.edges.push_back(
            {static_cast<u32>(row / actions), static_cast<u32>(row % actions), sink, 0, 0});
    }
    NameIndex taken(names);
    names.emplace_back("sink");
    while (!taken.add(names.back())) names.back() += '_';
    file_.outputs.push_back(0);
    file_.notes.push_back(
        fmt::format("{}: missing edges lead to a rejecting state, '{}', which was added.",
                    file_.name, names.back()));
  }

  const Drawing& drawing_;
  DotKind kind_;
  Slash slash_;
  bool names_noted_ = false;
  MachineFile file_;
};

}  // namespace

ModelData read_dot(std::string_view text, const std::string& name, const ReadOptions& options) {
  DotGraph graph = parse_dot(text, name);
  MachineFile file;
  file.name = name;
  file.last_line = graph.last_line;
  if (!graph.unread.empty()) {
    throw InputError(
        name, 0,
        fmt::format("these attributes may carry behaviour, but are not read: {}. Put "
                    "what they mean in the labels, or remove them.",
                    list_names(std::vector(graph.unread.begin(), graph.unread.end()))));
  }
  Drawing drawing = drawing_of(std::move(graph), name);
  DotKind kind = options.dot_kind;
  if (is_flexfringe(drawing)) {
    if (kind != DotKind::kDfa && kind != DotKind::kMoore)
      return read_flexfringe(drawing, std::move(file));
    drop_flexfringe_counts(drawing, kind, file.notes);
  }
  refuse_stacks(drawing);
  if (kind == DotKind::kAuto)
    kind = drawing.kind.empty() ? evident_kind(drawing) : declared_kind(drawing);
  return DotReader(drawing, kind, std::move(file)).read();
}

}  // namespace tracegap::formats

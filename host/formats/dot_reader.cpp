// What a graph's labels mean.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "host/base/limits.hpp"
#include "host/formats/dot.hpp"
#include "host/formats/machine.hpp"
#include "host/formats/text.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

constexpr std::size_t kAbsent = std::string_view::npos;

/// The first or the last place of a sign that has no backslash before it.
std::size_t find_sign(std::string_view label, char sign, bool last = false) {
  std::size_t found = kAbsent;
  for (std::size_t at = 0; at < label.size() && (last || found == kAbsent); ++at) {
    if (label[at] == sign) found = at;
    if (label[at] == '\\') ++at;
  }
  return found;
}

/// Without blanks round it, or escapes in it.
std::string symbol_in(std::string_view part) {
  std::string text;
  std::size_t kept = 0;
  for (std::size_t at = part.find_first_not_of(" \t\r\n"); at < part.size(); ++at) {
    const bool escaped = part[at] == '\\' && at + 1 < part.size();
    const char c = part[escaped ? ++at : at];
    text += escaped && c == 'n' ? '\n' : escaped && c == 'r' ? '\r' : c;
    if (escaped || static_cast<unsigned char>(c) > ' ') kept = text.size();
  }
  return text.substr(0, kept);
}

/// LearnLib's HTML label is "a | b<br />output". This gives "a/output" and "b/output".
std::vector<std::string> plain_labels(std::string_view html) {
  const auto text_in = [](std::string_view part) {
    constexpr std::array<std::pair<std::string_view, char>, 4> kEntities{
        {{"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&amp;", '&'}}};
    std::string text;
    for (part = trimmed(part); !part.empty();) {
      const auto* entity = std::ranges::find_if(
          kEntities, [&](const auto& each) { return part.starts_with(each.first); });
      text += entity != kEntities.end() ? entity->second : part[0];
      part.remove_prefix(entity != kEntities.end() ? entity->first.size() : 1);
    }
    return dot_escaped(text);
  };
  const std::size_t tag = lowercase(html).find("<br");
  if (tag == kAbsent) return {std::string(html)};
  const std::string output = text_in(html.substr(html.find('>', tag) + 1));
  const std::vector<std::string_view> inputs = split(html.substr(0, tag), "|");
  if (inputs.empty() || inputs.size() * output.size() > 1 << 20) return {""};
  std::vector<std::string> labels;
  labels.reserve(inputs.size());
  for (const std::string_view input : inputs) labels.push_back(text_in(input) + "/" + output);
  return labels;
}

bool reads_as_chance(std::string_view word) {
  std::string digits(trimmed(word));
  std::ranges::replace(digits, ',', '.');
  return to_fraction(digits).value_or(2) <= 1.5;
}

class DotReader {
 public:
  DotReader(DotGraph graph, const std::string& name) : graph_(std::move(graph)) {
    file_.name = name;
    file_.last_line = graph_.last_line;
    for (const DotGraph::Node& node : graph_.nodes) {
      state_of_.push_back(static_cast<u32>(states_.size()));
      if (!is_start(node)) states_.push_back(&node);
    }
    for (const DotGraph::Edge& edge : graph_.edges) {
      if (is_start(graph_.nodes[edge.to]))
        fail(edge.line, "an edge cannot lead into the start marker. Turn it round.");
      if (is_start(graph_.nodes[edge.from])) {
        starts_.push_back(edge);
        continue;
      }
      for (std::string& label : edge.is_html ? plain_labels(edge.label) : std::vector{edge.label}) {
        edges_.push_back(
            {state_of_[edge.from], state_of_[edge.to], std::move(label), false, edge.line});
      }
    }
  }

  ModelData read(DotKind asked) && {
    refuse_stacks();
    kind_ = asked != DotKind::kAuto ? asked
            : graph_.kind.empty()   ? evident_kind()
                                    : declared_kind();
    file_.has_probabilities = kind_ >= DotKind::kMdp;
    read_start();
    std::vector<std::string> names = state_names();
    read_outputs();
    for (const DotGraph::Edge& edge : edges_) read_edge(edge);
    if (kind_ == DotKind::kDfa) add_rejecting_sink(names);
    file_.states = Symbols(std::move(names));
    return build_machine(std::move(file_));
  }

 private:
  [[noreturn]] void fail(u32 line, const std::string& message) const {
    throw InputError(file_.name, line, message);
  }

  [[noreturn]] void ask_for_kind(u32 line, std::string_view doubt) const {
    fail(line, fmt::format("{}. Name its kind with `dot_kind`: dfa, moore, mealy, mdp, "
                           "stochastic-mealy or markov-chain.",
                           doubt));
  }

  static bool is_start(const DotGraph::Node& node) {
    return same_but_for_case(std::string_view(node.id).substr(0, 7), "__start");
  }

  void refuse_stacks() const {
    if (std::ranges::none_of(states_, &DotGraph::Node::accepting)) return;
    for (const DotGraph::Edge& edge : edges_) {
      const std::size_t slash = find_sign(edge.label, '/');
      const std::string effect =
          slash == kAbsent ? "" : lowercase(symbol_in(edge.label.substr(slash + 1)));
      if (!effect.starts_with("push(") && !effect.starts_with("pop(")) continue;
      fail(edge.line,
           "this edge uses a stack, so this is a pushdown automaton. Only finite machines are "
           "read.");
    }
  }

  [[nodiscard]] DotKind declared_kind() const {
    const std::vector<std::string> names = dot_kind_names();
    const auto named = std::ranges::find(names, graph_.kind);
    if (named == names.end() || named == names.begin())
      ask_for_kind(graph_.first_line, "the graph's 'kind' is not one of a model");
    return static_cast<DotKind>(named - names.begin());
  }

  // Most edges decide, so that a mistyped one is reported rather than changing the kind.
  [[nodiscard]] DotKind evident_kind() const {
    const auto mostly = [&](auto holds) {
      return 2 * std::ranges::count_if(edges_, holds, &DotGraph::Edge::label) > std::ssize(edges_);
    };
    const bool accepts = std::ranges::any_of(states_, &DotGraph::Node::accepting);
    const bool has_bars = std::ranges::any_of(
        states_, [](const auto* node) { return find_sign(node->label, '|') != kAbsent; });
    const bool has_slashes = mostly([](const std::string& label) {
      return find_sign(label, '/') < find_sign(label, ':', true);
    });
    const bool has_chances = mostly([](const std::string& label) {
      const std::size_t colon = find_sign(label, ':', true);
      return colon != kAbsent && reads_as_chance(label.substr(colon + 1));
    });
    if (has_chances) return has_slashes ? DotKind::kStochasticMealy : DotKind::kMdp;
    if (!accepts && !has_bars && mostly(reads_as_chance) &&
        std::ranges::any_of(edges_,
                            [](const auto& edge) { return !to_count(trimmed(edge.label)); })) {
      return DotKind::kMarkovChain;
    }
    if (has_slashes && (accepts || has_bars))
      ask_for_kind(graph_.first_line, "both its edges and its nodes seem to have outputs");
    if (has_slashes) return DotKind::kMealy;
    if (has_bars) return DotKind::kMoore;
    if (accepts) return DotKind::kDfa;
    std::set<std::string_view> labels;
    for (const DotGraph::Node* node : states_) labels.insert(node->label);
    if (labels.size() < states_.size()) return DotKind::kMoore;
    if (std::ranges::all_of(states_, [](const auto* node) { return node->label == node->id; }))
      return DotKind::kDfa;
    ask_for_kind(graph_.first_line, "its nodes' labels could be names or outputs");
  }

  [[nodiscard]] double chance_in(std::string_view part, u32 line) const {
    const auto chance = to_fraction(trimmed(part));
    if (!chance) fail(line, not_a_number(trimmed(part)));
    if (!is_probability(*chance))
      fail(line, fmt::format("{} is not a probability. Write one from 0 to 1.", *chance));
    return *chance;
  }

  void read_start() {
    if (starts_.empty())
      fail(graph_.last_line,
           "no state is marked as the start. Add an edge such as '__start0 -> s0'.");
    const bool weighted = starts_.size() > 1 && file_.has_probabilities;
    double sum = 0;
    for (const DotGraph::Edge& edge : starts_) {
      const double chance = weighted ? chance_in(edge.label, edge.line) : 1;
      if (chance > 0) file_.start.push_back({state_of_[edge.to], chance});
      sum += chance;
    }
    if (weighted && !sums_to_one(sum))
      fail(starts_.back().line,
           fmt::format("the start's edges sum to {:.9g}. Make them sum to 1.", sum));
    consolidate(file_.start);
    if (!weighted) normalise(file_.start);
    file_.nondeterministic_start = !weighted && file_.start.size() > 1;
  }

  [[nodiscard]] std::vector<std::string> state_names() const {
    std::vector<std::string> names;
    NameIndex taken;
    for (const DotGraph::Node* node : states_) {
      const std::string id = symbol_in(node->id);
      names.push_back(id);
      while (names.back().empty() || !taken.add(names.back()))
        names.back() += fmt::format("_{}", names.size());
    }
    return names;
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
    for (const DotGraph::Node* node : states_) {
      std::string_view label = node->label;
      if (const std::size_t bar = find_sign(label, '|');
          kind_ == DotKind::kMoore && bar != kAbsent) {
        label = label.substr(
            0, trimmed(label).starts_with('{') ? find_sign(label, '}', true) : kAbsent);
        label.remove_prefix(std::min(bar + 1, label.size()));
      }
      file_.outputs.push_back(kind_ == DotKind::kDfa ? (node->accepting ? 1 : 0)
                                                     : symbol(file_.observations, label));
    }
  }

  void read_edge(const DotGraph::Edge& drawn) {
    MachineEdge& edge =
        file_.edges.emplace_back(MachineEdge{drawn.from, 0, drawn.to, 0, drawn.line});
    std::string_view label = drawn.label;
    const auto take_after = [&](char sign, bool last, std::string_view what) {
      const std::size_t at = find_sign(label, sign, last);
      if (at == kAbsent) {
        fail(edge.line, fmt::format("the label '{}' has no '{}' and {}, which this kind of machine "
                                    "({}) needs. Add them, or give `dot_kind`.",
                                    drawn.label.substr(0, 40), sign, what,
                                    dot_kind_names()[static_cast<std::size_t>(kind_)]));
      }
      return std::exchange(label, label.substr(0, at)).substr(at + 1);
    };
    if (kind_ == DotKind::kMarkovChain) {
      edge.probability = chance_in(std::exchange(label, kOnlyAction), edge.line);
    } else if (file_.has_probabilities) {
      edge.probability = chance_in(take_after(':', true, "probability"), edge.line);
    }
    if (file_.outputs.empty())
      edge.observation = symbol(file_.observations, take_after('/', false, "output"));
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

  DotGraph graph_;
  std::vector<const DotGraph::Node*> states_;
  std::vector<u32> state_of_;  ///< By node.
  std::vector<DotGraph::Edge> starts_;
  std::vector<DotGraph::Edge> edges_;  ///< Between states, with one input each.
  DotKind kind_ = DotKind::kAuto;
  MachineFile file_;
};

}  // namespace

ModelData read_dot(std::string_view text, const std::string& name, const ReadOptions& options) {
  return DotReader(parse_dot(text, name), name).read(options.dot_kind);
}

}  // namespace tracegap::formats

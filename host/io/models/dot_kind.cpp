// A dot file does not say what machine it draws. Any one label may mislead, since symbols may hold
// the signs that part a label, so each question here is put to the whole file.
#include <algorithm>
#include <map>
#include <set>

#include "host/io/models/dot.hpp"

namespace tracegap::formats {
namespace {

using Node = DotGraph::Node;
using Edge = DotGraph::Edge;

/// A mistyped one counts too, so that it is reported and does not change the kind.
std::optional<double> chance_like(std::string_view word) {
  constexpr double kLargestSlip = 1.5;
  std::string digits(trimmed(word));
  std::ranges::replace(digits, ',', '.');
  const auto value = to_fraction(digits);
  return value && *value <= kLargestSlip ? value : std::nullopt;
}

/// A label as its input and its probability.
std::optional<LabelHalves> with_chance(std::string_view label, bool is_chain) {
  const auto halves = is_chain ? LabelHalves{"", label} : cut(label, ":", true);
  return halves && chance_like(halves->after) ? halves : std::nullopt;
}

/// Whether, read in this way, each input of each state has one edge, or edges that sum to 1.
bool rows_are_whole(const DotGraph& graph, DotKind kind, LabelSlash slash = {}) {
  std::map<std::pair<u32, std::string_view>, std::pair<std::vector<Weighted>, Digits>> rows;
  for (const Edge& edge : graph.edges) {
    std::optional<LabelHalves> weighted = LabelHalves{edge.label, "1"};
    if (kind >= DotKind::kMdp) weighted = with_chance(edge.label, kind == DotKind::kMarkovChain);
    if (!weighted) return false;
    std::optional<LabelHalves> parts = weighted;
    if (kind == DotKind::kMealy || kind == DotKind::kStochasticMealy) {
      parts = cut(weighted->before, slash.text, slash.last);
      if (!parts || trimmed(parts->before).empty()) return false;
    }
    auto& [row, digits] = rows[{edge.from, trimmed(parts->before)}];
    row.push_back({edge.to, chance_like(weighted->after).value_or(0)});
    digits.add(digits_of(weighted->after));
  }
  return std::ranges::none_of(rows, [](const auto& row) {
    return sum_fault(row.second.first, row.second.second).has_value();
  });
}

template <class Holds>
std::size_t count_labels(const DotGraph& graph, Holds holds) {
  return static_cast<std::size_t>(std::ranges::count_if(graph.edges, holds, &Edge::label));
}

std::size_t count_cut_by(const DotGraph& graph, std::string_view separator) {
  return count_labels(graph, [&](std::string_view label) { return !!cut(label, separator); });
}

std::string_view without_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

bool labels_repeat(const DotGraph& graph) {
  std::set<std::string_view> labels;
  for (const Node& node : graph.states) labels.insert(node.label);
  return labels.size() < graph.states.size();
}

bool labels_are_ids(const DotGraph& graph) {
  return std::ranges::all_of(graph.states, [](auto& node) { return node.label == node.id; });
}

bool labels_say_nothing(const DotGraph& graph) {
  return labels_are_ids(graph) ||
         std::ranges::all_of(graph.states, [](auto& node) { return trimmed(node.label).empty(); });
}

/// Whether every node has a bar, and what comes before it is a name of its own or says nothing.
bool bars_end_names(const DotGraph& graph) {
  std::set<std::string_view> names;
  for (const Node& node : graph.states) {
    const auto halves = cut(node.label, "|");
    if (!halves || node.label == node.id) return false;
    names.insert(halves->before);
  }
  return names.size() == 1 || names.size() == graph.states.size();
}

/// Whether, as in "GET /home", a slash seems to begin a word and not to part two.
bool has_paths(const DotGraph& graph) {
  return count_labels(graph, [](std::string_view label) {
           const auto halves = cut(label, "/");
           return halves && halves->before.ends_with(' ') && !halves->after.starts_with(' ') &&
                  !cut(label, " / ");
         }) > 0;
}

/// How the numbers that may be probabilities are written.
struct Chances {
  bool mostly = false;  ///< Most edges have one.
  bool has_decimal = false;
  bool has_fraction = false;  ///< One between 0 and 1.
  bool all_one = true;

  Chances(const DotGraph& graph, bool is_chain) {
    std::size_t count = 0;
    for (const Edge& edge : graph.edges) {
      const auto halves = with_chance(edge.label, is_chain);
      if (!halves) continue;
      const double value = chance_like(halves->after).value_or(0);
      const bool is_decimal = halves->after.find_first_of(".,eE") != std::string_view::npos;
      has_decimal = has_decimal || is_decimal;
      has_fraction = has_fraction || (!is_decimal && value > 0 && value < 1);
      all_one = all_one && trimmed(halves->after) == "1";
      ++count;
    }
    mostly = 2 * count > graph.edges.size();
  }
};

class KindFinder {
 public:
  explicit KindFinder(const DotGraph& graph) : graph_(graph) {}

  [[nodiscard]] DotKind find() const {
    for (const bool is_chain : {false, true}) {
      const Chances chances(graph_, is_chain);
      if (!chances.mostly) continue;
      const DotKind kind = is_chain ? DotKind::kMarkovChain : mdp_or_mealy();
      if (are_probabilities(chances, kind)) return kind;
    }
    return kind_without_probabilities();
  }

 private:
  [[noreturn]] void ask_for_kind(std::string_view doubt) const {
    graph_.opening.fail(
        "{}. Name its kind with `dot_kind`: dfa, moore, mealy, mdp, stochastic-mealy or "
        "markov-chain.",
        doubt);
  }

  [[nodiscard]] bool is_whole(DotKind kind) const {
    return rows_are_whole(graph_, kind, evident_slash(graph_, kind));
  }

  [[nodiscard]] DotKind mdp_or_mealy() const {
    const std::size_t slashes = count_labels(graph_, [](std::string_view label) {
      const auto halves = cut(label, ":", true);
      return halves && cut(halves->before, "/");
    });
    if (2 * slashes <= graph_.edges.size()) return DotKind::kMdp;
    // Labels that only name the states would make an MDP that shows its state.
    const bool may_be_mealy = slashes == graph_.edges.size() && is_whole(DotKind::kStochasticMealy);
    if (!is_whole(DotKind::kMdp))
      return may_be_mealy || named_ ? DotKind::kStochasticMealy : DotKind::kMdp;
    return may_be_mealy && labels_say_nothing(graph_) ? DotKind::kStochasticMealy : DotKind::kMdp;
  }

  [[nodiscard]] bool are_probabilities(const Chances& chances, DotKind kind) const {
    if (chances.has_decimal && !accepts_ && !is_moore_) return true;
    const bool sums = is_whole(kind);
    if (accepts_ || is_moore_) {
      if (sums && (chances.has_decimal || chances.has_fraction))
        ask_for_kind(
            "its nodes are those of a machine without probabilities, but its edges seem "
            "to have them");
      return false;
    }
    const bool may_be_mealy = all_slashed_ && named_ && is_whole(DotKind::kMealy);
    if (chances.has_fraction) {
      if (sums && may_be_mealy)
        ask_for_kind("a slash on its edges could part a fraction, or input and output");
      // A non-deterministic Mealy machine over digits, or else a mistyped fraction.
      const bool over_digits = named_ && all_slashed_ && kind == DotKind::kMarkovChain;
      return sums || (!may_be_mealy && !over_digits);
    }
    if (!sums || kind == DotKind::kMarkovChain) return false;
    if (!chances.all_one && !all_slashed_)
      ask_for_kind("the 0 and 1 on its edges could be probabilities, or part of the inputs");
    return chances.all_one;
  }

  [[nodiscard]] DotKind kind_without_probabilities() const {
    const bool all_spaced = all_slashed_ && count_cut_by(graph_, " / ") == slashes_;
    if ((is_moore_ && all_spaced) || (accepts_ && all_slashed_ && !is_moore_))
      ask_for_kind("both its edges and its nodes seem to have outputs");
    if (is_moore_) return DotKind::kMoore;
    if (accepts_) return DotKind::kDfa;
    const bool has_bars =
        std::ranges::any_of(graph_.states, [](const Node& node) { return !!cut(node.label, "|"); });
    if (all_slashed_) {
      if ((!named_ && (labels_repeat(graph_) || has_bars)) ||
          (has_paths(graph_) && !labels_say_nothing(graph_)))
        ask_for_kind("both its edges and its nodes seem to have outputs");
      return DotKind::kMealy;
    }
    // Reading it as a Mealy machine reports the edge that lacks its output.
    if (named_ && 2 * slashes_ > graph_.edges.size()) return DotKind::kMealy;
    if (bars_end_names(graph_)) return DotKind::kMoore;
    if (!named_ && labels_repeat(graph_)) {
      if (has_bars) ask_for_kind("a bar on its nodes could end a name, or be part of an output");
      return DotKind::kMoore;
    }
    if (slashes_ > 0) ask_for_kind("only some of its edges seem to have outputs");
    if (labels_are_ids(graph_)) return DotKind::kDfa;
    ask_for_kind("its nodes' labels could be names or outputs");
  }

  const DotGraph& graph_;
  std::size_t slashes_ = count_cut_by(graph_, "/");
  bool all_slashed_ = slashes_ == graph_.edges.size() && slashes_ > 0;
  bool named_ = labels_are_names(graph_);
  bool accepts_ = std::ranges::any_of(graph_.states, &Node::accepts);
  bool is_moore_ = outputs_after_names(graph_).has_value();
};

}  // namespace

DotKind evident_kind(const DotGraph& graph) {
  return KindFinder(graph).find();
}

LabelSlash evident_slash(const DotGraph& graph, DotKind kind) {
  if (kind != DotKind::kMealy && kind != DotKind::kStochasticMealy) return {};
  const std::string_view text = count_cut_by(graph, " / ") == graph.edges.size() ? " / " : "/";
  const LabelSlash first{text, false};
  const LabelSlash last{text, true};
  const bool has_several = count_labels(graph, [&](std::string_view label) {
                             const auto halves = cut(label, text);
                             return halves && cut(halves->after, text);
                           }) > 0;
  if (!has_several || (rows_are_whole(graph, kind, first) && !has_paths(graph))) return first;
  if (!rows_are_whole(graph, kind, last)) return first;
  // A non-deterministic machine would seem to have inputs that only some states offer.
  std::set<std::pair<u32, std::string_view>> rows;
  std::set<std::string_view> inputs;
  for (const Edge& edge : graph.edges) {
    const std::string_view input = cut(edge.label, text, true).value_or(LabelHalves{}).before;
    rows.emplace(edge.from, input);
    inputs.insert(input);
  }
  return kind != DotKind::kMealy || rows.size() == inputs.size() * graph.states.size() ? last
                                                                                       : first;
}

std::optional<std::vector<std::string_view>> outputs_after_names(const DotGraph& graph) {
  if (labels_are_ids(graph)) return std::nullopt;
  for (const std::string_view separator : {"|", " / ", "/"}) {
    std::vector<std::string_view> outputs;
    std::set<std::string_view> names;
    std::set<std::string_view> stems;
    bool names_are_ids = true;
    bool all_records = separator == "|";
    for (const Node& node : graph.states) {
      std::string_view label = node.label;
      if (const auto braced = cut(label, "}", true);
          separator == "|" && braced && trimmed(label).starts_with('{'))
        label = braced->before.substr(label.find('{') + 1);
      auto halves = cut(label, separator);
      if (label.starts_with(node.id) && label.substr(node.id.size()).starts_with(separator))
        halves = {node.id, label.substr(node.id.size() + separator.size())};
      if (!halves) break;
      const std::string_view name = trimmed(halves->before);
      outputs.push_back(halves->after);
      names.insert(name);
      stems.insert(without_number(name));
      names_are_ids = names_are_ids && name == node.id;
      all_records = all_records && node.is_record;
    }
    if (outputs.size() < graph.states.size()) continue;
    const bool distinct = names.size() == outputs.size();
    const bool numbered = distinct && stems.size() == 1 && !names.contains(*stems.begin());
    if (names_are_ids || all_records || (numbered && separator != "/") ||
        (distinct && separator == " / "))
      return outputs;
  }
  return std::nullopt;
}

bool labels_are_names(const DotGraph& graph) {
  if (labels_say_nothing(graph)) return true;
  const std::string_view stem = without_number(graph.states[0].label);
  return !labels_repeat(graph) && std::ranges::all_of(graph.states, [&](const Node& node) {
    return node.label != stem && without_number(node.label) == stem;
  });
}

void refuse_stacks(const DotGraph& graph) {
  // A Mealy machine may well answer "pop(x)", but then it answers on every edge.
  const bool may_be_mealy = count_cut_by(graph, "/") == graph.edges.size() &&
                            std::ranges::none_of(graph.states, &Node::accepts);
  for (const Edge& edge : graph.edges) {
    const auto halves = cut(edge.label, "/", true);
    if (may_be_mealy || !halves) continue;
    const std::string effect = lowercase(symbol_in(halves->after));
    if (effect.starts_with("push(") || effect.starts_with("pop(") ||
        halves->after.starts_with(" ('"))
      graph.opening.at(edge.line).fail(
          "this edge uses a stack, so this is a pushdown automaton. Only finite machines are "
          "read.");
  }
}

}  // namespace tracegap::formats

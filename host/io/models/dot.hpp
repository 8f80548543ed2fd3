// Automata in Graphviz's dot, as AALpy, LearnLib and FlexFringe write them. Faults throw
// `InputError`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/models/machine.hpp"

namespace tracegap::formats {

/// What a file draws. Labels keep their backslashes, so that an escaped separator stays text.
struct DotGraph {
  struct Node {
    std::string id;
    std::string label;
    u32 line;
    bool is_html = false;
    bool is_record = false;
    bool has_double_shape = false;
    bool has_two_rims = false;

    [[nodiscard]] bool accepts() const { return has_double_shape || has_two_rims; }
  };

  struct Edge {
    u32 from;
    u32 to;
    std::string label;
    bool is_html;
    u32 line;
  };

  Location opening;
  u32 last_line = 0;
  std::vector<Node> states{};
  std::vector<Edge> edges{};
  std::vector<Edge> starts{};
  std::string kind{};  ///< The graph's `kind` attribute.
};

/// In the order of `DotKind`.
inline constexpr std::array<std::string_view, 7> kDotKinds{
    "auto", "dfa", "moore", "mealy", "mdp", "stochastic-mealy", "markov-chain"};

// dot_parser.cpp
bool looks_like_dot(std::string_view text);
DotGraph parse_dot(std::string_view text, const std::string& name);

// dot_labels.cpp
struct LabelHalves {
  std::string_view before;
  std::string_view after;
};

/// Cuts at the first, or the last, separator that has no backslash before it.
std::optional<LabelHalves> cut(std::string_view label, std::string_view separator,
                               bool last = false);
/// Without blanks round it, or escapes in it.
std::string symbol_in(std::string_view part);
/// For the inside of a quoted string: it stays text for Graphviz and for our reader.
std::string dot_escaped(std::string_view text);
/// With the start markers' edges as `starts`, plain labels, and one input on each edge.
DotGraph as_machine(DotGraph graph);
/// From the nodes' ids, and all different.
std::vector<std::string> state_names(const DotGraph& graph);

// dot_kind.cpp
/// Where `input/output` is parted.
struct LabelSlash {
  std::string_view text = "/";
  bool last = false;
};

/// Asks for `dot_kind` where the file leaves it open.
DotKind evident_kind(const DotGraph& graph);
LabelSlash evident_slash(const DotGraph& graph, DotKind kind);
/// Each state's output, if the labels give it after the state's name: `s0|on` or `0 / on`.
std::optional<std::vector<std::string_view>> outputs_after_names(const DotGraph& graph);
/// Whether the states' labels say no more than which state it is.
bool labels_are_names(const DotGraph& graph);
void refuse_stacks(const DotGraph& graph);

// flexfringe.cpp
bool is_flexfringe(const DotGraph& graph);
/// The counts become probabilities.
ModelData read_flexfringe(DotGraph& graph, MachineFile file);
/// Leaves the DFA, or the Moore machine, that only tells which types of trace stop where.
void drop_flexfringe_counts(DotGraph& graph, DotKind kind);

// dot_writer.cpp
std::string write_dot(const Model& given, std::vector<std::string>& notes);

}  // namespace tracegap::formats

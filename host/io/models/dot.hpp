// Automata in Graphviz's dot, as AALpy, LearnLib and FlexFringe write them.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/systems/model/model_data.hpp"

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
    bool accepting = false;  ///< For either of those.
  };

  struct Edge {
    u32 from;
    u32 to;
    std::string label;
    bool is_html;
    u32 line;
  };

  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::string kind;  ///< The graph's `kind` attribute.
  /// Attributes that tools use for behaviour, and that are not read.
  std::set<std::string> unread;
  u32 first_line = 0;
  u32 last_line = 0;
};

/// In the order of `DotKind`.
inline std::vector<std::string> dot_kind_names() {
  return {"auto", "dfa", "moore", "mealy", "mdp", "stochastic-mealy", "markov-chain"};
}

bool looks_like_dot(std::string_view text);

/// Graphviz's own parser keeps global state and no line numbers. Both throw `InputError`.
DotGraph parse_dot(std::string_view text, const std::string& name);
ModelData read_dot(std::string_view text, const std::string& name, const ReadOptions& options);

/// For the inside of a quoted string: it stays text for Graphviz and for `read_dot`.
std::string dot_escaped(std::string_view text);
std::string dot_text(const ModelData& model, std::vector<std::string>& notes);

}  // namespace tracegap::formats

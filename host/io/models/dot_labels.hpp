// The parts of a dot label.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/models/dot.hpp"

namespace tracegap::formats {

/// What comes before and after a separator.
struct Halves {
  std::string_view before;
  std::string_view after;
};

/// Cuts at the first, or the last, separator that has no backslash before it.
std::optional<Halves> cut(std::string_view label, std::string_view separator, bool last = false);

/// Without blanks round it, or escapes in it.
std::string symbol_in(std::string_view part);

/// What an HTML label shows.
std::string plain_label(std::string_view html);

/// An edge's HTML label may stand for several, and says itself where the output begins.
std::vector<std::string> plain_edge_labels(std::string_view html);

/// A graph without its start markers, and with plain labels.
struct Drawing {
  std::string name;
  std::vector<DotGraph::Node> states;
  std::vector<DotGraph::Edge> starts;
  std::vector<DotGraph::Edge> edges;  ///< With one input each.
  std::string kind;
  u32 first_line;
  u32 last_line;
};

/// Throws `InputError`.
Drawing drawing_of(DotGraph graph, const std::string& name);

/// From the nodes' ids, and all different.
std::vector<std::string> state_names(const Drawing& drawing);

}  // namespace tracegap::formats

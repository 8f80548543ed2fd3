#pragma once

#include <algorithm>
#include <vector>

#include "host/systems/model/dynamics.hpp"

namespace tracegap {

/// Traces that share their beginnings. Node 0 is the empty one.
struct TraceTree {
  struct Link {
    u32 parent;
    IndexedStep step;
  };

  u32 add(const Link& link) {
    links.push_back(link);
    return static_cast<u32>(links.size() - 1);
  }

  [[nodiscard]] std::vector<IndexedStep> steps(const Link& last) const {
    std::vector<IndexedStep> trace{last.step};
    for (u32 at = last.parent; at != 0; at = links[at].parent) trace.push_back(links[at].step);
    std::ranges::reverse(trace);
    return trace;
  }

  std::vector<Link> links = std::vector<Link>(1);
};

}  // namespace tracegap

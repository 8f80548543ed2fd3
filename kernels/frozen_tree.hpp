// The tree as a back end gets it: the tables that episodes read, and what only the host asks of it.
#pragma once

#include <vector>

#include "kernels/views.hpp"

namespace tracegap::kernels {

/// Where a step is counted.
struct Place {
  u32 edge;
  u32 slot;
};

/// Names one view of one tree. The default names none.
struct TreeStamp {
  u64 tree = 0;
  u32 view = 0;
};

struct TreeChanges {
  struct Row {
    u32 edge;
    u32 first_slot;
    u32 slots;
  };

  /// The first edges of the nodes whose choices may differ.
  std::vector<u32> nodes;
  /// The rows that are new, or whose links may differ.
  std::vector<Row> rows;
};

class TreeIndex {
 public:
  /// The step that leads to a node other than the root. Here nodes count 0, 1, 2...
  [[nodiscard]] virtual Place step_to(u32 node) const = 0;
  /// All of the tree, if the stamp is another tree's.
  [[nodiscard]] virtual TreeChanges changes_since(TreeStamp stamp) const = 0;

 protected:
  ~TreeIndex() = default;
};

struct FrozenTree : TreeView {
  const TreeIndex* index;
  TreeStamp stamp;
};

}  // namespace tracegap::kernels

#include "host/methods/sources/controller_script.hpp"

#include <algorithm>
#include <utility>

namespace tracegap {
namespace {

/// A belief for every node could outweigh the tree, so it keeps those of one path and replays the
/// rest. Nodes are asked for in the tree's order, so neighbours share most of their path.
class ControllerScript final : public Script {
 public:
  explicit ControllerScript(std::unique_ptr<Controller> controller)
      : controller_(std::move(controller)), path_{{kRoot, controller_->start()}} {}

  u32 first_action() override { return controller_->action(path_.front().memory); }

  bool goes_on(const TreeShape& tree, NodeId node, u32 observation) override {
    return controller_->goes_on(memory_at(tree, node), observation);
  }

  u32 next_action(const TreeShape& tree, NodeId node, u32 observation) override {
    const IndexedStep step{tree.forced_action(node).value_or(0), observation};
    return controller_->action(controller_->advance(memory_at(tree, node), step));
  }

 private:
  struct Visited {
    NodeId node;
    Belief memory;
  };

  const Belief& memory_at(const TreeShape& tree, NodeId node) {
    std::vector<NodeId> missing;
    u32 depth = tree.node(node).depth;
    for (; depth >= path_.size() || path_[depth].node != node; --depth) {
      missing.push_back(node);
      node = tree.parent_of(node);
    }
    path_.resize(depth + 1);
    for (; !missing.empty(); missing.pop_back()) {
      const IndexedStep step = tree.last_step(missing.back());
      path_.push_back({missing.back(), controller_->advance(path_.back().memory, step)});
    }
    return path_.back().memory;
  }

  std::unique_ptr<Controller> controller_;
  std::vector<Visited> path_;
};

}  // namespace

std::unique_ptr<Script> script_for(std::unique_ptr<Controller> controller) {
  return std::make_unique<ControllerScript>(std::move(controller));
}

}  // namespace tracegap

#include "host/tree/tree_shape.hpp"

#include <algorithm>

namespace tracegap {
namespace {

// What a node, an edge and a slot cost in all: here, in the passes over the tree, and in any back
// end. They are constants so that the tree, and with it the answer, is the same on every device.
constexpr u64 kNodeBytes = 64;
constexpr u64 kEdgeBytes = 60;
constexpr u64 kSlotBytes = 48;

constexpr u64 kMaxEdges = u64{1} << (32 - kernels::kLinkChildShift);
constexpr u64 kMaxSlots = u64{1} << (32 - kernels::kRowSlotShift);

/// Nodes stop short of a limit, since the rows of those that exist will still widen.
constexpr u64 share_for_nodes(u64 limit) {
  return limit / 3 * 2;
}

}  // namespace

TreeShape::TreeShape(const TreeSpec& spec, Script* script) : spec_(spec), script_(script) {
  links_.resize(1);
  add_node({});
  if (script != nullptr || spec.reset_step)
    forced_.push_back(script != nullptr ? script->first_action() : 0);
}

u64 TreeShape::bytes() const {
  return node_count() * (kNodeBytes + spec_.extra_node_bytes) + edge_count() * kEdgeBytes +
         slot_count() * kSlotBytes;
}

std::vector<IndexedStep> TreeShape::history(NodeId node) const {
  std::vector<IndexedStep> steps(nodes_[node].depth);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    *step = last_step(node);
    node = parent_of(node);
  }
  return steps;
}

bool TreeShape::may_go_on(const BranchId& branch) const {
  const NodeId node = node_of(branch.edge);
  return !is_last_step(node) && !(spec_.ends && spec_.ends(branch.observation)) &&
         (script_ == nullptr || script_->goes_on(*this, node, branch.observation));
}

std::optional<SlotId> TreeShape::claim_slot(const BranchId& branch) {
  TRACEGAP_EXPECT(branch.observation < spec_.observations);
  const u32 row = rows_[branch.edge];
  const SlotId slot(kernels::slot_for(row, branch.observation));
  const u32 tag = kernels::tag_for(row, branch.observation);
  const u32 present = kernels::link_tag(links_[slot]);
  if (row == 0 || tag > kernels::kLinkTagMask || (present != 0 && present != tag)) return {};
  links_[slot] |= tag;
  return slot;
}

std::span<const TreeShape::SlotMove> TreeShape::widen_row(
    EdgeId edge, std::span<const kernels::NovelCount> newcomers) {
  moves_.clear();
  wanted_.clear();
  for_each_slot(edge, [&](SlotId slot, u32 observation) {
    moves_.push_back({slot, slot});
    wanted_.push_back(observation);
  });
  for (const kernels::NovelCount& newcomer : newcomers) {
    if (!slot_of({edge, newcomer.observation})) wanted_.push_back(newcomer.observation);
  }
  const u32 old_row = rows_[edge];
  const auto row = allocate_row(bits_to_tell_apart(kernels::row_bits(old_row), wanted_));
  if (!row) return {};

  rows_[edge] = *row;
  for (std::size_t i = 0; i < moves_.size(); ++i) {
    auto& [from, to] = moves_[i];
    to = SlotId(kernels::slot_for(*row, wanted_[i]));
    links_[to] = (links_[from] & ~kernels::kLinkTagMask) | kernels::tag_for(*row, wanted_[i]);
    links_[from] = 0;
  }
  if (old_row != 0) free_rows_[kernels::row_bits(old_row)].push_back(old_row);
  return moves_;
}

u32 TreeShape::bits_to_tell_apart(u32 least, std::span<const u32> observations) {
  for (u32 bits = least;; ++bits) {
    occupied_.assign(row_size(bits), false);
    const bool fits = std::ranges::all_of(observations, [&](u32 observation) {
      const u32 place = kernels::slot_for(bits, observation);
      const bool free = !occupied_[place];
      occupied_[place] = true;
      return free && kernels::tag_for(bits, observation) <= kernels::kLinkTagMask;
    });
    if (fits) return bits;
  }
}

std::optional<u32> TreeShape::allocate_row(u32 bits) {
  const u32 size = row_size(bits);
  u32 row = slot_count() << kernels::kRowSlotShift | bits;
  if (!free_rows_[bits].empty()) {
    row = free_rows_[bits].back();
    free_rows_[bits].pop_back();
  } else if (bytes() + size * kSlotBytes <= spec_.max_bytes && slot_count() + size <= kMaxSlots) {
    links_.resize(links_.size() + size);
  } else {
    memory_limited_ = true;
    return std::nullopt;
  }
  // A row with a slot for every observation is tagged at once, and never reports a novel one.
  if (size == spec_.observations)
    std::fill_n(links_.data() + kernels::row_first_slot(row), size, 1);
  return row;
}

void TreeShape::inherit_row_width(NodeId node) {
  const u32 bits = kernels::row_bits(rows_[nodes_[node].parent_edge]);
  for (const EdgeId edge : edges_of(node)) rows_[edge] = allocate_row(bits).value_or(0);
}

NodeId TreeShape::add_node(const Node& node) {
  const NodeId id(node_count());
  nodes_.push_back(node);
  if (node.depth == levels_.size()) levels_.emplace_back();
  levels_[node.depth].push_back(id);
  rows_.resize(rows_.size() + spec_.actions);
  return id;
}

NodeId TreeShape::add_child(const BranchId& branch, SlotId slot) {
  TRACEGAP_EXPECT(slot_of(branch) == slot && child_at(slot) == kNoChild);
  if (bytes() + spec_.actions * kEdgeBytes > share_for_nodes(spec_.max_bytes) ||
      node_count() >= spec_.max_nodes || edge_count() + spec_.actions > kMaxEdges ||
      slot_count() > share_for_nodes(kMaxSlots)) {
    memory_limited_ = true;
    return kNoChild;
  }
  const NodeId parent = node_of(branch.edge);
  links_[slot] |= edge_count() << kernels::kLinkChildShift;
  const NodeId child = add_node({branch.edge, branch.observation, nodes_[parent].depth + 1});
  if (script_ != nullptr)
    forced_.push_back(script_->next_action(*this, parent, branch.observation));
  return child;
}

}  // namespace tracegap

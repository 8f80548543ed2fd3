#include "host/methods/tree/tree_shape.hpp"

#include <algorithm>
#include <bit>

namespace tracegap {
namespace {

// What a node, an edge and a slot cost in all: here, in the passes over the tree, and in any back
// end. They are constants so that the tree, and with it the answer, is the same on every device.
constexpr u64 kNodeBytes = 96;
constexpr u64 kEdgeBytes = 96;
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

u64 TreeShape::node_limit_bytes() const {
  return share_for_nodes(spec_.max_bytes);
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

std::optional<u32> TreeShape::wider_bits_for(EdgeId edge,
                                             std::span<const kernels::NovelCount> newcomers) const {
  thread_local std::vector<u32> scratch;
  std::vector<u32>& tags = scratch;
  const auto tells_apart = [&](u32 bits) {
    tags.assign(row_size(bits), 0);
    bool fits = true;
    const auto place = [&](u32 observation) {
      const u32 tag = kernels::tag_for(bits, observation);
      const u32 before = std::exchange(tags[kernels::slot_for(bits, observation)], tag);
      fits = fits && tag <= kernels::kLinkTagMask && (before == 0 || before == tag);
    };
    for_each_slot(edge, [&](SlotId /*slot*/, u32 observation) { place(observation); });
    for (std::size_t i = 0; fits && i < newcomers.size(); ++i) place(newcomers[i].observation);
    return fits;
  };
  const u32 own_bits = kernels::row_bits(rows_[edge]);
  u32 bits = std::max<u32>(own_bits, std::bit_width(newcomers.size() - 1));
  while (row_size(bits) < spec_.observations && !tells_apart(bits)) ++bits;
  return rows_[edge] != 0 && bits == own_bits ? std::nullopt : std::optional(bits);
}

std::optional<u32> TreeShape::reserve_row(u32 bits) {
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
  return row;
}

void TreeShape::release_row(u32 row) {
  if (row != 0) free_rows_[kernels::row_bits(row)].push_back(row);
}

/// A row with a slot for every observation never reports a novel one.
void TreeShape::tag_if_full(u32 row) {
  if (row_size(kernels::row_bits(row)) == spec_.observations)
    std::fill_n(links_.data() + kernels::row_first_slot(row), spec_.observations, 1);
}

void TreeShape::inherit_tags(NodeId node) {
  const u32* parents = links_.data() + slots_of(nodes_[node].parent_edge).first;
  for (const EdgeId edge : edges_of(node)) {
    const auto slots = slots_of(edge);
    std::transform(parents, parents + slots.size(), links_.data() + slots.first, kernels::link_tag);
  }
}

void TreeShape::add_node(const Node& node) {
  if (node.depth == levels_.size()) levels_.emplace_back();
  levels_[node.depth].emplace_back(node_count());
  nodes_.push_back(node);
  rows_.resize(rows_.size() + spec_.actions);
}

bool TreeShape::add_child(const BranchId& branch, SlotId slot, bool inherits) {
  TRACEGAP_EXPECT(slot_of(branch) == slot && child_at(slot) == kNoChild);
  if (bytes() + spec_.actions * kEdgeBytes > node_limit_bytes() ||
      node_count() >= spec_.max_nodes || edge_count() + spec_.actions > kMaxEdges ||
      slot_count() > share_for_nodes(kMaxSlots)) {
    memory_limited_ = true;
    return false;
  }
  const NodeId parent = node_of(branch.edge);
  links_[slot] |= edge_count() << kernels::kLinkChildShift;
  nodes_[parent].has_children = true;
  add_node({branch.edge, branch.observation, nodes_[parent].depth + 1});
  if (script_ != nullptr)
    forced_.push_back(script_->next_action(*this, parent, branch.observation));
  if (!inherits) return true;
  const u32 bits = kernels::row_bits(rows_[branch.edge]);
  for (const EdgeId edge : edges_of(NodeId(node_count() - 1)))
    rows_[edge] = reserve_row(bits).value_or(0);
  return true;
}

}  // namespace tracegap

#include "host/estimate/tree.hpp"

#include <algorithm>
#include <atomic>

namespace tracegap::estimate {
namespace {

using kernels::Column;
using kernels::NovelCount;

// What a node, an edge and a slot cost in all: here, in the passes over the tree, and in any back
// end. They are constants so that the tree, and with it the answer, is the same on every device.
constexpr u64 kNodeBytes = 64;
constexpr u64 kEdgeBytes = 60;
constexpr u64 kSlotBytes = 48;

constexpr u64 kMaxEdges = u64{1} << (32 - kernels::kLinkChildShift);
constexpr u64 kMaxSlots = u64{1} << (32 - kernels::kRowSlotShift);

}  // namespace

Tree::Tree(const TreeShape& shape, Script* script)
    : shape_(shape), script_(script), uniform_choices_(shape.actions) {
  links_.resize(1);
  seen_.resize(1);
  std::vector<WeightedOutcome> actions(shape.actions);
  for (u32 action = 0; action < shape.actions; ++action) actions[action] = {{action, 0}, 1};
  AliasBuilder().build(actions, uniform_choices_);
  add_node({0, 0, 0});
  if (script != nullptr || shape.reset_step) force(script != nullptr ? script->first_action() : 0);
}

kernels::TreeView Tree::view(u32 cohort) const {
  return {choices_.data(), links_.data(), shape_.actions, edges(), slots(), cohort};
}

u64 Tree::bytes() const {
  return nodes() * (kNodeBytes + shape_.extra_node_bytes) + edges() * kEdgeBytes +
         slots() * kSlotBytes;
}

std::vector<IndexedStep> Tree::history(u32 node) const {
  std::vector<IndexedStep> steps(nodes_[node].depth);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    *step = {action_of(nodes_[node].parent_edge), nodes_[node].observation};
    node = node_of(nodes_[node].parent_edge);
  }
  return steps;
}

std::optional<Branch> Tree::find(u32 edge, u32 observation) const {
  const u32 row = edges_[edge].row;
  const u32 slot = kernels::slot_for(row, observation);
  if (kernels::link_tag(links_[slot]) != kernels::tag_for(row, observation)) return std::nullopt;
  return Branch{slot, observation, seen_[slot], child_of(links_[slot])};
}

u64 Tree::absorb(const kernels::Counts& counts, const kernels::Workers& workers) {
  std::atomic<u64> steps = 0;
  workers.for_ranges(nodes(), kTaskNodes, [&](std::size_t begin, std::size_t end, std::size_t) {
    u64 task_steps = 0;
    for (auto node = static_cast<u32>(begin); node < end; ++node) {
      for (u32 e = edge(node, 0); e < edge(node + 1, 0); ++e) {
        Totals fresh{};
        const auto [first, last] = slots_of(e);
        for (u32 slot = first; slot < last; ++slot) {
          fresh[0] += counts.slots[slot][0];
          fresh[1] += counts.slots[slot][1];
        }
        if (fresh == Totals{}) continue;
        for (u32 slot = first; slot < last; ++slot) {
          seen_[slot][0] += counts.slots[slot][0];
          seen_[slot][1] += counts.slots[slot][1];
        }
        edges_[e].visits[0] += fresh[0];
        edges_[e].visits[1] += fresh[1];
        task_steps += fresh[0] + fresh[1];
      }
    }
    steps += task_steps;
  });
  return steps + add(counts.novel);
}

u64 Tree::add(std::span<const NovelCount> counts) {
  u64 steps = 0;
  while (!counts.empty()) {
    const u32 e = counts.front().edge;
    const auto run = static_cast<std::size_t>(
        std::ranges::find_if(counts, [&](const NovelCount& c) { return c.edge != e; }) -
        counts.begin());
    bool widened = false;
    for (std::size_t i = 0; i < run; ++i) {
      const Totals seen{counts[i].count[0], counts[i].count[1]};
      if (!place(e, counts[i].observation, seen, 0) && !widened) {
        widen_row(e, counts.subspan(i, run - i));
        widened = true;
        place(e, counts[i].observation, seen, 0);
      }
      edges_[e].visits[0] += seen[0];
      edges_[e].visits[1] += seen[1];
      steps += seen[0] + seen[1];
    }
    counts = counts.subspan(run);
    if (counts.empty() || node_of(counts.front().edge) != node_of(e)) repoint_choices(node_of(e));
  }
  return steps;
}

/// Adds to the observation's slot, unless the row has none that it can take.
bool Tree::place(u32 edge, u32 observation, const Totals& seen, u32 child_link_bits) {
  const u32 row = edges_[edge].row;
  const u32 slot = kernels::slot_for(row, observation);
  const u32 tag = kernels::tag_for(row, observation);
  const u32 present = kernels::link_tag(links_[slot]);
  if (row == 0 || tag > kernels::kLinkTagMask || (present != 0 && present != tag)) return false;
  links_[slot] |= child_link_bits | tag;
  seen_[slot][0] += seen[0];
  seen_[slot][1] += seen[1];
  return true;
}

/// Moves an edge to a row that also has room for `newcomers`, if memory allows.
void Tree::widen_row(u32 edge, std::span<const NovelCount> newcomers) {
  moving_.clear();
  wanted_.clear();
  for_each_branch(edge, [&](const Branch& branch) {
    moving_.push_back(branch);
    wanted_.push_back(branch.observation);
  });
  for (const NovelCount& newcomer : newcomers) {
    if (!find(edge, newcomer.observation)) wanted_.push_back(newcomer.observation);
  }
  const u32 old_row = edges_[edge].row;
  const auto row = allocate_row(bits_to_tell_apart(kernels::row_bits(old_row), wanted_));
  if (!row) return;

  const auto [begin, end] = slots_of(edge);
  edges_[edge].row = *row;
  for (const Branch& branch : moving_) {
    place(edge, branch.observation, branch.seen, links_[branch.slot] & ~kernels::kLinkTagMask);
  }
  std::fill(links_.data() + begin, links_.data() + end, 0);
  std::fill(seen_.data() + begin, seen_.data() + end, Totals{});
  if (old_row != 0) free_rows_[kernels::row_bits(old_row)].push_back(old_row);
}

u32 Tree::bits_to_tell_apart(u32 least, std::span<const u32> observations) {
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

std::optional<u32> Tree::allocate_row(u32 bits) {
  const u32 size = row_size(bits);
  u32 row = slots() << kernels::kRowSlotShift | bits;
  if (!free_rows_[bits].empty()) {
    row = free_rows_[bits].back();
    free_rows_[bits].pop_back();
  } else if (bytes() + size * kSlotBytes <= shape_.max_bytes && slots() + size <= kMaxSlots) {
    links_.resize(links_.size() + size);
    seen_.resize(links_.size());
  } else {
    memory_limited_ = true;
    return std::nullopt;
  }
  // A row with a slot for every observation is tagged at once, and never reports a novel one.
  if (size == shape_.observations)
    std::fill_n(links_.data() + kernels::row_first_slot(row), size, 1);
  return row;
}

void Tree::repoint_choices(u32 node) {
  for (Column& column : choices_.span().subspan(edge(node, 0), shape_.actions)) {
    column.own_target = edges_[edge(node, column.labels & 0xffff)].row;
    column.alias_target = edges_[edge(node, column.labels >> 16)].row;
  }
}

u32 Tree::add_node(const Node& node) {
  const u32 index = nodes();
  nodes_.push_back(node);
  if (node.depth == levels_.size()) levels_.emplace_back();
  levels_[node.depth].push_back(index);
  edges_.resize(edges_.size() + shape_.actions);
  choices_.resize(edges_.size());
  std::ranges::copy(uniform_choices_, &choices_[edge(index, 0)]);
  return index;
}

/// Leaves the newest node only this action.
void Tree::force(u32 action) {
  forced_.push_back(action);
  std::ranges::fill(choices_.span().subspan(edge(nodes() - 1, 0), shape_.actions),
                    Column{0, action << 16 | action, 0, 0});
}

u32 Tree::ensure_child(u32 edge, u32 observation) {
  const std::optional<Branch> branch = find(edge, observation);
  const u32 depth = nodes_[node_of(edge)].depth + 1;
  if (!branch) return kNoChild;
  if (branch->child != kNoChild || !may_go_on(edge, observation)) return branch->child;
  // Nodes stop short of the limit, since the rows of those that exist will still widen.
  if (bytes() + shape_.actions * kEdgeBytes > shape_.max_bytes / 3 * 2 ||
      nodes() >= shape_.max_nodes || edges() + shape_.actions > kMaxEdges ||
      slots() > kMaxSlots / 3 * 2) {
    memory_limited_ = true;
    return kNoChild;
  }
  links_[branch->slot] |= edges() << kernels::kLinkChildShift;
  const u32 child = add_node({edge, observation, depth});
  if (script_ != nullptr) {
    force(script_->next_action(*this, node_of(edge), observation));
    return child;
  }

  // Where rows are likely to fill up anyway, starting at full width spares a round of novel
  // sightings.
  const u32 row = edges_[edge].row;
  if (row_size(kernels::row_bits(row)) == shape_.observations &&
      branch->seen[0] >= u64{shape_.actions} * shape_.observations / 2) {
    for (u32 action = 0; action < shape_.actions; ++action) {
      edges_[this->edge(child, action)].row = allocate_row(kernels::row_bits(row)).value_or(0);
    }
    repoint_choices(child);
  }
  return child;
}

void Tree::set_policy(u32 node, std::span<const double> weights, PolicyScratch& scratch) {
  scratch.outcomes.resize(shape_.actions);
  for (u32 action = 0; action < shape_.actions; ++action) {
    scratch.outcomes[action] = {{action, edges_[edge(node, action)].row}, weights[action]};
  }
  scratch.builder.build(scratch.outcomes, choices_.span().subspan(edge(node, 0), shape_.actions));
}

std::vector<double> Tree::policy(u32 node) const {
  std::vector<double> probabilities(shape_.actions);
  for (u32 i = 0; i < shape_.actions; ++i) {
    const Column& column = choices_[edge(node, i)];
    const u64 begin = column_start(i, shape_.actions);
    const u64 words = column_start(i + 1, shape_.actions) - begin;
    const u64 own_words = std::min<u64>(words, column.threshold - static_cast<u32>(begin));
    probabilities[column.labels & 0xffff] += 0x1p-32 * static_cast<double>(own_words);
    probabilities[column.labels >> 16] += 0x1p-32 * static_cast<double>(words - own_words);
  }
  return probabilities;
}

}  // namespace tracegap::estimate

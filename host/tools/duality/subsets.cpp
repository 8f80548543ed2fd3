#include "host/tools/duality/subsets.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "host/belief/proof/partition.hpp"
#include "host/systems/model/builder.hpp"

namespace tracegap::duality {
namespace {

/// The observation of an acceptor's `kAccept`.
constexpr u32 kAccepting = 1;
/// Of a node and an edge, with their places in the maps and in the refinement.
constexpr u64 kSubsetBytes = 512;
constexpr u64 kEdgeBytes = 128;

}  // namespace

SubsetMachine::SubsetMachine(const Subject& subject, const std::vector<std::vector<u32>>& seeds,
                             u32 depth)
    : subject_(subject),
      is_acceptor_(is_acceptor(subject.model.data(), subject.outputs) &&
                   !subject.options.observe_rewards) {
  const Dynamics& dynamics = subject.dynamics();
  std::map<std::vector<u32>, u32> known;
  u64 bytes = 0;
  const auto add = [&](const std::vector<u32>& states, u32 parent, const IndexedStep& arrival) {
    u32 output = subject.outputs.empty() ? kNone : 0;
    for (const u32 state : std::span(states).first(output == kNone ? 0 : states.size()))
      output = std::max(output, subject.outputs[state]);
    nodes_.push_back(
        {states, output, parent, arrival, parent == kNone ? 0 : nodes_[parent].depth + 1});
    bytes += kSubsetBytes + 2 * states.size() * sizeof(u32);
    return known.emplace(states, nodes_.size() - 1).first;
  };
  for (const std::vector<u32>& seed : seeds) add(seed, kNone, {});

  for (u32 node = 0; node < nodes_.size(); ++node) {
    bool is_whole = true;
    for (u32 action = 0; action < dynamics.actions; ++action) {
      std::map<u32, std::vector<u32>> by_output;
      for (const auto& [next, emission] : subject.arrivals(nodes_[node].states, action)) {
        for (const Weighted& seen : dynamics.emissions[emission])
          by_output[is_acceptor_ ? kNone : seen.index].push_back(next);
      }
      for (auto& [output, states] : by_output) {
        states.erase(std::ranges::unique(states).begin(), states.end());
        auto next = known.find(states);
        if (next == known.end()) {
          const bool is_full =
              nodes_.size() >= subject.options.max_states || bytes > subject.room / 2;
          if (is_full || nodes_[node].depth == depth) {
            end_ = std::max(end_, is_full ? Machine::End::kSize : Machine::End::kDepth);
            is_whole = false;
            continue;
          }
          next = add(states, node, {action, output});
        }
        nodes_[node].edges.push_back({{action, output}, next->second});
        bytes += kEdgeBytes;
      }
    }
    nodes_[node].is_whole = is_whole;
  }
}

// Hopcroft's refinement.
std::vector<u32> SubsetMachine::classes() const {
  const auto count = static_cast<u32>(nodes_.size());
  // A label is an edge's step in one number.
  using Labelled = std::pair<u64, u32>;
  Partition partition(count);
  std::vector<u32> part;
  const auto split_by = [&](std::vector<Labelled> nodes) {
    subject_.budget.spend(kStepWork * (nodes.size() + 1));
    std::ranges::sort(nodes);
    for (auto begin = nodes.begin(), end = begin; begin != nodes.end(); begin = end) {
      for (part.clear(); end != nodes.end() && end->first == begin->first; ++end)
        part.push_back(end->second);
      partition.split_each(part, [](u32) { return 0; }, [](u32, u32) { return false; });
    }
  };
  std::vector<Labelled> outputs;
  std::vector<std::vector<Labelled>> sources(count);
  for (u32 node = 0; node < count; ++node) {
    outputs.emplace_back(nodes_[node].is_whole ? nodes_[node].output : u64{node + 1} << 32, node);
    for (const auto& [step, next] : nodes_[node].edges)
      sources[next].emplace_back(u64{step.action} << 32 | step.observation, node);
  }
  split_by(std::move(outputs));
  while (const auto splitter = partition.next_splitter()) {
    std::vector<Labelled> entering;
    for (const u32 node : partition.members(*splitter))
      entering.insert(entering.end(), sources[node].begin(), sources[node].end());
    split_by(std::move(entering));
  }
  return in_order_of_first(partition.group_of());
}

std::optional<Steps> SubsetMachine::separate(u32 first, u32 second) const {
  const std::vector<u32> groups = classes();
  if (groups[first] == groups[second]) return std::nullopt;
  if (nodes_[first].output != nodes_[second].output)
    return Steps{{kNone, is_acceptor_ ? kAccepting : nodes_[first].output}};
  struct Visit {
    std::array<u32, 2> nodes;
    std::size_t parent;
    IndexedStep step;
  };
  std::vector<Visit> visits{{{first, second}, 0, {}}};
  WorkBudget::Claim memory(subject_.budget);
  std::set<std::pair<u32, u32>> seen;
  const auto ending_in = [&](std::size_t visit, const IndexedStep& last) {
    Steps steps{last};
    for (; visit != 0; visit = visits[visit].parent)
      steps.insert(steps.begin(), visits[visit].step);
    return steps;
  };
  for (std::size_t i = 0; i < visits.size(); ++i) {
    for (const std::size_t side : {0, 1}) {
      const std::vector<Edge>& others = nodes_[visits[i].nodes[1 - side]].edges;
      subject_.budget.spend((others.size() + kStepWork) *
                            nodes_[visits[i].nodes[side]].edges.size());
      for (const auto& [step, next] : nodes_[visits[i].nodes[side]].edges) {
        const auto other = std::ranges::find(others, step, &Edge::step);
        if (other == others.end()) return ending_in(i, step);
        if (is_acceptor_ && nodes_[next].output != nodes_[other->node].output)
          return ending_in(i, {step.action, kAccepting});
        if (groups[next] != groups[other->node] &&
            seen.insert(std::minmax(groups[next], groups[other->node])).second) {
          memory.add(kEdgeBytes);
          visits.push_back({{next, other->node}, i, step});
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace tracegap::duality

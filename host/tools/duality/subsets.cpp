#include "host/tools/duality/subsets.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "host/belief/proof/lumping.hpp"
#include "host/belief/proof/partition.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/systems/model/builder.hpp"

namespace tracegap::duality {
namespace {

/// The observation of an acceptor's `kAccept`.
constexpr u32 kAccepting = 1;
/// Of a node and an edge, with their places in the maps and in the refinement.
constexpr u64 kSubsetBytes = 512;
constexpr u64 kEdgeBytes = 128;

}  // namespace

SubsetMachine::SubsetMachine(const Analysis& analysis, const std::vector<std::vector<u32>>& seeds,
                             u32 depth)
    : analysis_(analysis),
      is_acceptor_(is_acceptor(analysis.model.data(), analysis.outputs) &&
                   !analysis.options.observe_rewards) {
  std::map<std::vector<u32>, u32> known;
  u64 bytes = 0;
  const auto add = [&](const std::vector<u32>& states, u32 parent, const IndexedStep& arrival) {
    u32 output = analysis.outputs.empty() ? kNone : 0;
    for (const u32 state : std::span(states).first(output == kNone ? 0 : states.size()))
      output = std::max(output, analysis.outputs[state]);
    nodes_.push_back(
        {states, output, parent, arrival, parent == kNone ? 0 : nodes_[parent].depth + 1});
    bytes += kSubsetBytes + 2 * states.size() * sizeof(u32);
    return known.emplace(states, nodes_.size() - 1).first;
  };
  for (const std::vector<u32>& seed : seeds) add(seed, kNone, {});

  for (u32 node = 0; node < nodes_.size(); ++node) {
    for (u32 action = 0; action < analysis.actions(); ++action) {
      for (const auto& [seen, states] :
           analysis.successors(nodes_[node].states, action, is_acceptor_)) {
        auto next = known.find(states);
        if (next == known.end()) {
          if (cuts(end_, nodes_.size() >= analysis.options.max_states || bytes > analysis.room / 2,
                   nodes_[node].depth == depth)) {
            nodes_[node].is_whole = false;
            continue;
          }
          next = add(states, node, {action, is_acceptor_ ? kNone : seen});
        }
        graph_.transitions.push({next->second, seen, 0, 1});
        bytes += kEdgeBytes;
      }
      graph_.transitions.end_row();
    }
  }
  graph_.states = static_cast<u32>(nodes_.size());
  graph_.actions = analysis.actions();
  for (u32 seen = 0; seen < analysis.own.observations.size(); ++seen)
    graph_.emissions.add_row(std::array{Weighted{seen, 1}});
}

std::vector<u32> SubsetMachine::classes() const {
  std::vector<u32> groups(nodes_.size());
  for (u32 node = 0; node < nodes_.size(); ++node)
    groups[node] = nodes_[node].is_whole ? nodes_[node].output : kNone - 1 - node;
  return in_order_of_first(lump_states(graph_, groups, kTraceTolerance, analysis_.budget));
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
  WorkBudget::Claim memory(analysis_.budget);
  std::set<std::pair<u32, u32>> seen;
  const auto ending_in = [&](std::size_t visit, const IndexedStep& last) {
    Steps steps{last};
    for (; visit != 0; visit = visits[visit].parent)
      steps.insert(steps.begin(), visits[visit].step);
    return steps;
  };
  for (std::size_t i = 0; i < visits.size(); ++i) {
    for (const std::size_t side : {0, 1}) {
      for (u32 action = 0; action < graph_.actions; ++action) {
        const auto others = edges(visits[i].nodes[1 - side], action);
        for (const Transition& edge : edges(visits[i].nodes[side], action)) {
          analysis_.budget.spend(others.size() + kStepWork);
          const auto other = std::ranges::find(others, edge.emission, &Transition::emission);
          if (other == others.end()) return ending_in(i, step_of(action, edge));
          if (is_acceptor_ && nodes_[edge.next].output != nodes_[other->next].output)
            return ending_in(i, {action, kAccepting});
          if (groups[edge.next] != groups[other->next] &&
              seen.insert(std::minmax(groups[edge.next], groups[other->next])).second) {
            memory.add(kEdgeBytes);
            visits.push_back({{edge.next, other->next}, i, step_of(action, edge)});
          }
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace tracegap::duality

#include "host/api/devices/parity.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "host/methods/tree/passes.hpp"
#include "kernels/cpu/plain_backend.hpp"

namespace tracegap {
namespace {

bool episodes_went_on(const kernels::ConditionedEpisode& /*episode*/, const Branch& branch) {
  return std::min(branch.seen[0], branch.seen[1]) >= 2;
}

bool episodes_went_on(const kernels::PaperEpisode& episode, const Branch& branch) {
  return branch.observation != episode.dead && branch.seen[0] > 0;
}

void grow_everywhere(Tree& tree, const kernels::EpisodeKind& kind) {
  const auto branches = gather<BranchId>(
      tree.nodes(), kernels::Workers(1), [&](NodeId node, std::vector<BranchId>& found) {
        for (const EdgeId edge : tree.edges_of(node)) {
          tree.for_each_branch(edge, [&](const Branch& branch) {
            if (std::visit([&](const auto& each) { return episodes_went_on(each, branch); }, kind))
              found.push_back({edge, branch.observation});
          });
        }
      });
  for (const BranchId& branch : branches) tree.ensure_child(branch);
}

/// Gives every other node an uneven policy with a favourite action, and leaves the rest as it was.
void vary_policy(Tree& tree, u32 round) {
  const u32 actions = tree.spec().actions;
  std::vector<double> weights(actions);
  for (const NodeId node : tree.nodes()) {
    if (tree.forced_action(node) || (node.value + round) % 2 == 1) continue;
    for (u32 action = 0; action < actions; ++action) weights[action] = (action + round) % 3;
    weights[node.value % actions] += actions;
    tree.policy().set(node, weights);
  }
}

/// Processes in start states, spread over all nodes, with a new tester for every fifth.
std::vector<kernels::Single> scattered_singles(const kernels::SystemView& system,
                                               const kernels::TreeView& tree, u32 count) {
  std::vector<kernels::Single> singles(count);
  for (u32 i = 0; i < count; ++i) {
    const u32 word = i * kernels::kLatticeMultiplier;
    const u32 node = kernels::column_for(word, tree.edges / tree.actions);
    singles[i] = {node * tree.actions, kernels::draw_start(system, word), i / 5};
  }
  return singles;
}

bool lists_its_edges(const Tree& tree, const kernels::Counts& counts) {
  if (!counts.edges) return true;
  std::vector<u32> listed = *counts.edges;
  std::ranges::sort(listed);
  std::vector<u32> counted;
  for (const EdgeId edge : tree.edges()) {
    bool any = std::ranges::binary_search(counts.novel, edge.value, {}, &kernels::NovelCount::edge);
    for (const SlotId slot : tree.slots_of(edge)) {
      any = any || counts.slots[slot.value] != kernels::CountPair{};
    }
    if (any) counted.push_back(edge.value);
  }
  return listed == counted;
}

}  // namespace

bool matches_plain_episode(kernels::Backend& candidate, const kernels::Systems& systems,
                           const kernels::EpisodeKind& kind, const ParityTrial& trial) {
  const kernels::Workers workers(1);
  const auto plain = kernels::make_plain_backend(systems, kind);
  TreeSpec spec = trial.spec;
  spec.observations += kernels::extra_observations(kind);
  Tree tree(spec);
  for (u32 round = 0; round < trial.rounds; ++round) {
    const u64 first = trial.first_episode + round * trial.round_episodes;
    // Cohorts of 256, 16 and 1 in turn.
    const kernels::FrozenTree view = tree.view(kernels::kMaxCohort >> (round % 3 * 4));
    plain->freeze(view);
    plain->run(first, trial.round_episodes);
    // The candidate gets the round in two uneven parts.
    const u64 part = trial.round_episodes / 3;
    candidate.freeze(view);
    candidate.run(first, part);
    candidate.run(first + part, trial.round_episodes - part);

    if (std::holds_alternative<kernels::ConditionedEpisode>(kind) && round % 2 == 1) {
      const auto count = static_cast<u32>(trial.round_episodes);
      const std::array lists{scattered_singles(systems.views[0], view, count),
                             scattered_singles(systems.views[1], view, count / 3)};
      const std::array singles{kernels::Singles{lists[0].data(), count, 2 * first, first},
                               kernels::Singles{lists[1].data(), count / 3, 3 * first, first}};
      plain->run_singles(singles);
      candidate.run_singles(singles);
    }

    const kernels::Counts& expected = plain->collect();
    const kernels::Counts& found = candidate.collect();
    if (found != expected || !lists_its_edges(tree, found)) return false;
    tree.absorb(expected, workers);
    vary_policy(tree, round);
    grow_everywhere(tree, kind);
  }
  return true;
}

bool counts_match(CountSource& candidate, CountSource& reference, const ParityTrial& trial) {
  Tree tree(trial.spec);
  for (u32 index = 0; index < trial.rounds; ++index) {
    const Round round{trial.first_episode + index * trial.round_episodes, trial.round_episodes,
                      kernels::kMaxCohort >> (index % 2 * 6)};
    const auto play = [&](CountSource& source) -> const kernels::Counts& {
      return play_round(source, tree, round, [](u64) { return true; }).counts;
    };
    const kernels::Counts& expected = play(reference);
    if (play(candidate) != expected) return false;
    tree.absorb(expected, kernels::Workers(1));
    vary_policy(tree, index);
    grow_everywhere(tree, {});
  }
  return true;
}

}  // namespace tracegap

#include "host/api/parity.hpp"

#include <algorithm>

#include "host/tree/passes.hpp"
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
  const auto branches = gather_from_nodes<BranchId>(
      tree, kernels::Workers(1), [&](NodeId node, std::vector<BranchId>& found) {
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
  TreePolicy::Scratch scratch;
  std::vector<double> weights(actions);
  for (const NodeId node : tree.nodes()) {
    if (tree.forced_action(node) || (node.value + round) % 2 == 1) continue;
    for (u32 action = 0; action < actions; ++action) weights[action] = (action + round) % 3;
    weights[node.value % actions] += actions;
    tree.policy().set(node, weights, scratch);
  }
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
    const kernels::TreeView view = tree.view(kernels::kMaxCohort >> (round % 3 * 4));
    plain->freeze(view);
    plain->run(first, trial.round_episodes);
    // The candidate gets the round in two uneven parts.
    const u64 part = trial.round_episodes / 3;
    candidate.freeze(view);
    candidate.run(first, part);
    candidate.run(first + part, trial.round_episodes - part);

    const kernels::Counts& expected = plain->collect();
    if (candidate.collect() != expected) return false;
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

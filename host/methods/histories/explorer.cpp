#include "host/methods/histories/explorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/heuristic.hpp"
#include "kernels/random.hpp"

namespace tracegap::histories {
namespace {

Heuristic landmark_cells{"learner", "landmarks"};

/// Of each system's 32 processes in a rollout, 8 must stay together for it to go on.
constexpr u32 kRolloutEpisodes = 16;
constexpr u32 kLeastTogether = 8;
/// Rollouts run on one host thread, and no bet is made on them. So they number only the root of the
/// episodes over this, and there is a most between two rounds.
constexpr double kRootPerRollout = 6;
constexpr u64 kMostRolloutsAtOnce = 32;

/// A rarer history would take too many episodes to repeat.
constexpr double kLeastArchivedReach = 1.0 / 64;
/// The episodes that should get to an untried action.
constexpr double kArrivals = 4;
/// Trying them may cost one episode in this many. A step of their path counts as an episode too.
constexpr u64 kEpisodesPerNoveltyCost = 16;
/// Until then, ordinary rounds are finding the plain differences.
constexpr u64 kEpisodesBeforeNovelty = 1000;
/// A history's merit is the log of its reach, less this for each step. It takes a cell by the
/// margin, which is less, so that one step sooner is enough and the noise of the counts is not.
constexpr double kMeritOfAStep = 0.3;
constexpr double kMeritMargin = 0.25;
/// A history's actions are read again when its visits have grown by this factor.
constexpr u64 kGrowthBetweenReadings = 8;
/// Each cell may add a node, with an edge for each action.
constexpr std::size_t kMostArchivedEdges = 1 << 16;
constexpr std::size_t kLandmarks = 4;

/// A round is steered to at most so many of each kind, which each get at least so many episodes.
constexpr u64 kMostSteeredEnds = 16;
constexpr u64 kMostSteeredHistories = 128;
constexpr u64 kLeastSteeredEpisodes = 16;

u32 together(const kernels::NovelCount& entry) {
  return std::min(entry.count[0], entry.count[1]);
}

}  // namespace

Explorer::Explorer(SystemPair& systems, Tree& tree, u64 seed, Comparison& result)
    : systems_(systems), tree_(tree), seed_(seed), result_(result) {
  open(kRoot);
}

/// Takes the planned actions, with the processes that see the history and from there on with those
/// that see the commonest observation. Counts their steps, and returns the last edge.
EdgeId Explorer::walk(u32 episodes, std::span<const u32> planned,
                      std::span<const IndexedStep> history) {
  using kernels::NovelCount;
  const auto lockstep = systems_.start_lockstep(result_.episodes, episodes, planned);
  result_.episodes += episodes;
  std::vector<u32> followed(std::size_t{4} * episodes);
  std::iota(followed.begin(), followed.end(), 0);
  std::vector<NovelCount> counts;
  NodeId node = kRoot;
  for (std::size_t step = 0;; ++step) {
    const EdgeId edge = tree_.edge(node, tree_.forced_action(node).value_or(planned[step]));
    const std::span<const u32> seen = lockstep->step(tree_.action_of(edge), followed);
    if (seen.empty()) return edge;
    counts.clear();
    for (const u32 process : followed) {
      auto count = std::ranges::lower_bound(counts, seen[process], {}, &NovelCount::observation);
      if (count == counts.end() || count->observation != seen[process])
        count = counts.insert(count, {edge.value, seen[process], {}});
      ++count->count[process / (2 * episodes)];
    }
    result_.process_steps += tree_.add(counts);

    const bool retraces = step < history.size();
    const auto next =
        retraces ? std::ranges::find(counts, history[step].observation, &NovelCount::observation)
                 : std::ranges::max_element(counts, {}, together);
    if (step + 1 == planned.size() || next == counts.end() ||
        together(*next) < (retraces ? 1 : kLeastTogether))
      return edge;
    std::erase_if(followed, [&](u32 process) { return seen[process] != next->observation; });
    node = tree_.ensure_child({edge, next->observation});
    if (node == kNoChild) return edge;
  }
}

// Rollouts begin with each action in turn. The first lap keeps to that action, and the later ones
// act at random.
void Explorer::roll_out(u64 budget) {
  const u32 actions = tree_.spec().actions;
  const u32 first_choice = tree_.spec().reset_step ? 1 : 0;
  const u64 due =
      std::min(static_cast<u64>(std::sqrt(as_double(result_.episodes)) / kRootPerRollout),
               rollout_ends_.size() + kMostRolloutsAtOnce);
  for (u64 i = rollout_ends_.size(); i < due && result_.episodes + kRolloutEpisodes <= budget;
       ++i) {
    std::vector<u32> planned(systems_.lockstep_steps(tree_));
    for (u32 step = first_choice; step < planned.size(); ++step) {
      const u32 word = kernels::random_block(seed_, i, kernels::Purpose::kRollout, step).word[0];
      planned[step] = (step == first_choice || i < actions ? static_cast<u32>(i) : word) % actions;
    }
    rollout_ends_.push_back(walk(kRolloutEpisodes, planned, {}));
  }
}

void Explorer::open(NodeId node) {
  archive_[node].visits = 0;
  for (const EdgeId edge : tree_.choices(node)) open_.emplace(tree_.node(node).depth, edge);
}

void Explorer::offer(const BranchId& branch, double reach, std::span<const IndexedStep> history) {
  const u32 seen = branch.observation;
  if (landmark_cells && landmarks_.size() < kLandmarks && std::ranges::count(landmarks_, seen) == 0)
    landmarks_.push_back(seen);
  if (!tree_.may_go_on(branch)) return;
  const double merit = std::log(reach) - kMeritOfAStep * as_double(history.size());
  // The cell of an observation, and of how many of the last steps showed it or else did not.
  const auto contest = [&](u32 observation, bool shown) {
    const auto other = std::find_if(history.rbegin(), history.rend(), [&](const IndexedStep& step) {
      return (step.observation == observation) != shown;
    });
    const u64 key = (u64{observation} << 32) + 2 * (other - history.rbegin()) + (shown ? 1 : 0);
    const auto held = cells_.find(key);
    if (held == cells_.end() ? cells_.size() >= kMostArchivedEdges / tree_.spec().actions
                             : merit < held->second.merit + kMeritMargin)
      return;
    const NodeId child = tree_.ensure_child(branch);
    if (child == kNoChild) return;
    if (archive_[child].cells++ == 0) open(child);
    if (held != cells_.end() && --archive_[held->second.node].cells == 0)
      archive_.erase(held->second.node);
    cells_[key] = {child, merit};
  };
  contest(seen, true);
  for (const u32 landmark : landmarks_) {
    if (landmark != seen) contest(landmark, false);
  }
}

void Explorer::search_novelty(u64 budget) {
  for (const auto& [node, archived] : archive_) {
    if (archived.visits > 0 && tree_.node_visits(node) > kGrowthBetweenReadings * archived.visits)
      open(node);
  }
  for (; !open_.empty(); open_.erase(open_.begin())) {
    const EdgeId edge = open_.begin()->second;
    const NodeId node = tree_.node_of(edge);
    if (!archive_.contains(node)) continue;
    const std::vector<IndexedStep> history = tree_.history(node);
    const double reach = tree_.reach(node);
    if (!has_clones(tree_.visits(edge))) {
      const auto episodes = static_cast<u32>(kArrivals / std::max(reach, kLeastArchivedReach));
      const u64 cost = novelty_cost_ + episodes + history.size();
      if (cost * kEpisodesPerNoveltyCost + kEpisodesBeforeNovelty > result_.episodes ||
          result_.episodes + episodes > budget)
        return;
      novelty_cost_ = cost;
      std::vector<u32> planned(history.size() + 1, tree_.action_of(edge));
      std::ranges::transform(history, planned.begin(), &IndexedStep::action);
      walk(episodes, planned, history);
    }
    if (edge.value + 1 == tree_.choices(node).last)
      archive_[node].visits = tree_.node_visits(node) + 1;
    // A new child may move the slots.
    std::vector<Weighted> likely;
    tree_.for_each_branch(edge, [&](const Branch& branch) {
      const double further = reach * std::sqrt(both_probability(branch.seen, tree_.visits(edge)));
      if (further >= kLeastArchivedReach) likely.push_back({branch.observation, further});
    });
    for (const auto& [observation, further] : likely) offer({edge, observation}, further, history);
  }
}

void Explorer::add_in_turn(std::span<const EdgeId> edges, std::size_t& turn, double share, u64 most,
                           std::vector<Destination>& destinations) const {
  const std::size_t before = destinations.size();
  for (std::size_t tried = 0; tried < edges.size() && destinations.size() < before + most;
       ++tried) {
    const EdgeId edge = edges[turn++ % edges.size()];
    // An episode makes two visits.
    if (as_double(tree_.visits(edge)[0] * edges.size()) < 2 * share * as_double(result_.episodes))
      destinations.push_back({edge, 0});
  }
  for (Destination& each : std::span(destinations).subspan(before))
    each.share = share / as_double(destinations.size() - before);
}

void Explorer::add_rollout_ends(double share, u64 round, std::vector<Destination>& destinations) {
  const u64 most = static_cast<u64>(share * as_double(round)) / kLeastSteeredEpisodes;
  add_in_turn(rollout_ends_, ends_turn_, share, std::min(most, kMostSteeredEnds), destinations);
}

void Explorer::add_archive(double share, u64 round, std::vector<Destination>& destinations) {
  std::vector<EdgeId> edges;
  for (const auto& [node, archived] : archive_) {
    if (node != kRoot) edges.push_back(tree_.node(node).parent_edge);
  }
  const u64 most = static_cast<u64>(share * as_double(round)) / kLeastSteeredEpisodes;
  add_in_turn(edges, archive_turn_, share, std::min(most, kMostSteeredHistories), destinations);
}

}  // namespace tracegap::histories

#include "host/methods/histories/novelty.hpp"

#include <algorithm>
#include <cmath>

#include "host/methods/histories/lockstep_walk.hpp"
#include "host/methods/histories/reward.hpp"
#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
namespace {

/// A rarer history would take too many episodes to repeat.
constexpr double kLeastPioneerReach = 1.0 / 64;
/// The episodes of a venture that should get to the untried action.
constexpr double kArrivals = 4;
/// Ventures may cost one episode in this many. They run on one host thread, so a step of their path
/// counts as an episode too.
constexpr u64 kEpisodesPerVentureCost = 16;
/// Until then, ordinary rounds are finding the plain differences.
constexpr u64 kEpisodesBeforeVentures = 1000;
/// A history's merit is the log of its reach, less this for each step. It takes a record by the
/// margin, which is less, so that one step sooner is enough and the noise of the counts is not.
constexpr double kMeritOfAStep = 0.3;
constexpr double kRecordMargin = 0.25;
/// A pioneer's actions are read again when its visits have grown by this factor.
constexpr u64 kGrowthBetweenReadings = 8;
/// Each record may add a node, with an edge for each action.
constexpr std::size_t kMostPioneerEdges = 1 << 16;

/// An observation's first pioneer counts as this many in steering.
constexpr double kFirstSightWeight = 8;
constexpr u64 kMostSteeredPioneers = 128;
constexpr double kLeastEpisodesPerPioneer = 16;

enum class Sort : u64 { kPair, kRun, kSince };

u64 key_of(Sort sort, u32 observation, u32 other) {
  return static_cast<u64>(sort) << 48 | u64{observation} << 32 | other;
}

double rate_in_both(const CountedTree& tree, EdgeId edge, const Totals& seen) {
  return std::sqrt(both_probability(seen, tree.visits(edge)));
}

}  // namespace

Novelty::Novelty(Tree& tree, const kernels::Workers& workers)
    : tree_(tree),
      workers_(workers),
      most_records_(kMostPioneerEdges / tree.spec().actions),
      pioneers_{{kRoot, {.records = 1}}},
      open_{{0, kRoot}} {}

Novelty::Recent Novelty::recall(NodeId node) const {
  Recent recent{tree_.history(node)};
  for (; node != kRoot; node = tree_.parent_of(node)) {
    const BranchId step{tree_.node(node).parent_edge, tree_.node(node).observation};
    recent.reach *= rate_in_both(tree_, step.edge, tree_.find(step).value_or(Branch{}).seen);
  }
  for (auto step = recent.history.rbegin();
       step != recent.history.rend() && step->observation == recent.history.back().observation;
       ++step) {
    ++recent.run;
  }
  return recent;
}

void Novelty::read(EdgeId edge, const Recent& recent) {
  // A new child may move the slots.
  std::vector<Weighted> likely;
  tree_.for_each_branch(edge, [&](const Branch& branch) {
    const double reach = recent.reach * rate_in_both(tree_, edge, branch.seen);
    if (reach >= kLeastPioneerReach) likely.push_back({branch.observation, reach});
  });
  for (const auto& [observation, reach] : likely) offer({edge, observation}, reach, recent);
}

void Novelty::offer(const BranchId& branch, double reach, const Recent& recent) {
  const u32 seen = branch.observation;
  const std::vector<IndexedStep>& history = recent.history;
  if (landmarks_.size() < kLandmarks && std::ranges::count(landmarks_, seen) == 0)
    landmarks_.push_back(seen);
  if (!tree_.may_go_on(branch)) return;
  const double merit = std::log(reach) - kMeritOfAStep * as_double(history.size());
  const auto contest = [&](u64 sort) {
    const auto held = records_.find(sort);
    const bool is_new = held == records_.end();
    if (is_new ? records_.size() >= most_records_ : merit < held->second.merit + kRecordMargin)
      return;
    const NodeId child = tree_.ensure_child(branch, workers_);
    if (child == kNoChild) return;
    if (pioneers_[child].records++ == 0) open_.emplace(tree_.node(child).depth, child);
    if (sort == key_of(Sort::kRun, seen, 0)) pioneers_[child].weight = kFirstSightWeight;
    if (!is_new) retire(held->second.node);
    records_[sort] = {child, merit};
  };
  const bool repeats = !history.empty() && history.back().observation == seen;
  contest(key_of(Sort::kRun, seen, repeats ? recent.run : 0));
  if (!history.empty() && !repeats) contest(key_of(Sort::kPair, seen, history.back().observation));
  for (const u32 landmark : landmarks_) {
    if (landmark == seen) continue;
    const auto last =
        std::ranges::find(history.rbegin(), history.rend(), landmark, &IndexedStep::observation);
    contest(key_of(Sort::kSince, landmark, static_cast<u32>(last - history.rbegin())));
  }
}

void Novelty::retire(NodeId node) {
  if (--pioneers_.at(node).records > 0) return;
  pioneers_.erase(node);
  open_.erase({tree_.node(node).depth, node});
}

Novelty::Spent Novelty::venture(SystemPair& systems, u64 first_episode, u32 episodes, EdgeId edge,
                                const Recent& recent) {
  std::vector<u32> planned;
  planned.reserve(recent.history.size());
  for (const IndexedStep& step : recent.history) planned.push_back(step.action);
  planned.push_back(tree_.action_of(edge));
  LockstepWalk walk(systems, first_episode, episodes, planned, tree_, workers_);
  NodeId node = kRoot;
  for (const auto& [action, observation] : recent.history) {
    const EdgeId next = tree_.edge(node, action);
    if (walk.step(next).empty() || !walk.follow(observation)) return {episodes, walk.steps()};
    node = tree_.find({next, observation}).value_or(Branch{}).child;
  }
  walk.step(edge);
  return {episodes, walk.steps()};
}

Novelty::Spent Novelty::explore(SystemPair& systems, u64 episodes_so_far, u64 most_episodes) {
  for (auto& [node, pioneer] : pioneers_) {
    if (pioneer.next_action < tree_.spec().actions ||
        tree_.node_visits(node) <= kGrowthBetweenReadings * pioneer.visits_when_read) {
      continue;
    }
    pioneer.next_action = 0;
    open_.emplace(tree_.node(node).depth, node);
  }
  Spent spent;
  while (!open_.empty()) {
    const NodeId node = open_.begin()->second;
    const Recent recent = recall(node);
    const auto episodes = static_cast<u32>(kArrivals / std::max(recent.reach, kLeastPioneerReach));
    // Reading may retire the pioneer itself, so it is looked up afresh.
    for (auto pioneer = pioneers_.find(node); pioneer != pioneers_.end();
         pioneer = pioneers_.find(node)) {
      if (pioneer->second.next_action == tree_.spec().actions) {
        pioneer->second.visits_when_read = tree_.node_visits(node);
        break;
      }
      const u32 action = pioneer->second.next_action;
      const EdgeId edge = tree_.edge(node, action);
      if (tree_.forced_action(node).value_or(action) == action && !has_clones(tree_.visits(edge))) {
        const u64 cost = episodes + recent.history.size();
        if ((cost_ + cost) * kEpisodesPerVentureCost + kEpisodesBeforeVentures > episodes_so_far ||
            spent.episodes + episodes > most_episodes) {
          return spent;
        }
        cost_ += cost;
        spent.steps +=
            venture(systems, episodes_so_far + spent.episodes, episodes, edge, recent).steps;
        spent.episodes += episodes;
      }
      ++pioneer->second.next_action;
      read(edge, recent);
    }
    open_.erase({tree_.node(node).depth, node});
  }
  return spent;
}

std::vector<Destination> Novelty::next_destinations(u64 episodes_so_far, u64 round_episodes,
                                                    double share) {
  const u64 wanted =
      std::min(kMostSteeredPioneers,
               static_cast<u64>(share * as_double(round_episodes) / kLeastEpisodesPerPioneer));
  double all_weight = 0;
  for (const auto& [node, pioneer] : pioneers_) all_weight += pioneer.weight;
  // An episode makes two visits.
  const double visits_per_weight = 2 * share * as_double(episodes_so_far) / all_weight;
  std::vector<Destination> destinations;
  double steered_weight = 0;
  auto next = pioneers_.upper_bound(turn_);
  for (std::size_t tried = 0; tried < pioneers_.size() && destinations.size() < wanted; ++tried) {
    if (next == pioneers_.end()) next = pioneers_.begin();
    const auto& [node, pioneer] = *next++;
    turn_ = node;
    if (node == kRoot || as_double(tree_.node_visits(node)) >= visits_per_weight * pioneer.weight)
      continue;
    destinations.push_back({tree_.node(node).parent_edge, pioneer.weight});
    steered_weight += pioneer.weight;
  }
  for (Destination& each : destinations) each.share *= share / steered_weight;
  return destinations;
}

}  // namespace tracegap::histories

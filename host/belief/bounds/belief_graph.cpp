#include "host/belief/bounds/belief_graph.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "host/core/heuristic.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

using Situation = BeliefGraph::Situation;

Heuristic bounding_collisions{"bounds", "collision-bound"};
Heuristic favouring_leaders{"bounds", "leading-action"};
Heuristic repeating_passes{"bounds", "repeated-passes"};

/// A thread takes this many at once, so that handing them out costs little beside them.
constexpr std::size_t kTaskRequests = 8;
constexpr std::size_t kTaskBackUps = 256;
/// Between two looks at the limits: some 30 ms of work, and no more entries than fill a small
/// part of the memory.
constexpr u64 kBatchWork = 1 << 24;
constexpr u64 kMemoryPerBatchEntry = 256;
constexpr u64 kBatchEntries = 1 << 19;
/// The calls of a step, counted in entries.
constexpr u64 kStepWork = 8;
/// The bounds on unexpanded nodes get this part of the memory, and as much for the beliefs that
/// they are taken from.
constexpr u64 kBoundShare = 4;
/// An action's gap is spread over its branches, so theirs counts at this part of the threshold.
constexpr double kBranchShare = 0.25;
/// Only the action with the greatest upper bound can lower its node's. One that leaves a smaller
/// gap counts for less, and for the least once it is about a tenth behind.
constexpr double kRunnerUpSlope = 10;
constexpr double kLeastRunnerUpShare = 0.125;
/// A pass hands the lead to other actions. It is repeated while it adds this share of histories.
constexpr double kLeastGrowth = 0.05;

/// Weights that agree in all but their last 8 bits are taken as equal. `exact` widens its bounds
/// for that.
u64 rounded(double weight) {
  return (std::bit_cast<u64>(weight) + 128) >> 8;
}

u64 hash_of(const Situation& situation) {
  u64 hash = rounded(situation.odds);
  for (const Belief& belief : situation.beliefs) {
    for (const auto& [index, weight] : belief) {
      hash = (std::rotl(hash, 23) + index) * 0x9e3779b97f4a7c15 + rounded(weight);
    }
  }
  return hash;
}

bool alike(const Situation& a, const Situation& b) {
  return rounded(a.odds) == rounded(b.odds) &&
         std::ranges::equal(a.beliefs, b.beliefs, [](const Belief& x, const Belief& y) {
           return std::ranges::equal(x, y, [](const Weighted& p, const Weighted& q) {
             return p.index == q.index && rounded(p.weight) == rounded(q.weight);
           });
         });
}

/// Capped, so that where KL has no bound the heavier histories still come first.
double gap_between(double low, double high) {
  constexpr double kWidestGapOfANode = 2;
  return high > low ? std::min(high - low, kWidestGapOfANode) : 0;
}

u64 entries_of(const Situation& situation) {
  return situation[0].size() + situation[1].size() + situation[2].size();
}

u64 bytes_of(const BeliefGraph::Node& node) {
  constexpr u64 kIndexAndAllocator = 160;
  return sizeof(node) + kIndexAndAllocator + entries_of(node.situation) * sizeof(Weighted) +
         node.edges.size() * sizeof(BeliefGraph::Edge) +
         node.branches.size() * sizeof(BeliefGraph::Branch);
}

}  // namespace

BeliefGraph::BeliefGraph(const Predictors& systems, const Setting& setting,
                         const kernels::Workers& workers, const std::function<bool()>& keep_going)
    : systems_(systems),
      setting_(setting),
      workers_(workers),
      scoring_(systems.pair(), setting.measure, setting.gamma),
      most_a_step_(setting.measure == TraceMeasure::kKullbackLeibler
                       ? most_kl_of_a_step(systems.pair())
                       : scoring_.most()),
      affinity_(systems.pair(), setting.measure, setting.steps, setting.max_bytes / kBoundShare,
                keep_going),
      collisions_(
          systems.pair(),
          bounding_collisions && setting.measure == TraceMeasure::kDivergence ? setting.steps : 0,
          setting.gamma, setting.max_bytes / kBoundShare - affinity_.bytes(), workers, keep_going),
      bytes_(affinity_.bytes() + collisions_.bytes()) {
  Node& root = levels_.emplace_back().nodes.emplace_back();
  std::ranges::copy(systems.starts(), root.situation.beliefs.begin());
  if (setting.controller != nullptr) root.situation[2] = setting.controller->start();
  expand(root, 0);
}

Situation BeliefGraph::follow(const Request& request) const {
  thread_local Belief next;
  const Situation& before = request.parent->situation;
  const IndexedStep step{request.action, request.parent->branches[request.branch].observation};
  Situation after;
  for (std::size_t side = 0; side < 2; ++side) {
    systems_[side].advance(before[side], step.action, step.observation, next);
    after[side] = next;
  }
  if (scoring_.needs_odds()) {
    std::array<double, 2> chances{};
    for (std::size_t side = 0; side < 2; ++side) {
      systems_[side].predict(before[side], step.action, next);
      chances[side] = weight_of(next, step.observation);
    }
    after.odds = scoring_.odds_after(before.odds, chances[0], chances[1]);
  }
  if (setting_.controller != nullptr) after[2] = setting_.controller->advance(before[2], step);
  return after;
}

void BeliefGraph::expand(Node& node, u32 depth) const {
  thread_local std::array<Successors, 2> successors;
  thread_local std::vector<Branch> branches;
  const Controller* controller = setting_.controller;
  const bool at_reset = depth == 0 && systems_.pair().reset_step;
  const u32 steps_left = setting_.steps - depth - 1;
  const bool wants_beliefs =
      steps_left > 0 && (affinity_.helps(steps_left) || collisions_.helps(steps_left));
  const double most = steps_left > 0 ? std::min(scoring_.most(), steps_left * most_a_step_) : 0;
  const double odds = node.situation.odds;
  const auto choices =
      static_cast<u32>(controller != nullptr || at_reset ? 1 : systems_.pair().actions.size());
  branches.clear();
  node.edges.reserve(choices);
  for (u32 choice = 0; choice < choices; ++choice) {
    const u32 action = controller != nullptr ? controller->action(node.situation[2]) : choice;
    bool has_beliefs = wants_beliefs;
    for (std::size_t side = 0; side < 2; ++side) {
      Successors& next = successors[side];
      next.room = setting_.max_bytes / kBoundShare / workers_.size() / (2 * sizeof(Weighted));
      if (has_beliefs) {
        systems_[side].split(node.situation[side], action, next);
        has_beliefs = next.entries <= next.room;
      } else {
        systems_[side].predict(node.situation[side], action, next.chances);
      }
    }
    double reward = 0;
    const auto add_branch = [&](u32 observation, double p1, double p2) {
      const Scoring::Term term = scoring_.term(p1, p2, odds, depth);
      reward += term.reward;
      if (steps_left == 0 || term.weight <= 0 ||
          (controller != nullptr && !controller->goes_on(node.situation[2], observation)))
        return;
      Branch& branch =
          branches.emplace_back(Branch{observation, Branch::kUnexpanded, term.weight, most});
      if (!has_beliefs) return;
      const BeliefView first = successors[0].after(observation);
      const BeliefView second = successors[1].after(observation);
      branch.upper =
          std::min({most, collisions_.bound(first, second, steps_left),
                    affinity_.bound(first, second, scoring_.odds_after(odds, p1, p2), steps_left)});
    };
    for_each_of_either(successors[0].chances, successors[1].chances, add_branch);
    node.edges.push_back({action, static_cast<u32>(branches.size()), reward});
  }
  node.branches = branches;
  back_up(node, depth);
}

std::pair<double, double> BeliefGraph::bounds(const Branch& branch, u32 depth) const {
  if (branch.child == Branch::kUnexpanded) return {0, branch.upper};
  if (precedes_last(depth)) return {branch.upper, branch.upper};
  const Node& child = node(depth + 1, branch.child);
  return {child.lower, std::max(child.lower, std::min(child.upper, branch.upper))};
}

void BeliefGraph::back_up(Node& node, u32 depth) const {
  node.lower = -1;
  node.upper = 0;
  for (u32 e = 0; e < node.edges.size(); ++e) {
    Edge& edge = node.edges[e];
    double lower = edge.upper = edge.reward;
    for (const Branch& branch : node.branches_of(e)) {
      const auto [low, high] = bounds(branch, depth);
      lower += branch.weight * low;
      edge.upper += branch.weight * high;
    }
    if (lower > node.lower) std::tie(node.lower, node.best) = std::pair{lower, e};
    node.upper = std::max(node.upper, edge.upper);
  }
}

void BeliefGraph::reach(u32 depth, u32 index, double weight) {
  Level& level = levels_[depth];
  if (level.nodes[index].reach == 0) level.reached.push_back(index);
  level.nodes[index].reach = std::max(level.nodes[index].reach, weight);
}

void BeliefGraph::serve(std::span<const Request> requests, u32 depth) {
  const auto in_parallel = [&](std::size_t count, auto work) {
    workers_.for_ranges(count, kTaskRequests, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i) work(i);
    });
  };
  if (precedes_last(depth)) {
    in_parallel(requests.size(), [&](std::size_t i) {
      Node last{follow(requests[i])};
      expand(last, depth + 1);
      Branch& branch = requests[i].parent->branches[requests[i].branch];
      branch.child = last.edges[last.best].action;
      branch.upper = last.lower;
    });
    expanded_ += requests.size();
    return;
  }
  std::vector<std::pair<Situation, u64>> found(requests.size());
  in_parallel(requests.size(), [&](std::size_t i) {
    found[i].first = follow(requests[i]);
    found[i].second = hash_of(found[i].first);
  });
  if (levels_.size() == depth + 1) levels_.emplace_back();
  Level& level = levels_[depth + 1];
  const std::size_t known = level.nodes.size();
  for (std::size_t i = 0; i < requests.size(); ++i) {
    auto& [situation, hash] = found[i];
    auto [match, end] = level.by_hash.equal_range(hash);
    while (match != end && !alike(level.nodes[match->second].situation, situation)) ++match;
    if (match == end) {
      match = level.by_hash.emplace(hash, level.nodes.size());
      level.nodes.push_back({std::move(situation)});
    }
    Branch& branch = requests[i].parent->branches[requests[i].branch];
    branch.child = match->second;
    reach(depth + 1, branch.child, requests[i].reach);
  }
  in_parallel(level.nodes.size() - known,
              [&](std::size_t i) { expand(level.nodes[known + i], depth + 1); });
  for (std::size_t i = known; i < level.nodes.size(); ++i) bytes_ += bytes_of(level.nodes[i]);
  expanded_ += level.nodes.size() - known;
}

bool BeliefGraph::refine_level(u32 depth, const std::function<bool()>& keep_going) {
  const u64 batch_entries = std::min(kBatchEntries, setting_.max_bytes / kMemoryPerBatchEntry);
  const Predictor& larger = systems_[systems_[0].dimension() < systems_[1].dimension() ? 1 : 0];
  const u64 choices = setting_.controller != nullptr ? 1 : systems_.pair().actions.size();
  const u64 row_work = std::max(systems_.row_entries(0), systems_.row_entries(1));
  std::vector<Request> requests;
  u64 work = 0;
  u64 entries = 0;
  const auto flush = [&] {
    if (!requests.empty()) serve(requests, depth);
    requests.clear();
    work = entries = 0;
    return !out_of_memory() && keep_going();
  };
  for (const u32 index : levels_[depth].reached) {
    Node& node = levels_[depth].nodes[index];
    const u64 child_entries =
        std::min<u64>(entries_of(node.situation) * row_work, u64{2} * larger.dimension());
    work += node.branches.size() + kStepWork;
    if (work >= kBatchWork && !flush()) return false;
    for (u32 e = 0; e < node.edges.size(); ++e) {
      const double gap = gap_between(node.lower, node.edges[e].upper);
      if (node.reach * gap <= threshold_) continue;
      const double behind = 1 - gap / gap_between(node.lower, node.upper);
      const double share =
          !favouring_leaders ? 1 : std::max(1 - kRunnerUpSlope * behind, kLeastRunnerUpShare);
      for (const Branch& branch : node.branches_of(e)) {
        const double weight = share * node.reach * branch.weight;
        const auto [low, high] = bounds(branch, depth);
        if (weight * gap_between(low, high) <= threshold_ * kBranchShare) continue;
        if (branch.child != Branch::kUnexpanded) {
          reach(depth + 1, branch.child, weight);
          continue;
        }
        requests.push_back({&node, node.edges[e].action,
                            static_cast<u32>(&branch - node.branches.data()), weight});
        work += choices * child_entries * row_work;
        entries += child_entries + choices * kStepWork + node.branches.size();
        if ((work >= kBatchWork || entries >= batch_entries) && !flush()) return false;
      }
    }
  }
  return flush();
}

bool BeliefGraph::refine(const std::function<bool()>& keep_going) {
  for (;;) {
    const auto before = static_cast<double>(expanded_);
    if (!pass(keep_going)) return false;
    if (!repeating_passes || static_cast<double>(expanded_) <= before * (1 + kLeastGrowth)) break;
  }
  threshold_ /= 2;
  return true;
}

bool BeliefGraph::pass(const std::function<bool()>& keep_going) {
  reach(0, 0, 1);
  bool finished = true;
  for (u32 depth = 0; finished && depth < levels_.size(); ++depth) {
    finished = refine_level(depth, keep_going);
  }
  for (u32 depth = this->depth(); depth-- > 0;) {
    Level& level = levels_[depth];
    workers_.for_ranges(level.reached.size(), kTaskBackUps,
                        [&](std::size_t begin, std::size_t end, std::size_t) {
                          for (const u32 i : std::span(level.reached).subspan(begin, end - begin)) {
                            back_up(level.nodes[i], depth);
                            level.nodes[i].reach = 0;
                          }
                        });
    level.reached.clear();
  }
  return finished;
}

void BeliefGraph::settle() {
  for (u32 depth = this->depth(); depth-- > 0;) {
    for (Node& node : levels_[depth].nodes) back_up(node, depth);
  }
}

}  // namespace tracegap

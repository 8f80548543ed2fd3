#include "host/exact/trials.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace tracegap {
namespace {

/// An action as promising as the best gets this part of its effort. That halves at the gap below,
/// taken as a share of the best, and never falls under the floor.
constexpr double kRivalShare = 0.5;
constexpr double kTellingGap = 0.1;
constexpr double kLeastRivalShare = 0.02;
/// An edge is tried again once it is due this many times the effort that it has had.
constexpr double kWorthAnotherTry = 1.4;
/// A pass is cut into tasks of at most this part of its effort.
constexpr double kTaskShare = 1.0 / 64;
/// Enough that the threads seldom wait for the last.
constexpr std::size_t kTasksAtOnce = 2048;
/// By then every history that a float can weigh has been tried.
constexpr double kMostEffort = 1e30;
/// The tables, and the beliefs of waiting tasks, each get this part of the memory.
constexpr u64 kScratchShare = 8;
/// Between two looks at the limits, in entries of beliefs: about a millisecond.
constexpr u64 kEntriesBetweenPolls = 1 << 14;
constexpr u64 kEntriesOfAStep = 16;
/// Trials recurse, at under a kilobyte of stack for each step. What lies deeper is left out.
constexpr u32 kDeepestTrial = 1000;
/// Arenas grow by half, and only what is used of them is touched.
constexpr std::size_t kFirstArenaBytes = 1 << 16;

}  // namespace

/// One thread's way down the tree. A history's `effort` is the pass's, times the weights and shares
/// on the way there. It is visited if that, times its value over the root's, is at least 1.
class Trials::Walker {
 public:
  Walker(Trials& trials, std::size_t worker, const std::function<bool()>& keep_going)
      : trials_(trials),
        arena_(trials.arenas_[worker]),
        keep_going_(keep_going),
        polls_(worker == 0) {}
  Walker(const Walker&) = delete;
  Walker& operator=(const Walker&) = delete;
  ~Walker() { report(); }

  /// A whole pass. This walker takes the top of the tree, and hands the subtrees out.
  void lead() {
    task_effort_ = trials_.effort_ * kTaskShare;
    visit(trials_.root_, trials_.start_, 0, trials_.effort_);
    run_tasks();
    for (const auto& [node, depth] : above_tasks_) {
      for (Edge& edge : std::span(node->edges, trials_.choices(depth))) add_up(edge);
      trials_.back_up(*node, depth);
    }
  }

  /// Goes down `trace` first, whatever the effort.
  void visit(Node& node, const Situation& situation, u32 depth, double effort,
             std::span<const IndexedStep> trace = {}) {
    if (node.edges == nullptr && !open(node, situation, depth, effort, !trace.empty())) return;
    if (!trace.empty()) {
      try_action(node, situation, depth, trace[0].action, 0, trace);
    } else {
      try_actions(node, situation, depth, effort);
    }
    trials_.back_up(node, depth);
    raise_scale(node, effort);
    if (task_effort_ > 0) above_tasks_.emplace_back(&node, depth);
  }

 private:
  struct Frame {
    std::array<Lookahead::Pending, 2> pending;
    Situation next;
  };

  template <class Item>
  Item* allocate(std::size_t count) {
    bytes_ += count * sizeof(Item);
    return std::pmr::polymorphic_allocator<Item>(&arena_).allocate(count);
  }

  void report() {
    trials_.bytes_ += std::exchange(bytes_, 0);
    trials_.histories_ += std::exchange(histories_, 0);
  }

  void spend(const Situation& situation, u64 times) {
    work_ += times * (situation.beliefs[0].size() + situation.beliefs[1].size() + kEntriesOfAStep);
    if (work_ < kEntriesBetweenPolls) return;
    work_ = 0;
    report();
    if (trials_.out_of_memory() || (polls_ && !keep_going_())) trials_.stopped_ = true;
  }

  /// Fills `edges_` with the actions' rewards and weights.
  void score(const Situation& situation, u32 depth) {
    const auto& sides = trials_.sides_;
    const bool tabled = sides[0].has_table() && sides[1].has_table();
    for (std::size_t side = 0; tabled && side < 2; ++side)
      sides[side].predict_all(situation.beliefs[side], all_chances_[side]);
    const std::size_t observations = trials_.systems_.pair().observations.size();
    edges_.resize(trials_.choices(depth));
    for (u32 action = 0; action < edges_.size(); ++action) {
      double reward = 0;
      double open = 0;
      double heaviest = 0;
      const auto add = [&](u32, double p1, double p2) {
        const Scoring::Term term = trials_.scoring_.term(p1, p2, situation.odds, depth);
        reward += term.reward;
        open += term.weight;
        heaviest = std::max(heaviest, term.weight);
      };
      if (tabled) {
        for (std::size_t i = action * observations; i < (action + 1) * observations; ++i)
          add(0, all_chances_[0][i], all_chances_[1][i]);
      } else {
        for (std::size_t side = 0; side < 2; ++side)
          trials_.systems_[side].predict(situation.beliefs[side], action, chances_[side]);
        for_each_of_either(chances_[0], chances_[1], add);
      }
      edges_[action] = {
          nullptr, reward, reward, reward, static_cast<float>(open), static_cast<float>(heaviest)};
    }
    spend(situation, edges_.size());
    ++histories_;
  }

  /// Values a node by its next step. Returns whether a trial goes on from it. Most do not, and
  /// those keep no edges.
  bool open(Node& node, const Situation& situation, u32 depth, double effort, bool is_forced) {
    score(situation, depth);
    node.is_valued = true;
    node.edges = edges_.data();
    trials_.back_up(node, depth);
    node.edges = nullptr;
    raise_scale(node, effort);
    const float heaviest = std::ranges::max(edges_, {}, &Edge::heaviest).heaviest;
    if (depth + 1 == trials_.steps_ ||
        !(is_forced || is_due(effort, heaviest * trials_.guess(depth + 1))))
      return false;
    node.edges = allocate<Edge>(edges_.size());
    std::ranges::uninitialized_copy(edges_, std::span(node.edges, edges_.size()));
    return true;
  }

  /// Or a find far above the root's old value would swallow the pass.
  void raise_scale(const Node& node, double effort) {
    const double value = node.lower * effort / trials_.effort_;
    if (value > trials_.scale_) trials_.scale_ = value;
  }

  [[nodiscard]] bool is_due(double effort, double worth) const {
    return effort * worth >= trials_.scale_ && std::isfinite(trials_.scale_);
  }

  void try_actions(Node& node, const Situation& situation, u32 depth, double effort) {
    const std::span<Edge> edges(node.edges, trials_.choices(depth));
    const auto promise = [&](const Edge& edge) { return trials_.estimate(edge, depth); };
    const auto leader = [&] {
      return static_cast<u32>(std::ranges::max_element(edges, {}, promise) - edges.begin());
    };
    // An action is tried only once where its subtrees may be waiting as tasks.
    const bool learns_at_once = task_effort_ == 0;
    if (learns_at_once) try_action(node, situation, depth, leader(), effort);
    const u32 first = leader();
    const double best = promise(edges[first]);
    for (u32 action = 0; action < edges.size() && std::isfinite(best); ++action) {
      const double gap = best > 0 ? (1 - promise(edges[action]) / best) / kTellingGap : 0;
      const double share = action == first || action == node.best
                               ? 1
                               : std::max(kRivalShare / (1 + gap * gap), kLeastRivalShare);
      try_action(node, situation, depth, action, effort * share);
    }
    if (learns_at_once) try_action(node, situation, depth, leader(), effort);
  }

  static void add_up(Edge& edge) {
    edge.lower = edge.found = edge.reward;
    edge.richest = 0;
    for (const Node* child = edge.child; child != nullptr; child = child->sibling) {
      edge.lower += child->weight * child->lower;
      edge.found += child->weight * child->estimate;
      edge.richest = std::max(edge.richest, static_cast<float>(child->weight * child->estimate));
    }
  }

  Node& add_child(Edge& edge, Node*& place, u32 observation, double weight) {
    place = std::construct_at(allocate<Node>(1),
                              Node{.sibling = place, .weight = weight, .observation = observation});
    edge.open = std::max(edge.open - static_cast<float>(weight), 0.0F);
    return *place;
  }

  void try_action(Node& node, const Situation& situation, u32 depth, u32 action, double effort,
                  std::span<const IndexedStep> trace = {}) {
    Edge& edge = node.edges[action];
    const double guess = trials_.guess(depth + 1);
    const bool is_worth_it = effort > kWorthAnotherTry * edge.tried &&
                             is_due(effort, std::max<double>(edge.heaviest * guess, edge.richest));
    if (trials_.stopped_ || (trace.empty() && !is_worth_it)) return;
    while (frames_.size() <= depth) frames_.emplace_back();
    Frame& frame = frames_[depth];
    for (std::size_t side = 0; side < 2; ++side)
      trials_.sides_[side].act(situation.beliefs[side], action, frame.pending[side]);
    spend(situation, 1);
    Node** place = &edge.child;
    const auto follow = [&](u32 observation, double p1, double p2) {
      const double weight = trials_.scoring_.term(p1, p2, situation.odds, depth).weight;
      while (*place != nullptr && (*place)->observation < observation) place = &(*place)->sibling;
      Node* known = *place != nullptr && (*place)->observation == observation ? *place : nullptr;
      const double worth = weight * std::max(guess, known != nullptr ? known->estimate : 0);
      const bool is_wanted =
          trace.empty() ? is_due(effort, worth) : observation == trace[0].observation;
      const bool is_final = known != nullptr && known->is_valued && depth + 2 == trials_.steps_;
      if (!is_wanted || weight == 0 || is_final || trials_.stopped_) return;
      for (std::size_t side = 0; side < 2; ++side)
        trials_.sides_[side].observe(frame.pending[side], observation, frame.next.beliefs[side]);
      frame.next.odds = trials_.scoring_.odds_after(situation.odds, p1, p2);
      go_to(known != nullptr ? *known : add_child(edge, *place, observation, weight), frame.next,
            depth + 1, effort * weight, trace.subspan(trace.empty() ? 0 : 1));
    };
    for_each_of_either(frame.pending[0].chances, frame.pending[1].chances, follow);
    add_up(edge);
    // What was handed out may be cut short later, so such an edge is gone through in every pass.
    if (!trials_.stopped_ && task_effort_ == 0)
      edge.tried = std::max(edge.tried, static_cast<float>(effort));
  }

  void go_to(Node& child, const Situation& situation, u32 depth, double effort,
             std::span<const IndexedStep> trace) {
    if (effort >= task_effort_) return visit(child, situation, depth, effort, trace);
    tasks_.push_back({&child, situation, depth, effort});
    task_bytes_ += (situation.beliefs[0].size() + situation.beliefs[1].size()) * sizeof(Weighted);
    if (tasks_.size() == kTasksAtOnce || task_bytes_ > trials_.max_bytes_ / kScratchShare)
      run_tasks();
  }

  void run_tasks() {
    std::ranges::sort(tasks_, std::greater(), &Task::effort);
    std::deque<Walker> walkers;
    for (std::size_t worker = 0; worker < trials_.workers_.size(); ++worker)
      walkers.emplace_back(trials_, worker, keep_going_);
    trials_.workers_.for_ranges(tasks_.size(), 1,
                                [&](std::size_t index, std::size_t, std::size_t worker) {
                                  const auto& [node, situation, depth, effort] = tasks_[index];
                                  if (!trials_.stopped_)
                                    walkers[worker].visit(*node, situation, depth, effort);
                                });
    tasks_.clear();
    task_bytes_ = 0;
  }

  Trials& trials_;
  std::pmr::memory_resource& arena_;
  const std::function<bool()>& keep_going_;
  bool polls_;
  double task_effort_ = 0;
  std::vector<Task> tasks_;
  u64 task_bytes_ = 0;
  std::vector<std::pair<Node*, u32>> above_tasks_;
  std::deque<Frame> frames_;
  std::vector<Edge> edges_;
  std::array<std::vector<double>, 2> all_chances_;
  ChancePair chances_;
  u64 work_ = 0;
  u64 bytes_ = 0;
  u64 histories_ = 0;
};

Trials::Trials(const Predictors& systems, const Scoring& scoring, u32 steps, u64 max_bytes,
               const kernels::Workers& workers)
    : systems_(systems),
      scoring_(scoring),
      steps_(std::min(steps, kDeepestTrial)),
      max_bytes_(max_bytes - max_bytes / kScratchShare),
      workers_(workers),
      sides_{Lookahead(systems, 0, max_bytes / kScratchShare),
             Lookahead(systems, 1, max_bytes / kScratchShare)},
      bytes_(sides_[0].bytes() + sides_[1].bytes()) {
  for (std::size_t side = 0; side < 2; ++side)
    start_.beliefs[side].assign(systems[side].start().begin(), systems[side].start().end());
  for (std::size_t worker = 0; worker < workers.size(); ++worker)
    arenas_.emplace_back(kFirstArenaBytes);
}

u32 Trials::choices(u32 depth) const {
  const AlignedPair& pair = systems_.pair();
  return depth == 0 && pair.reset_step ? 1 : static_cast<u32>(pair.actions.size());
}

/// Weights usually fall quickly, so fewer steps are worth more than their share.
double Trials::guess(u32 depth) const {
  return depth < steps_ ? scale_ * std::sqrt(1 - static_cast<double>(depth) / steps_) : 0;
}

void Trials::back_up(Node& node, u32 depth) const {
  const double untried = guess(depth + 1);
  node.lower = -1;
  node.estimate = 0;
  for (u32 action = 0, count = choices(depth); action < count; ++action) {
    const Edge& edge = node.edges[action];
    if (edge.lower > node.lower) {
      node.lower = edge.lower;
      node.best = action;
    }
    node.estimate = std::max(node.estimate, edge.found + edge.open * untried);
  }
}

void Trials::seed(std::span<const IndexedStep> trace, const std::function<bool()>& keep_going) {
  stopped_ = false;
  Walker(*this, 0, keep_going)
      .visit(root_, start_, 0, 0, trace.first(std::min<std::size_t>(trace.size(), steps_) - 1));
}

bool Trials::can_go_on() const {
  return !out_of_memory() && effort_ < kMostEffort && std::isfinite(root_.lower);
}

void Trials::run(const std::function<bool()>& keep_going) {
  for (stopped_ = false; can_go_on() && keep_going(); effort_ *= 2) {
    scale_ = std::max(root_.lower, kLeastReward);
    Walker(*this, 0, keep_going).lead();
    if (stopped_) return;
    after_pass_.push_back(root_.lower);
  }
}

double Trials::recent_gain() const {
  constexpr std::size_t kPasses = 2;
  if (after_pass_.size() <= kPasses || root_.lower == 0) return 1;
  return 1 - after_pass_[after_pass_.size() - 1 - kPasses] / root_.lower;
}

BestTests Trials::best_tests() const {
  struct Visit {
    const Node* node;
    double weight;
    std::size_t parent;
  };
  BestTests tests;
  std::vector<Visit> visits{{&root_, 1, 0}};
  std::size_t top = 0;
  double top_worth = 0;
  for (std::size_t i = 0; i < visits.size(); ++i) {
    const auto [node, weight, parent] = visits[i];
    const Edge* edge = node->edges != nullptr ? &node->edges[node->best] : nullptr;
    const double reward = edge != nullptr ? edge->reward : node->lower;
    if (reward >= kLeastReward && weight * reward > top_worth)
      std::tie(top, top_worth) = std::pair{i, weight * reward};
    Policy::Node& step = tests.policy.emplace_back(Policy::Node{node->best, {}});
    for (const Node* child = edge != nullptr ? edge->child : nullptr; child != nullptr;
         child = child->sibling) {
      if (child->lower <= 0) continue;
      step.next.push_back({child->observation, visits.size()});
      visits.push_back({child, weight * child->weight, i});
    }
  }
  if (top_worth == 0) return tests;
  std::vector<IndexedStep> steps;
  for (std::size_t i = top; i > 0; i = visits[i].parent)
    steps.push_back({visits[visits[i].parent].node->best, visits[i].node->observation});
  std::ranges::reverse(steps);
  tests.weightiest = completed(std::move(steps), visits[top].node->best, systems_, scoring_);
  return tests;
}

}  // namespace tracegap

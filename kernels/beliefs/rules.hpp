// The rules of the belief search, for either device. A pass spreads its effort over observations by
// their weights and over actions by their promise, so it reaches the horizon long before it has
// tried every action.
//
// A `Team` runs a rule together: one thread of the CPU, or a warp. It has `rank()`, `kSize`, and
// `combine(value, operation)`, whose result every member gets.
#pragma once

#include "kernels/beliefs/forest.hpp"

namespace tracegap::kernels::beliefs {

/// An action as promising as the best gets this part of its effort. That halves at the gap below,
/// taken as a share of the best, and never falls under the floor.
inline constexpr float kRivalShare = 0.25F;
inline constexpr float kTellingGap = 0.1F;
inline constexpr float kLeastRivalShare = 0.05F;
/// The neighbours of a history are taken to be worth at least this part of what it is.
inline constexpr float kNeighbourShare = 0.5F;
/// A belief cannot be divided by less, so such a branch is left out.
inline constexpr double kLeastChance = 1e-290;
inline constexpr u32 kNoObservation = ~u32{0};

struct Alone {
  static constexpr u32 kSize = 1;

  [[nodiscard]] TRACEGAP_HOST_DEVICE static u32 rank() { return 0; }
  template <class T, class Operation>
  [[nodiscard]] TRACEGAP_HOST_DEVICE static T combine(T value, Operation /*operation*/) {
    return value;
  }
};

struct Larger {
  template <class T>
  TRACEGAP_HOST_DEVICE T operator()(T a, T b) const {
    return larger(a, b);
  }
};

/// Both systems' chances after one action.
struct Forecast {
  const double* chances[2];
  const u32* observations;  ///< Null if all are listed.
  u32 size;
};

struct Sums {
  double reward = 0;
  double weight = 0;
  double heaviest = 0;

  TRACEGAP_HOST_DEVICE void add(const Term& term) {
    reward += term.reward;
    weight += term.weight;
    heaviest = larger(heaviest, term.weight);
  }
};

struct AddSums {
  TRACEGAP_HOST_DEVICE Sums operator()(const Sums& a, const Sums& b) const {
    return {a.reward + b.reward, a.weight + b.weight, larger(a.heaviest, b.heaviest)};
  }
};

/// The greatest of some values, and the first action that has it.
template <class T>
struct Top {
  T value = -1;
  u32 action = 0;

  TRACEGAP_HOST_DEVICE void take(const Top& other) {
    if (other.value > value || (other.value == value && other.action < action)) *this = other;
  }
};

struct Ranking {
  Top<double> best;
  Top<float> leader;  ///< By promise.
  Top<float> holder;  ///< As `best`, but blind to rounding.
};

struct MergeRankings {
  TRACEGAP_HOST_DEVICE Ranking operator()(Ranking a, const Ranking& b) const {
    a.best.take(b.best);
    a.leader.take(b.leader);
    a.holder.take(b.holder);
    return a;
  }
};

/// One task's visit to its node.
class Visit {
 public:
  TRACEGAP_HOST_DEVICE Visit(Cell* cells, const Pair& pair, const Task& task, u32 depth)
      : cells_(cells),
        pair_(pair),
        task_(task),
        depth_(depth),
        // Weights usually fall quickly, so fewer steps are worth more than their share.
        future_(std::sqrt(static_cast<float>(pair.steps - depth - 1) /
                          static_cast<float>(pair.steps))) {}

  [[nodiscard]] TRACEGAP_HOST_DEVICE Node& node() const { return node_at(cells_, task_.node); }
  [[nodiscard]] TRACEGAP_HOST_DEVICE Edge* edges() const { return edges_at(cells_, node().edges); }
  [[nodiscard]] TRACEGAP_HOST_DEVICE u32 choices() const {
    return depth_ == 0 && pair_.scorer.reset_step ? 1 : pair_.actions;
  }

  /// An action's edge, with all its branches open.
  template <class Team>
  [[nodiscard]] TRACEGAP_HOST_DEVICE Edge score(const Team& team, const Forecast& forecast) const {
    const Scorer& scorer = pair_.scorer;
    const double* const* chances = forecast.chances;
    Sums sums;
    if (scorer.kind == Objective::kDivergence) {
      const double discount = scorer.discount(depth_);
      for (u32 i = team.rank(); i < forecast.size; i += Team::kSize)
        sums.add(Scorer::divergence(chances[0][i], chances[1][i], discount));
    } else {
      for (u32 i = team.rank(); i < forecast.size; i += Team::kSize)
        sums.add(scorer.term(chances[0][i], chances[1][i], task_.odds, depth_));
    }
    sums = team.combine(sums, AddSums{});
    return {sums.reward,
            sums.reward,
            static_cast<float>(sums.reward),
            static_cast<float>(sums.weight),
            static_cast<float>(sums.heaviest),
            0,
            0,
            0};
  }

  /// Values the node by these edges, and gives each action its effort, or 0 if nothing is due
  /// there. `efforts` may be null. Returns whether anything is due.
  template <class Team>
  TRACEGAP_HOST_DEVICE bool appraise(const Team& team, const Edge* edges, float* efforts) const {
    const u32 count = choices();
    Ranking ranking;
    for (u32 action = team.rank(); action < count; action += Team::kSize) {
      const Edge& edge = edges[action];
      ranking = MergeRankings{}(ranking, {{edge.lower, action},
                                          {promise(edge), action},
                                          {static_cast<float>(edge.lower), action}});
    }
    ranking = team.combine(ranking, MergeRankings{});
    const float prospect = prospect_at(ranking.best.value);
    float priority = 0;
    for (u32 action = team.rank(); action < count; action += Team::kSize) {
      const Edge& edge = edges[action];
      const float share = share_of(edge, action, ranking);
      const float own = share * larger(edge.heaviest * prospect, edge.priority);
      if (efforts != nullptr) efforts[action] = task_.effort * own >= 1 ? task_.effort * share : 0;
      priority = larger(priority, own);
    }
    priority = team.combine(priority, Larger{});
    if (team.rank() == 0) {
      Node& valued = node();
      valued.lower = ranking.best.value;
      valued.best = ranking.best.action;
      valued.estimate = ranking.leader.value;
      valued.priority = priority;
    }
    return task_.effort * priority >= 1;
  }

  /// Gives a leaf the edges that were scored for it. Returns false if there is no room.
  /// `Growth::allocate(cells)` gives the first of so many, or 0.
  template <class Team, class Growth>
  TRACEGAP_HOST_DEVICE bool keep(const Team& team, const Edge* scored, Growth& growth) const {
    const u32 first = team.combine(team.rank() == 0 ? growth.allocate(choices()) : 0, Larger{});
    if (first == 0) return false;
    for (u32 action = team.rank(); action < choices(); action += Team::kSize)
      edges_at(cells_, first)[action] = scored[action];
    if (team.rank() == 0) node().edges = first;
    return true;
  }

  /// Makes a task of each child of the action that is due, and of `wanted` in any case. `Growth`
  /// also has `child(first of the edge's, observation)`; `link(edge, child)`, which returns the
  /// first child before; and `queue(task)`, which gives it this node's beliefs.
  template <class Team, class Growth>
  TRACEGAP_HOST_DEVICE void branch(const Team& team, u32 action, float effort,
                                   const Forecast& forecast, Growth& growth,
                                   u32 wanted = kNoObservation) const {
    Edge& edge = edges()[action];
    // Read by one member for all, so that no member sees what another has just linked.
    const u32 first = team.combine(team.rank() == 0 ? edge.child : 0, Larger{});
    const float prospect = prospect_at(node().lower);
    Sums open;
    for (u32 i = team.rank(); i < forecast.size; i += Team::kSize) {
      const double p1 = forecast.chances[0][i];
      const double p2 = forecast.chances[1][i];
      if (smaller(p1, p2) < kLeastChance) continue;
      const double weight = pair_.scorer.term(p1, p2, task_.odds, depth_).weight;
      const u32 observation = forecast.observations != nullptr ? forecast.observations[i] : i;
      const float own = effort * static_cast<float>(weight);
      u32 child = growth.child(first, observation);
      const bool is_due = observation == wanted ||
                          own * (child != 0 ? node_at(cells_, child).priority : prospect) >= 1;
      if (is_due && child == 0) {
        child = growth.allocate(1);
        if (child != 0) {
          node_at(cells_, child) = {
              weight, 0, untried(), prospect, 0, 0, growth.link(edge, child), observation};
        }
      }
      if (child == 0) {
        open.add({0, weight});
      } else if (is_due) {
        growth.queue({task_.pair,
                      child,
                      action,
                      observation,
                      own,
                      0,
                      {0, 0},
                      0,
                      {p1, p2},
                      pair_.scorer.odds_after(task_.odds, p1, p2)});
      }
    }
    open = team.combine(open, AddSums{});
    if (team.rank() != 0) return;
    edge.open = static_cast<float>(open.weight);
    edge.heaviest = static_cast<float>(open.heaviest);
    edge.is_stale = 1;
  }

  /// For a node that has branched, once its children have their values.
  template <class Team>
  TRACEGAP_HOST_DEVICE void back_up(const Team& team) const {
    Edge* own = edges();
    for (u32 action = team.rank(); action < choices(); action += Team::kSize) {
      Edge& edge = own[action];
      if (edge.is_stale == 0) continue;
      double lower = edge.reward;
      double found = edge.reward;
      float priority = 0;
      for (u32 next = edge.child; next != 0;) {
        const Node& child = node_at(cells_, next);
        lower += child.weight * child.lower;
        found += child.weight * child.estimate;
        priority = larger(priority, static_cast<float>(child.weight) * child.priority);
        next = child.sibling;
      }
      edge.lower = lower;
      edge.found = static_cast<float>(found);
      edge.priority = priority;
      edge.is_stale = 0;
    }
    appraise(team, own, nullptr);
  }

 private:
  /// The value that an untried child is taken to have.
  [[nodiscard]] TRACEGAP_HOST_DEVICE float untried() const { return pair_.scale * future_; }

  [[nodiscard]] TRACEGAP_HOST_DEVICE float promise(const Edge& edge) const {
    return edge.found + edge.open * untried();
  }

  /// What an open branch's weight is multiplied by, to give its priority. A rare history that is
  /// worth more than the root has neighbours that are too, so they come sooner; but no sooner than
  /// if it had the pass's whole effort.
  [[nodiscard]] TRACEGAP_HOST_DEVICE float prospect_at(double lower) const {
    constexpr float kLeastEffort = 1e-30F;
    const float richness = smaller(kNeighbourShare * static_cast<float>(lower) / pair_.scale,
                                   1 / larger(task_.effort / pair_.effort, kLeastEffort));
    return future_ * larger(richness, 1.0F);
  }

  [[nodiscard]] TRACEGAP_HOST_DEVICE float share_of(const Edge& edge, u32 action,
                                                    const Ranking& ranking) const {
    const float most = ranking.leader.value;
    // Nothing betters an infinite KL.
    if (most == HUGE_VALF) return 0;
    const bool holds = action == ranking.holder.action && ranking.best.value > kLeastReward;
    if (action == ranking.leader.action || holds) return 1;
    const float gap = most > 0 ? (1 - promise(edge) / most) / kTellingGap : 0;
    return larger(kRivalShare / (1 + gap * gap), kLeastRivalShare);
  }

  Cell* cells_;
  const Pair& pair_;
  const Task& task_;
  u32 depth_;
  float future_;  ///< About the share of the root's value that the steps after this one are worth.
};

/// Finishes the test at this place in the list, and passes its children to `add`.
template <class Add>
TRACEGAP_HOST_DEVICE void read_out(Cell* cells, Test& test, u32 place, double least_share,
                                   Add add) {
  const Node& node = node_at(cells, test.action);
  const Edge* edge = node.edges != 0 ? edges_at(cells, node.edges) + node.best : nullptr;
  const double weight = test.weight;
  test.action = node.best;
  test.reward = static_cast<float>(edge != nullptr ? edge->reward : node.lower);
  for (u32 next = edge != nullptr ? edge->child : 0; next != 0;) {
    const Node& child = node_at(cells, next);
    const double own = weight * child.weight;
    if (own * child.lower > least_share) add(Test{own, 0, next, place, child.observation});
    next = child.sibling;
  }
}

}  // namespace tracegap::kernels::beliefs

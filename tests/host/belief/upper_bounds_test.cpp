// No bound on an unexpanded history may be below its value, which is worked out here in full.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "host/belief/bounds/belief_graph.hpp"

namespace tracegap {
namespace {

using Masses = std::vector<double>;

constexpr u32 kBoundActions = 2;
constexpr u32 kBoundObservations = 4;
constexpr u64 kAmpleBytes = 1 << 26;

double mass_of(const Masses& masses) {
  return std::accumulate(masses.begin(), masses.end(), 0.0);
}

Belief belief_from(const Masses& masses) {
  const double total = mass_of(masses);
  Belief belief;
  for (u32 i = 0; i < masses.size(); ++i) {
    if (masses[i] > 0) belief.push_back({i, masses[i] / total});
  }
  return belief;
}

/// Weights that need not sum to 1.
struct JointTables {
  Masses start;
  /// By state and action, then next state and observation.
  std::vector<std::vector<Masses>> rows;

  void add_state() {
    start.push_back(0);
    for (auto& row : rows) row.emplace_back(kBoundObservations);
    rows.resize(rows.size() + kBoundActions,
                std::vector<Masses>(start.size(), Masses(kBoundObservations)));
  }

  [[nodiscard]] Dynamics dynamics() const {
    Dynamics made{static_cast<u32>(start.size()), kBoundActions, belief_from(start), {}, {}};
    for (const auto& row : rows) {
      Masses arrivals;
      for (const Masses& shown : row) arrivals.push_back(mass_of(shown));
      for (const auto& [next, chance] : belief_from(arrivals)) {
        made.transitions.push({next, static_cast<u32>(made.emissions.size()), 0, chance});
        made.emissions.add_row(belief_from(row[next]));
      }
      made.transitions.end_row();
    }
    return made;
  }
};

enum class Change { kStart, kWeights, kTransitions, kObservations, kOneRow, kEnding, kState, kAll };
constexpr int kChanges = 8;

class PairMaker {
 public:
  explicit PairMaker(u64 seed) : random_(seed) {}

  AlignedPair make(Change change, bool reset_step) {
    std::array<JointTables, 2> sides{model()};
    sides[1] = sides[0];
    const bool changes_both = below(3) == 0;
    const u32 changed = below(2);
    for (u32 side = 0; side < 2; ++side) {
      if (changes_both || side == changed) apply(change, sides[side]);
      if (reset_step) add_reset(sides[side]);
    }
    AlignedPair pair;
    pair.actions.resize(kBoundActions);
    pair.observations.resize(kBoundObservations);
    pair.reset_step = reset_step;
    pair.systems = {sides[0].dynamics(), sides[1].dynamics()};
    return pair;
  }

 private:
  u32 below(std::size_t count) { return static_cast<u32>(random_() % count); }
  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  /// From nearly deterministic, with visible states, to noisy. The last observation is unused.
  JointTables model() {
    JointTables made;
    for (u32 states = 1 + below(5); states > 0; --states) made.add_state();
    const u32 noise = below(4);
    for (auto& row : made.rows) {
      for (u32 flow = 0; flow <= below(1 + 2 * noise); ++flow) {
        const u32 next = below(row.size());
        row[next][(noise > 1 ? below(3) : next) % 3] += flow == 0 ? 1 : uniform();
      }
    }
    for (u32 draw = 0; draw <= below(4); ++draw) made.start[below(made.start.size())] += uniform();
    return made;
  }

  void apply(Change change, JointTables& tables) {
    const double strength = std::pow(10, -3 * uniform() * uniform()) / 2;
    if (change == Change::kAll) tables = model();
    if (change == Change::kStart || below(3) == 0)
      tables.start[below(tables.start.size())] += strength;
    if (change == Change::kOneRow) {
      auto& row = tables.rows[below(tables.rows.size())];
      row[below(row.size())][below(kBoundObservations)] += 20 * strength;
    }
    if (change == Change::kEnding || change == Change::kState) tables.add_state();
    const std::size_t last = tables.start.size() - 1;
    for (std::size_t index = 0; index < tables.rows.size(); ++index) {
      auto& row = tables.rows[index];
      const bool is_last = index / kBoundActions == last;
      if (change == Change::kEnding) row[last].back() += is_last ? 1 : strength * uniform();
      if (change == Change::kState && is_last) row = tables.rows[index % kBoundActions];
      if (change == Change::kState) std::swap(row[0][below(3)], row[last][below(3)]);
      if (change == Change::kTransitions) {
        const u32 next = below(row.size());
        row[next][next % 3] += strength * uniform();
      }
      for (Masses& shown : row) {
        if (change == Change::kObservations)
          shown[below(kBoundObservations)] += strength * uniform() * mass_of(shown);
        for (double& weight : shown)
          weight *= change == Change::kWeights ? 1 + strength * uniform() : 1;
      }
    }
  }

  static void add_reset(JointTables& tables) {
    const std::size_t states = tables.start.size();
    tables.add_state();
    for (std::size_t state = 0; state < states; ++state) {
      for (u32 action = 0; action < kBoundActions; ++action)
        tables.rows[states * kBoundActions + action][state][state % 2] = tables.start[state];
      tables.start[state] = 0;
    }
    tables.start.back() = 1;
  }

  std::mt19937_64 random_;
};

/// By observation, the masses after an action.
std::vector<std::array<Masses, 2>> masses_after(const AlignedPair& pair,
                                                const std::array<Masses, 2>& masses, u32 action) {
  std::vector<std::array<Masses, 2>> next(kBoundObservations,
                                          {Masses(masses[0].size()), Masses(masses[1].size())});
  for (std::size_t side = 0; side < 2; ++side) {
    const auto& model = std::get<Dynamics>(pair.systems[side]);
    for (u32 state = 0; state < masses[side].size(); ++state) {
      for (const Transition& step : model.from(state, action)) {
        for (const auto& [seen, chance] : model.emissions[step.emission])
          next[seen][side][step.next] += masses[side][state] * step.probability * chance;
      }
    }
  }
  return next;
}

/// Each measure by its definition over whole traces, from masses that are never normalised.
class FullExpansion {
 public:
  /// Sees each history but the empty one: its masses, the steps left, and its value given itself.
  using Visit = std::function<void(const std::array<Masses, 2>&, u32, double)>;

  FullExpansion(const AlignedPair& pair, const BeliefGraph::Setting& setting, Visit visit)
      : pair_(pair), setting_(setting), visit_(std::move(visit)) {}

  [[nodiscard]] double value() const {
    std::array<Masses, 2> masses;
    for (std::size_t side = 0; side < 2; ++side) {
      masses[side].resize(model(side).states);
      for (const auto& [state, weight] : model(side).start) masses[side][state] = weight;
    }
    return given_history(total(masses, setting_.steps), 1, 1);
  }

 private:
  [[nodiscard]] const Dynamics& model(std::size_t side) const {
    return std::get<Dynamics>(pair_.systems[side]);
  }

  [[nodiscard]] double given_history(double total, double p, double q) const {
    if (setting_.measure == TraceMeasure::kDivergence) return total / (p * q);
    if (setting_.measure == TraceMeasure::kTotalVariation) return 1 + total / std::min(p, q);
    return total / p - std::log(p / q);
  }

  /// The best tester's sum over the traces that begin with this history.
  [[nodiscard]] double total(const std::array<Masses, 2>& masses, u32 steps) const {
    const double p = mass_of(masses[0]);
    const double q = mass_of(masses[1]);
    const bool is_divergence = setting_.measure == TraceMeasure::kDivergence;
    if (steps == 0 || p == 0 || q == 0) {
      if (setting_.measure == TraceMeasure::kTotalVariation) return -std::min(p, q);
      return is_divergence || p == 0 ? 0 : p * std::log(p / q);
    }
    const bool at_reset = pair_.reset_step && steps == setting_.steps;
    const double discount = is_divergence && !at_reset ? setting_.gamma : 1;
    double best = -kInfinite;
    for (u32 action = 0; action < kBoundActions; ++action) {
      double sum = 0;
      for (const std::array<Masses, 2>& next : masses_after(pair_, masses, action)) {
        const double gap = mass_of(next[0]) / p - mass_of(next[1]) / q;
        sum += (is_divergence ? p * q * gap * gap : 0) + discount * total(next, steps - 1);
      }
      best = std::max(best, sum);
    }
    if (steps < setting_.steps) visit_(masses, steps, given_history(best, p, q));
    return best;
  }

  const AlignedPair& pair_;
  BeliefGraph::Setting setting_;
  Visit visit_;
};

/// The step of the proof, which leaves far less room for a mistake than the true value does.
void check_induction(const AlignedPair& pair, const CollisionBound& collisions, double gamma,
                     const std::array<Masses, 2>& masses, u32 left) {
  const auto bound = [&](const std::array<Masses, 2>& at, u32 steps) {
    return collisions.bound(belief_from(at[0]), belief_from(at[1]), steps);
  };
  for (u32 action = 0; action < kBoundActions; ++action) {
    double sum = 0;
    for (const std::array<Masses, 2>& next : masses_after(pair, masses, action)) {
      const double p = mass_of(next[0]) / mass_of(masses[0]);
      const double q = mass_of(next[1]) / mass_of(masses[1]);
      sum += (p - q) * (p - q) + (p * q > 0 ? gamma * p * q * bound(next, left - 1) : 0);
    }
    EXPECT_GE(bound(masses, left) + 1e-12, sum);
  }
}

/// Returns the greatest share of its collision bound that a history is worth.
double check_bounds(u64 seed, TraceMeasure measure) {
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  // For the expansion's own rounding. Its sums for the other measures cancel.
  const double slack = measure == TraceMeasure::kDivergence ? 2e-15 : 1e-12;
  const auto always = [] { return true; };
  const bool reset_step = seed / kChanges % 4 == 0;
  const AlignedPair pair = PairMaker(seed).make(static_cast<Change>(seed % kChanges), reset_step);
  const BeliefGraph::Setting setting{seed % 5 == 0 ? 5U : 3U, std::array{1.0, 0.95, 0.5}[seed % 3],
                                     nullptr, kAmpleBytes, measure};
  const kernels::Workers workers(1);
  const Affinity affinity(pair, measure, setting.steps, kAmpleBytes, always);
  const CollisionBound collisions(pair, setting.steps, setting.gamma, kAmpleBytes, workers, always);
  double tightest = 0;
  const auto check = [&](const std::array<Masses, 2>& masses, u32 left, double value) {
    const Belief first = belief_from(masses[0]);
    const Belief second = belief_from(masses[1]);
    const double odds = mass_of(masses[0]) / mass_of(masses[1]);
    if (affinity.helps(left)) {
      EXPECT_GE(affinity.bound(first, second, odds, left) + slack, value);
    }
    if (measure != TraceMeasure::kDivergence) return;
    ASSERT_TRUE(collisions.helps(left));
    EXPECT_GE(collisions.bound(first, second, left), value);
    check_induction(pair, collisions, setting.gamma, masses, left);
    tightest = std::max(tightest, value / collisions.bound(first, second, left));
  };
  const double value = FullExpansion(pair, setting, check).value();

  const Predictors systems(pair);
  BeliefGraph graph(systems, setting, workers, always);
  // Each refinement halves the threshold, and a history that is lighter than this adds nothing.
  for (int halvings = 0; halvings < 60; ++halvings) {
    EXPECT_TRUE(graph.refine(always));
    const Estimate bounds =
        graph.scoring().widened(graph.root().lower, graph.root().upper, setting.steps);
    EXPECT_LE(bounds.low, value + slack);
    EXPECT_GE(bounds.high + slack, value);
  }
  EXPECT_TRUE(are_close(graph.root().lower, graph.root().upper, 1e-9));
  return tightest;
}

void check_seeds(u64 begin, u64 end) {
  double tightest = 0;
  for (u64 seed = begin; seed < end && !testing::Test::HasFailure(); ++seed) {
    for (const TraceMeasure measure :
         {TraceMeasure::kDivergence, TraceMeasure::kTotalVariation, TraceMeasure::kKullbackLeibler})
      tightest = std::max(tightest, check_bounds(seed, measure));
  }
  // The bound is nearly reached, so these pairs put it to a real test.
  EXPECT_GT(tightest, 0.95);
}

TEST(UpperBounds, HoldAtEveryHistory) {
  check_seeds(0, 240);
}

TEST(FullUpperBounds, HoldAtEveryHistory) {
  check_seeds(240, 6000);
}

/// A chain that shows where it is. The second model shows something else with a chance of 0.01.
AlignedPair leaking_chain(u32 length) {
  AlignedPair pair;
  pair.actions.resize(1);
  pair.observations.resize(length + 1);
  for (std::size_t side = 0; side < 2; ++side) {
    Dynamics chain{length, 1, {{0, 1}}, {}, {}};
    for (u32 state = 0; state < length; ++state) {
      const u32 next = (state + 1) % length;
      chain.transitions.push({next, state, 0, 1});
      chain.transitions.end_row();
      chain.emissions.add_row(side == 0 ? Belief{{next, 1}} : Belief{{next, 0.99}, {length, 0.01}});
    }
    pair.systems[side] = std::move(chain);
  }
  return pair;
}

TEST(UpperBounds, ALeakCostsItsSquare) {
  const AlignedPair pair = leaking_chain(20);
  const CollisionBound collisions(pair, 10, 1, kAmpleBytes, kernels::Workers(1), {});
  const Belief state{{1, 1}};
  const double value = 2 * 0.01 * 0.01 * (1 - std::pow(0.99, 9)) / 0.01;
  EXPECT_NEAR(collisions.bound(state, state, 9), value, 1e-5 * value);
}

TEST(UpperBounds, AreTheSameOnAnyNumberOfThreads) {
  AlignedPair pair = leaking_chain(5000);
  for (System& system : pair.systems)
    std::get<Dynamics>(system).start = belief_from(Masses(5000, 1));
  const CollisionBound alone(pair, 3, 1, kAmpleBytes, kernels::Workers(1), {});
  const CollisionBound together(pair, 3, 1, kAmpleBytes, kernels::Workers(2), {});
  const Belief all = belief_from(Masses(5000, 1));
  EXPECT_EQ(alone.bound(all, all, 2), together.bound(all, all, 2));
}

TEST(UpperBounds, KeepToTheirLimits) {
  const AlignedPair pair = leaking_chain(1000);
  const kernels::Workers workers(1);
  EXPECT_FALSE(CollisionBound(pair, 100, 1, kAmpleBytes, workers, [] { return false; }).helps(1));
  const CollisionBound cramped(pair, 100, 1, 400'000, workers, {});
  EXPECT_TRUE(cramped.helps(1));
  EXPECT_FALSE(cramped.helps(99));
  EXPECT_LE(cramped.bytes(), 400'000U);
}

}  // namespace
}  // namespace tracegap

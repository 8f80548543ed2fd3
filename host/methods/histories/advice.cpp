#include "host/methods/histories/advice.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/belief/proof/trace_search.hpp"
#include "host/belief/search/directed_traces.hpp"
#include "host/belief/search/search.hpp"
#include "host/core/heuristic.hpp"
#include "host/methods/tree/findings.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap::histories {
namespace {

Heuristic witness_seed{"learner", "witness-seed"};

/// A slice of work, in nanoseconds: about a hundredth of a run, whose time grows with the root of
/// its episodes and with the entries of its models.
constexpr double kWorkPerRootEpisode = 200;
constexpr double kWorkPerEntry = 0.5;
constexpr double kLongestSlice = 1e7;
/// The most slices before seeking a witness, while the verdict is safe, and while it is not.
constexpr u64 kSlicesBeforeWitness = 4;
constexpr u64 kSlicesForValue = 16;
constexpr u64 kSlicesForVerdict = 96;
constexpr u64 kSlicesForDirections = 32;
/// The filters' tables take about a nanosecond a byte to fill.
constexpr u64 kSlicesForTables = 8;

// Expected log e-values of a whole run, in units of what the verdict needs.
/// The counts are clear enough for the learner to find the rest.
constexpr double kPlainEvidence = 16'000;
constexpr double kSafeEvidence = 16;
constexpr double kHopelessEvidence = 0.25;

/// The search for a witness reports every millisecond or two, by its own count of work.
constexpr u64 kWitnessReports = 32;
constexpr u64 kEntriesPerWitnessReport = 1 << 18;
constexpr double kWidestWitnessTolerance = 1e-3;

/// Of `max_memory`, for the search and again for its tables. The search for a witness is over
/// before the tree takes any.
constexpr u64 kMemoryPerSearchByte = 16;
constexpr u64 kMemoryPerWitnessByte = 4;
/// Rounding leaves equivalent models with rewards far below this.
constexpr double kLeastTrueReward = 1e-22;

/// Adds testers' histories to the tree, and works out their edges.
struct Planter {
  const Predictors& models;
  const TreeSettings& settings;
  Tree& tree;
  std::vector<KnownEdge> edges{};
  /// The chance that both models take a node's last step.
  ByNode<double> both{1.0};

  [[nodiscard]] ChancePair chances_of(const std::array<Belief, 2>& beliefs, u32 action) const {
    ChancePair chances;
    for (u32 side = 0; side < 2; ++side) models[side].predict(beliefs[side], action, chances[side]);
    return chances;
  }

  /// `reach` is each model's chance of the node's observations.
  void describe(NodeId node, const std::array<Belief, 2>& beliefs, std::array<double, 2> reach) {
    const auto evidence = belief::scorer_for(models.pair(), belief::Objective::kEvidence, 1);
    edges.resize(tree.edge_count());
    for (const EdgeId edge : tree.choices(node)) {
      KnownEdge& known = edges[edge.value];
      ChancePair chances = chances_of(beliefs, tree.action_of(edge));
      for_each_of_either(chances[0], chances[1], [&](u32, double p1, double p2) {
        const double reward = belief::Scorer::divergence(p1, p2, 1).reward;
        if (reward < kLeastTrueReward) return;
        known.value = known.reward += reward;
        known.evidence += std::ranges::min(reach) *
                          evidence.term(p1, p2, reach[0] / reach[1], tree.node(node).depth).reward;
      });
      if (known.reward > 0) known.chances = std::move(chances);
    }
  }

  /// Leaves out the histories that no episode of the run is expected to reach.
  void plant(std::span<const Policy::Node> tester, std::size_t place, NodeId node,
             const std::array<Belief, 2>& beliefs, std::array<double, 2> reach) {
    if (edges.size() < tree.edge_count()) describe(node, beliefs, reach);
    const auto action = static_cast<u32>(tester[place].action);
    const ChancePair chances = chances_of(beliefs, action);
    std::array<Belief, 2> next;
    for (const Policy::Branch& branch : tester[place].next) {
      const BranchId id{tree.edge(node, action), static_cast<u32>(branch.observation)};
      const std::array p{weight_of(chances[0], id.observation),
                         weight_of(chances[1], id.observation)};
      const std::array further{reach[0] * p[0], reach[1] * p[1]};
      if (std::ranges::min(further) * as_double(settings.episodes) < 1) continue;
      // A count of nothing makes the slot that a child needs.
      tree.add(std::array{kernels::NovelCount{id.edge.value, id.observation, {}}});
      const NodeId child = tree.ensure_child(id);
      if (child == kNoChild) continue;
      both.resize(tree.node_count());
      both[child] = p[0] * p[1];
      for (u32 side = 0; side < 2; ++side)
        models[side].advance_unsorted(beliefs[side], action, id.observation, next[side]);
      plant(tester, branch.node, child, next, further);
    }
  }

  [[nodiscard]] const KnownEdge& best(NodeId node, double KnownEdge::* sum) const {
    const auto own = std::span(edges).subspan(tree.edge(node, 0).value, tree.spec().actions);
    return *std::ranges::max_element(own, {}, sum);
  }

  void conclude(ModelAdvice& advice) {
    for (NodeId node(tree.node_count() - 1); node != kRoot; --node.value) {
      KnownEdge& above = edges[tree.node(node).parent_edge.value];
      above.value += settings.gamma * both[node] * best(node, &KnownEdge::value).value;
      above.evidence += best(node, &KnownEdge::evidence).evidence;
    }
    if (best(kRoot, &KnownEdge::evidence).evidence == 0) return;
    advice.route = edges_taken(tree, [&](NodeId node) -> std::optional<EdgeId> {
      const KnownEdge& edge = best(node, &KnownEdge::evidence);
      if (edge.evidence == 0) return std::nullopt;
      return EdgeId(static_cast<u32>(&edge - edges.data()));
    });
    advice.edges = std::move(edges);
  }
};

}  // namespace

ModelAdvice consult(const Predictors& given, const TreeSettings& settings, Tree& tree) {
  if (given.filter(0) != nullptr && given.filter(1) != nullptr &&
      same_tables(given.filter(0)->dynamics(), given.filter(1)->dynamics()))
    return {.agreement = Agreement::kEqual};
  const double episodes = as_double(settings.episodes);
  const u64 entries = entries_of(given.pair().systems[0]) + entries_of(given.pair().systems[1]);
  const auto slice = static_cast<u64>(
      std::min(kWorkPerRootEpisode * std::sqrt(episodes) + kWorkPerEntry * as_double(entries),
               kLongestSlice));
  const u64 bytes = settings.max_memory / kMemoryPerSearchByte;
  const u32 steps = tree.spec().horizon;
  // On one thread the search stops at the same place on every machine.
  const kernels::Workers& alone = one_worker();
  const Predictors models = given.tabulated(std::min(kSlicesForTables * slice, bytes), alone);
  const auto subject = [&](belief::Objective objective) {
    return belief::Subject{&models, belief::scorer_for(models.pair(), objective, settings.gamma),
                           steps};
  };
  belief::BeliefSearch search(
      std::array{subject(belief::Objective::kDivergence), subject(belief::Objective::kEvidence)},
      bytes, std::nullopt, alone);
  auto directed =
      belief::DirectedTraces::between(models, steps, kSlicesForDirections * slice, bytes);

  ModelAdvice advice;
  const auto keep_going = [&] {
    advice.interrupted = advice.interrupted || !settings.goes_on({0, 1, false});
    return !advice.interrupted;
  };
  const auto evidence = [&] { return search.lower(1) * episodes / (1 - std::log(settings.alpha)); };
  const auto seed = [&](const std::vector<belief::Trace>& traces) {
    search.seed([&](u32) { return traces; });
  };
  const auto search_until = [&](double enough, u64 most_slices) {
    const auto can_go_on = [&] { return search.can_go_on(0) || search.can_go_on(1); };
    while (evidence() < enough && search.work() < most_slices * slice && can_go_on() &&
           keep_going()) {
      const auto in_slice = [&, end = search.work() + slice] { return search.work() < end; };
      if (directed) seed(directed->draw_traces(slice / 2));
      while (in_slice() && can_go_on()) search.run_pass(in_slice);
    }
  };
  search_until(kPlainEvidence, 1);
  search_until(kSafeEvidence, kSlicesBeforeWitness);
  if (evidence() < kPlainEvidence && !advice.interrupted) {
    u64 reports_left = kWitnessReports + entries / kEntriesPerWitnessReport;
    // A smaller gap is lost in the run's noise, and would hide a longer witness that is not.
    const double tolerance =
        std::clamp(1 / std::sqrt(episodes), kTraceTolerance, kWidestWitnessTolerance);
    const TraceSearch proof =
        find_separating_trace(models, {tolerance, settings.max_memory / kMemoryPerWitnessByte,
                                       steps, [&] { return reports_left-- > 0 && keep_going(); },
                                       Question::kShortestWitness, true});
    advice.has_witness = proof.found.has_value();
    if (proof.found) {
      if (witness_seed) seed({proof.found->steps});
    } else if (proof.end == TraceSearch::End::kFinished && evidence() < kHopelessEvidence) {
      const bool states_matched = proof.checked == 0 && proof.largest_passed <= kTraceTolerance;
      return {proof.proved_equal || states_matched ? Agreement::kEqual : Agreement::kClose};
    }
  }
  search_until(kPlainEvidence, kSlicesForValue);
  if (evidence() >= kHopelessEvidence) search_until(kSafeEvidence, kSlicesForVerdict);

  Planter planter{models, settings, tree};
  for (const belief::BestTester& tester : search.best_testers())
    planter.plant(tester.policy, 0, kRoot, models.starts(), {1, 1});
  planter.conclude(advice);
  return advice;
}

}  // namespace tracegap::histories

// Both samplers against exact probabilities, and what else is promised of crowds.
#include <gmock/gmock.h>

#include <numeric>

#include "host/api/devices/trials.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "kernels/cpu/plain_backend.hpp"
#include "kernels/cpu/vector_backend.hpp"
#include "tests/support/goodness_of_fit.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

constexpr u64 kAmpleBytes = u64{1} << 26;

/// The forward algorithm, on the plain arrays.
std::vector<double> dense_chances(const DenseModel& model, const std::vector<IndexedStep>& history,
                                  u32 action) {
  const std::size_t states = model.start.size();
  const auto moved = [&](const std::vector<double>& belief, u32 by) {
    std::vector<double> next(states);
    for (std::size_t from = 0; from < states; ++from) {
      for (std::size_t to = 0; to < states; ++to)
        next[to] += belief[from] * model.transitions[by][from][to];
    }
    return next;
  };
  std::vector<double> belief = model.start;
  for (const IndexedStep& step : history) {
    belief = moved(belief, step.action);
    for (std::size_t state = 0; state < states; ++state)
      belief[state] *= model.emissions[step.action][state][step.observation];
  }
  belief = moved(belief, action);
  const double total = std::accumulate(belief.begin(), belief.end(), 0.0);
  std::vector<double> chances(model.emissions[0][0].size());
  for (std::size_t state = 0; state < states; ++state) {
    for (std::size_t seen = 0; seen < chances.size(); ++seen)
      chances[seen] += belief[state] * model.emissions[action][state][seen] / total;
  }
  return chances;
}

struct Sampling {
  const char* name;
  std::optional<CrowdSettings> crowds;
  u64 round_episodes;
  int observations = 3;
  u32 horizon = 4;
  bool second_is_psr = false;
};

/// Two unlike models, and a tree that has been grown wherever both have been.
class Sampled {
 public:
  static constexpr u32 kRounds = 6;

  explicit Sampled(const Sampling& sampling, unsigned threads = 2)
      : workers(threads),
        models{random_model(5, 2, sampling.observations, 1),
               random_model(4, 2, sampling.observations, 2)},
        pair(align(models[0].parsed(),
                   sampling.second_is_psr ? psr(models[1].parsed()).model : models[1].parsed(), {}),
             3, workers),
        tree(pair.tree_spec(sampling.horizon, kAmpleBytes)) {
    pair.use(kernels::make_plain_backend(pair.systems(), {}));
    if (sampling.crowds) pair.deal_crowds(*sampling.crowds);
    tree.policy().set(kRoot, std::vector<double>{1, 3});
    for (u32 round = 0; round < kRounds; ++round) {
      pair.freeze(tree, {round * sampling.round_episodes, sampling.round_episodes, 4});
      // Every other round is played in two parts.
      const u64 part = round % 2 * sampling.round_episodes / 3;
      if (part > 0) pair.run(round * sampling.round_episodes, part);
      pair.run(round * sampling.round_episodes + part, sampling.round_episodes - part);
      const kernels::Counts& counts = pair.collect();
      expect_no_process_lost(counts, 2 * sampling.round_episodes);
      tree.absorb(counts, workers);
      std::vector<BranchId> buds;
      for (u32 edge = 0; edge < tree.edge_count(); ++edge) {
        tree.for_each_branch(EdgeId(edge), [&](const Branch& branch) {
          if (std::min(branch.seen[0], branch.seen[1]) > 0)
            buds.push_back({EdgeId(edge), branch.observation});
        });
      }
      for (const BranchId& bud : buds) tree.ensure_child(bud);
    }
  }

  [[nodiscard]] GoodnessOfFit fit(std::size_t system, const DenseModel& model) const {
    GoodnessOfFit fit;
    for (u32 index = 0; index < tree.edge_count(); ++index) {
      const EdgeId edge(index);
      std::vector<GoodnessOfFit::Cell> cells;
      for (const double chance :
           dense_chances(model, tree.history(tree.node_of(edge)), tree.action_of(edge))) {
        cells.push_back({0, chance * as_double(tree.visits(edge)[system])});
      }
      tree.for_each_branch(edge, [&](const Branch& branch) {
        cells[branch.observation].seen = as_double(branch.seen[system]);
      });
      fit.add(cells);
    }
    return fit;
  }

  kernels::Workers workers;
  std::array<DenseModel, 2> models;
  ModelPair pair;
  Tree tree;

 private:
  /// All that reach a node take a step from it.
  void expect_no_process_lost(const kernels::Counts& counts, u64 processes) const {
    std::vector<Totals> balance(tree.node_count());
    balance[0] = {processes, processes};
    const auto move = [&](EdgeId edge, NodeId child, const kernels::CountPair& count) {
      for (std::size_t system = 0; system < 2; ++system) {
        balance[tree.node_of(edge).value][system] -= count[system];
        if (child != kNoChild) balance[child.value][system] += count[system];
      }
    };
    for (u32 edge = 0; edge < tree.edge_count(); ++edge) {
      for (const SlotId slot : tree.slots_of(EdgeId(edge)))
        move(EdgeId(edge), tree.child_at(slot), counts.slots[slot.value]);
    }
    for (const auto& novel : counts.novel) move(EdgeId(novel.edge), kNoChild, novel.count);
    EXPECT_EQ(std::ranges::count(balance, Totals{}), tree.node_count());
  }
};

TEST(Samplers, CountsFitTheExactProbabilities) {
  const CrowdSettings dealing{kAmpleBytes};
  const CrowdSettings thinning{.max_bytes = kAmpleBytes,
                               .rules = {.trifling_cost = 0, .process_cost = 0.1}};
  for (const Sampling& sampling :
       std::vector<Sampling>{{"episodes", std::nullopt, 30'000},
                             {"small crowds", dealing, 3000},
                             {"the largest rounds", dealing, kernels::kMaxRoundEpisodes},
                             {"many observations", dealing, 100'000, 70, 2},
                             {"crowds and singles", thinning, 30'000},
                             {"no memory for forecasts", CrowdSettings{0}, 1'000'000},
                             {"a PSR", dealing, 1'000'000, 3, 4, true},
                             {"a PSR's singles", thinning, 30'000, 3, 4, true}}) {
    SCOPED_TRACE(sampling.name);
    const Sampled sampled(sampling);
    for (std::size_t system = 0; system < 2; ++system) {
      const GoodnessOfFit fit = sampled.fit(system, sampled.models[system]);
      EXPECT_GT(fit.freedom(), 100);
      EXPECT_GT(fit.p_value(), GoodnessOfFit::kLevel);
    }
    EXPECT_LT(sampled.fit(0, sampled.models[1]).p_value(), GoodnessOfFit::kLevel);

    // The root's actions follow its policy, to five standard errors of a draw for each cohort, and
    // keep the systems together.
    const Totals& likelier = sampled.tree.visits(EdgeId(1));
    const double episodes = as_double(Sampled::kRounds * sampling.round_episodes);
    EXPECT_NEAR(as_double(likelier[0]) / 2 / episodes, 0.75, 5 * 0.5 / std::sqrt(episodes / 4));
    EXPECT_EQ(likelier[0], likelier[1]);
  }
}

TEST(Samplers, CrowdsGiveTheSameCountsOnEveryTargetAndThreadCount) {
  const auto vectors = kernels::vector_targets();
  for (const kernels::DealerTarget& dealer : kernels::dealer_targets()) {
    const kernels::Workers workers(2);
    const auto make = [&](const kernels::Systems& systems, const kernels::EpisodeKind& kind) {
      const auto target = std::ranges::find(vectors, dealer.name, &kernels::VectorTarget::name);
      return target == vectors.end() ? make_plain_backend(systems, kind)
                                     : make_vector_backend(systems, kind, *target, workers, 0);
    };
    EXPECT_EQ(first_failed_crowd_trial(make, dealer, workers), std::nullopt) << dealer.name;
  }
}

TEST(Samplers, CrowdTrialsCatchSinglesThatDrawOtherNumbers) {
  const auto reseeded = [](kernels::Systems systems, const kernels::EpisodeKind& kind) {
    ++systems.seed;
    return make_plain_backend(systems, kind);
  };
  EXPECT_EQ(
      first_failed_crowd_trial(reseeded, kernels::dealer_targets().front(), kernels::Workers(1)),
      "crowds that thin out");
}

TEST(Samplers, CrowdsGiveTheSameCountsOnTwoThreadsWhenMemoryRunsOut) {
  const auto visits = [](u64 max_bytes, unsigned threads) {
    const CrowdSettings settings{.max_bytes = max_bytes,
                                 .rules = {.trifling_cost = 0, .process_cost = 1}};
    const Sampled sampled({"", settings, 30'000}, threads);
    std::vector<Totals> all(sampled.tree.edge_count());
    for (u32 edge = 0; edge < all.size(); ++edge) all[edge] = sampled.tree.visits(EdgeId(edge));
    return all;
  };
  const std::vector<Totals> cramped = visits(40'000, 1);
  EXPECT_TRUE(visits(40'000, 2) == cramped);
  // Without room for forecasts, fewer crowds repay them. So this shows that memory did run out.
  EXPECT_FALSE(visits(kAmpleBytes, 1) == cramped);
}

// By hand, the value at horizon 2 is 0.95 * (0.745 - 0.625)^2.
TEST(Samplers, CrowdsCountPast2To32Episodes) {
  constexpr u64 kEpisodes = 100'000'000'000;
  const Comparison result = compare(example("tiger-85"), example("tiger-75"),
                                    {.horizon = 2, .episodes = kEpisodes, .alpha = 1e-6});
  EXPECT_EQ(result.sampler, Sampler::kCrowds);
  EXPECT_GT(result.process_steps, 7 * kEpisodes);
  const Estimate estimate = result.estimate.value_or(Estimate{});
  EXPECT_LT(estimate.low, 0.01368);
  EXPECT_GT(estimate.high, 0.01368);
  EXPECT_LT(estimate.high - estimate.low, 1e-5);
}

TEST(Samplers, TheResultNamesTheOneThatRan) {
  const auto ran = [](const CompareOptions& options) {
    return compare(example("tiger-85"), example("tiger-75"), options).sampler;
  };
  EXPECT_EQ(ran({.episodes = 500}), Sampler::kEpisodes);
  EXPECT_EQ(ran({.episodes = 50'000}), Sampler::kCrowds);
  EXPECT_EQ(ran({.episodes = 50'000, .sampler = Sampler::kEpisodes}), Sampler::kEpisodes);
  EXPECT_EQ(ran({.episodes = 50'000, .method = Method::kPaper}), Sampler::kEpisodes);
  EXPECT_THAT(error_of([&] { ran({.method = Method::kPaper, .sampler = Sampler::kCrowds}); }),
              testing::HasSubstr("`sampler=crowds`"));
}

}  // namespace
}  // namespace tracegap::test

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "host/api/devices/random_dynamics.hpp"
#include "host/systems/model/filter.hpp"
#include "tests/support/models.hpp"
#include "tests/support/searches.hpp"

namespace tracegap::test {
namespace {

using belief::Objective;
using Mass = std::vector<double>;

/// The chance of each next state together with the history and this step.
Mass after_step(const DenseModel& model, const Mass& mass, std::size_t action, std::size_t seen) {
  Mass next(mass.size());
  for (std::size_t from = 0; from < mass.size(); ++from) {
    for (std::size_t to = 0; to < mass.size(); ++to)
      next[to] +=
          mass[from] * model.transitions[action][from][to] * model.emissions[action][to][seen];
  }
  return next;
}

double total_of(const Mass& mass) {
  return std::accumulate(mass.begin(), mass.end(), 0.0);
}

/// From the measures' definitions on whole traces, with no beliefs and no recursion of rewards.
double by_definition(Objective measure, const DenseModel& first, const DenseModel& second,
                     const Mass& a, const Mass& b, int steps) {
  const double p = total_of(a);
  const double q = total_of(b);
  if (steps == 0 && measure == Objective::kTotalVariation) return std::abs(p - q) / 2;
  if (steps == 0) return measure == Objective::kKullbackLeibler ? p * std::log(p / q) : 0;
  double best = -HUGE_VAL;
  for (std::size_t action = 0; action < first.transitions.size(); ++action) {
    double sum = 0;
    for (std::size_t seen = 0; seen < first.emissions[0][0].size(); ++seen) {
      const Mass c = after_step(first, a, action, seen);
      const Mass d = after_step(second, b, action, seen);
      sum += by_definition(measure, first, second, c, d, steps - 1);
      const double gap = total_of(c) / p - total_of(d) / q;
      if (measure == Objective::kEvidence) sum += p * q * gap * gap / (total_of(c) + total_of(d));
    }
    best = std::max(best, sum);
  }
  return best;
}

Subjects wide_pairs(std::uint64_t first_seed, int count) {
  Subjects subjects;
  const DenseModel model = random_model(12, 4, 5, 1);
  for (int i = 0; i < count; ++i)
    subjects.add(model.parsed(), mixed(model, random_model(12, 4, 5, first_seed + i), 0.1).parsed(),
                 9);
  return subjects;
}

TEST(BeliefSearch, EndsWithTheExactDivergence) {
  for (int seed = 0; seed < 12; ++seed) {
    // 40 actions are more than a warp has lanes.
    const int actions = seed == 0 ? 40 : 1 + seed % 3;
    const int horizon = seed == 0 ? 2 : 4;
    const Model first = random_model(3, actions, 3, seed).parsed();
    const Model second = random_model(2 + seed % 4, actions, 3, ~seed).parsed();
    const Searched found = search_on_cpu(Subjects()
                                             .add(first, second, horizon)
                                             .add(first, second, horizon, Objective::kDivergence, 0)
                                             .add(psr(first).model, second, horizon),
                                         std::nullopt);
    const double expected = exact_divergence(first, second, horizon, Subjects::kGamma);
    EXPECT_THAT(found.values, testing::Each(testing::DoubleNear(expected, 1e-11))) << seed;
  }
}

TEST(BeliefSearch, EndsWithTheOtherMeasuresOfWholeTraces) {
  for (int seed = 0; seed < 6; ++seed) {
    const DenseModel first = random_model(3, 2, 3, seed);
    const DenseModel second = mixed(first, random_model(3, 2, 3, ~seed), 0.5);
    for (const Objective measure :
         {Objective::kTotalVariation, Objective::kKullbackLeibler, Objective::kEvidence}) {
      const Searched found =
          search_on_cpu(Subjects().add(first.parsed(), second.parsed(), 4, measure), std::nullopt);
      EXPECT_NEAR(found.values[0],
                  by_definition(measure, first, second, first.start, second.start, 4), 1e-12);
    }
  }
}

TEST(BeliefSearch, DoesNotDependOnThreadsMemoryOrOtherPairs) {
  const Searched alone = search_on_cpu(wide_pairs(11, 1), 20'000);
  EXPECT_THAT(alone.histories[0], testing::AllOf(testing::Ge(20'000), testing::Lt(26'000)));
  for (const Searched& other : {search_on_cpu(wide_pairs(11, 1), 20'000, 4),
                                search_on_cpu(wide_pairs(11, 1), 20'000, 4, 4 << 20),
                                search_on_cpu(wide_pairs(11, 3), 20'000, 4)}) {
    EXPECT_EQ(other.values[0], alone.values[0]);
    EXPECT_EQ(other.histories[0], alone.histories[0]);
    EXPECT_EQ(other.testers[0], alone.testers[0]);
  }
}

TEST(BeliefSearch, LosesNothingWhenItsThreadsAreCutShort) {
  const Model first = random_model(4, 3, 4, 1).parsed();
  const Model second = random_model(4, 3, 4, 2).parsed();
  Subjects subjects;
  subjects.add(first, second, 5);
  const kernels::Workers workers(2);
  belief::BeliefSearch search(subjects.all(), 1 << 28, std::nullopt, workers);
  std::atomic<int> cuts = 0;
  const Searched found = finish(search, 1, [&] { return ++cuts < 0; });
  EXPECT_GT(cuts, 5);
  EXPECT_NEAR(found.values[0], exact_divergence(first, second, 5, Subjects::kGamma), 1e-13);
}

TEST(BeliefSearch, StopsWhenItsMemoryIsFull) {
  const Subjects subjects = wide_pairs(11, 1);
  const kernels::Workers workers(2);
  belief::BeliefSearch search(subjects.all(), 1 << 20, std::nullopt, workers);
  const Searched found = finish(search, 1);
  EXPECT_TRUE(search.out_of_memory());
  EXPECT_GT(found.values[0], 0);
  // A history may be valued twice: as a leaf, and when it branches.
  EXPECT_LT(found.histories[0], 2 * (1 << 20) / sizeof(belief::Node));
}

TEST(BeliefSearch, CutsAPassThatWouldSwallowTheBudget) {
  // All 200 actions tie, so each pass is many times the last.
  const Searched found = search_on_cpu(Subjects().add(fuse(9, 200, 0), fuse(9, 200, 0.5), 8), 3000);
  EXPECT_THAT(found.histories[0], testing::AllOf(testing::Ge(3000), testing::Le(14'000)));
}

TEST(BeliefSearch, ValuesASeedBeforeAnyPass) {
  Subjects subjects;
  subjects.add(fuse(30, 3, 0), fuse(30, 3, 0.5), 40);
  const std::vector<std::string>& shown = subjects.all()[0].systems->pair().observations;
  const auto tick = static_cast<u32>(std::ranges::find(shown, "tick") - shown.begin());
  const kernels::Workers workers(1);
  belief::BeliefSearch search(subjects.all(), 1 << 24, std::nullopt, workers);
  search.seed([&](u32) { return std::vector(1, belief::Trace(30, {2, tick})); });
  EXPECT_NEAR(search.lower(0), 0.5 * std::pow(Subjects::kGamma, 29), 1e-15);
  EXPECT_EQ(search.histories(0), 30);
}

TEST(BeliefSearch, CudaFindsWhatTheCpuDoes) {
  if (kernels::count_gpus() == 0) GTEST_SKIP() << "no GPU";
  const Subjects subjects = wide_pairs(11, 5);
  const Searched expected = search_on_cpu(subjects, 50'000);
  kernels::Gpu gpu(0);
  const kernels::Workers workers(1);
  // In the smaller memory, wide levels go in pieces.
  for (const u64 bytes : {1 << 30, 1 << 26}) {
    belief::BeliefSearch search(subjects.all(), 1 << 28, 50'000, workers);
    search.move_to(gpu, bytes);
    const Searched found = finish(search, subjects.all().size());
    EXPECT_EQ(found.histories, expected.histories);
    EXPECT_THAT(found.values, testing::Pointwise(testing::DoubleNear(1e-15), expected.values));
  }
}

TEST(DirectedTraces, LeadsToTheOneRowThatDiffers) {
  // Only action 1, six times over, gets from state 0 to state 6. The others lead back.
  const auto lock = [](double rings) {
    DenseModel model{{1, 0, 0, 0, 0, 0, 0}, {}, {}};
    for (int action = 0; action < 8; ++action) {
      auto& moves = model.transitions.emplace_back(7, Mass(7));
      for (int state = 0; state < 7; ++state) moves[state][action == 1 ? (state + 1) % 7 : 0] = 1;
      model.emissions.emplace_back(7, Mass{1, 0});
    }
    model.emissions[1][6] = {1 - rings, rings};
    return model.parsed();
  };
  Subjects subjects;
  subjects.add(lock(0), lock(0.5), 6);
  auto directed =
      belief::DirectedTraces::between(*subjects.all()[0].systems, 6, 1'000'000, 1 << 20);
  EXPECT_THAT(directed ? directed->draw_traces(1'000'000) : std::vector<belief::Trace>(),
              testing::ElementsAre(belief::Trace(6, {1, 0})));
}

TEST(Filter, FollowsTheJointLawWithAndWithoutItsTables) {
  // Dense and sparse, with few observations and with many.
  for (const RandomShape& shape : {RandomShape{9, 3, 4, 9, 4}, RandomShape{300, 2, 30, 3, 2},
                                   RandomShape{20, 2, 100, 6, 60}, RandomShape{50, 4, 11, 20, 1}}) {
    const Dynamics model = random_dynamics(shape, 7);
    for (const u64 bytes : {0, 1 << 26}) {
      const Filter filter(model, shape.observations, bytes);
      Belief belief = model.start;
      for (u32 step = 0; step < 6; ++step) {
        const u32 action = step % shape.actions;
        std::vector<Mass> joint(shape.observations, Mass(shape.states));
        for (const auto& [state, weight] : belief) {
          for (const Transition& move : model.from(state, action)) {
            for (const auto& [seen, chance] : model.emissions[move.emission])
              joint[seen][move.next] += weight * move.probability * chance;
          }
        }
        std::vector<Weighted> chances;
        filter.predict(belief, action, chances);
        for (u32 seen = 0; seen < shape.observations; ++seen)
          ASSERT_NEAR(weight_of(chances, seen), total_of(joint[seen]), 1e-14);
        const u32 seen = chances[step % chances.size()].index;
        filter.advance(Belief(belief), action, seen, belief);
        for (u32 state = 0; state < shape.states; ++state)
          ASSERT_NEAR(weight_of(belief, state), joint[seen][state] / total_of(joint[seen]), 1e-14);
      }
    }
  }
}

}  // namespace
}  // namespace tracegap::test

#include <gtest/gtest.h>

#include <iostream>

#include "host/live/player.hpp"
#include "host/transitions/event_critic.hpp"
#include "host/transitions/moment_critic.hpp"
#include "tests/support/models.hpp"
#include "tests/support/worlds.hpp"

namespace tracegap::test {
namespace {

std::vector<Physics> null_systems() {
  return {spring(1, 0.05), moody(), moody_coins(), spring(), picture()};
}

void expect_few_false_alarms(const Physics& physics, int runs, std::uint64_t steps, double alpha) {
  int alarms = 0;
  for (int seed = 0; seed < runs; ++seed) {
    const Comparison result = compare(simulator_of(physics), simulator_of(physics),
                                      {.alpha = alpha,
                                       .seed = static_cast<std::uint64_t>(seed),
                                       .early_stop = true,
                                       .matching = {.observe_rewards = true},
                                       .threads = 1,
                                       .steps = steps,
                                       // With none, no alarm is put down to the tolerance.
                                       .atol = 0,
                                       .rtol = 0});
    alarms += result.verdict == Verdict::kDifferent ? 1 : 0;
  }
  std::cout << physics.description.name << ": " << alarms << " false alarms in " << runs
            << " runs of " << steps << " steps, at alpha " << alpha << '\n';
  EXPECT_LE(alarms, binomial_ceiling(runs, alpha));
}

// Any lean that is built into a score, even by rounding, soon wins every bet.
TEST(TransitionGuarantees, EqualSystemsPassAtATinyAlpha) {
  for (const Physics& physics : null_systems()) expect_few_false_alarms(physics, 1, 6000, 1e-7);
}

TEST(TransitionGuarantees, SwappingThePairOnlyFlipsAScore) {
  using namespace transitions;
  for (const Physics& physics : null_systems()) {
    const CompareOptions options{.matching = {.observe_rewards = true}};
    const AnySystem first = simulator_of(physics);
    const AnySystem second =
        simulator_of(physics.then([](World& world, double) { world.reward += 1; }));
    live::LiveSystems systems(first, second, options, [] { return true; });
    live::Recorder recorder(systems, options);
    std::vector<Tester> testers;
    testers.reserve(40);
    for (u32 seed = 0; seed < 40; ++seed) testers.push_back({20, {{.seed = seed}}});
    const std::vector<EpisodePair> pairs = live::Player(systems, recorder, 1 << 20).play(testers);
    const auto share = [](const EpisodePair& pair) { return std::make_shared<EpisodePair>(pair); };
    Features features(recorder.layout(), {});
    features =
        features.fitted_to(features.describe({share(pairs[0]), share(pairs[1])}, 0).transitions);

    MomentCritic moments(features);
    EventCritic events(features.columns().fields.size(), 1 << 20);
    double total = 0;
    for (const EpisodePair& pair : pairs) {
      Described both = features.describe({share(pair), share({{pair.sides[1], pair.sides[0]}})}, 0);
      both.table = features.describe(both.transitions, std::nullopt);
      const double swapped = MomentCritic(moments).gap_and_learn(both, 1, features);
      const EventCritic::Gaps swapped_events =
          EventCritic(events).gaps_and_learn(both, 1, features);
      const double gap = moments.gap_and_learn(both, 0, features);
      const EventCritic::Gaps event_gaps = events.gaps_and_learn(both, 0, features);
      EXPECT_NEAR(swapped, -gap, 1e-9 * std::abs(gap)) << physics.description.name;
      for (const std::size_t i : {0, 1}) EXPECT_NEAR(swapped_events[i], -event_gaps[i], 1e-9);
      total += std::abs(gap) + std::abs(event_gaps[0]);
    }
    EXPECT_GT(total, 1);
  }
}

class FullTransitionGuarantees : public testing::TestWithParam<int> {};

TEST_P(FullTransitionGuarantees, LongRunsRaiseNoMore) {
  expect_few_false_alarms(null_systems()[GetParam()], 10, 200'000, 1e-4);
}

INSTANTIATE_TEST_SUITE_P(NoisyHiddenAndDiscrete, FullTransitionGuarantees, testing::Range(0, 3));

}  // namespace
}  // namespace tracegap::test

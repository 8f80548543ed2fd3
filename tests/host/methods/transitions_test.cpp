#include <gmock/gmock.h>

#include <limits>

#include "tests/support/models.hpp"
#include "tests/support/worlds.hpp"

namespace tracegap::test {
namespace {

using testing::HasSubstr;

CompareOptions within_steps(std::uint64_t steps, bool early_stop = true) {
  return {.alpha = 1e-3,
          .early_stop = early_stop,
          .matching = {.observe_rewards = true},
          .steps = steps};
}

Comparison run_pair(const Physics& first, const Physics& second, const CompareOptions& options) {
  return compare(simulator_of(first), simulator_of(second), options);
}

TransitionFinding finding_in(const Comparison& result) {
  EXPECT_EQ(result.verdict, Verdict::kDifferent);
  TransitionFinding found = result.finding.value_or(TransitionFinding());
  EXPECT_TRUE(found.confirmed);
  return found;
}

TransitionFinding finding_between(const Physics& first, const Physics& second) {
  return finding_in(run_pair(first, second, within_steps(100'000)));
}

Physics with_reward_raised(const Physics& physics, double by) {
  return physics.then([=](World& world, double) { world.reward += by; });
}

TEST(Transitions, MeasuresADriftInItsFieldsOwnUnits) {
  const TransitionFinding found = finding_between(spring(), with_reward_raised(spring(), 1e-3));
  EXPECT_EQ(found.rule.field, "reward");
  // A polynomial fits this reward to far better than a tenth of the drift.
  EXPECT_NEAR(found.means[1] - found.means[0], 1e-3, 1e-4);
  ASSERT_FALSE(found.examples[0].empty());
  for (const std::size_t side : {0, 1}) {
    const ExampleTransition& example = found.examples[side][0];
    const double place = example.next.numbers[0];
    EXPECT_NEAR(example.reward, -place * place + (side == 0 ? 0 : 1e-3), 1e-12);
  }
}

TEST(Transitions, SaysWhereALocalFaultLies) {
  const Physics sticky = spring().then([](World& world, double) {
    if (world.shown[0] > 1) world.reward = 5;
  });
  const TransitionFinding found = finding_between(spring(), sticky);
  EXPECT_EQ(found.rule.field, "reward");
  EXPECT_EQ(found.event_text, "is 5");
  EXPECT_EQ(found.matched[0], 0);
  // Among all steps, far fewer than this are past 1.
  EXPECT_GT(2 * found.matched[1], found.reached[1]);
  EXPECT_GT(found.examples[1].at(0).next.numbers[0], 1);
}

TEST(Transitions, ALargeDriftIsNotTakenForHiddenState) {
  const auto walker = [](double stride) {
    Physics physics = spring();
    physics.step = [=](World& world, double force) {
      world.shown[0] += 0.1 * force;
      world.shown[1] += force > 0 ? stride : -stride;
      if (world.time == 8) world.ending = Ending::kTruncated;
    };
    return physics;
  };
  EXPECT_EQ(finding_between(walker(0.3), walker(0.6)).rule.field, "observation[1]");
}

TEST(Transitions, TakesNaNAndInfinityForValues) {
  const auto failing_with = [](double value) {
    return spring().then([=](World& world, double) {
      if (world.time != 7) return;
      world.shown[1] = value;
      world.ending = Ending::kTerminated;
    });
  };
  const double infinity = std::numeric_limits<double>::infinity();
  const TransitionFinding found = finding_between(failing_with(NAN), failing_with(infinity));
  EXPECT_EQ(found.rule.field, "observation[1]");
  const Comparison same = run_pair(failing_with(NAN), failing_with(NAN), within_steps(3000));
  EXPECT_EQ(same.verdict, Verdict::kUndetected);
  EXPECT_GT(same.coverage.value_or(Coverage()).fields.at(1).not_finite, 0);
}

TEST(Transitions, FindsAnotherStart) {
  Physics wider = spring();
  wider.reset = [](World& world) {
    world.shown = {world.uniform() - 0.5, 2 * world.uniform() - 1};
  };
  const TransitionFinding found = finding_between(spring(), wider);
  EXPECT_EQ(found.rule.field, "observation[1]");
  EXPECT_EQ(found.where_text, "at reset");
}

TEST(Transitions, NamesTheChannelOfAPicture) {
  EXPECT_THAT(finding_between(picture(3), picture(4)).rule.field,
              HasSubstr("observation['screen'][:, :, 1]"));
}

TEST(Transitions, ForgivesWhatIsWithinTheToleranceAndNoMore) {
  CompareOptions options = within_steps(20'000);
  options.atol = 1e-3;
  const Comparison within = run_pair(spring(), with_reward_raised(spring(), 7e-4), options);
  EXPECT_EQ(within.verdict, Verdict::kUndetected);
  EXPECT_GT(within.p_value, options.alpha);
  EXPECT_THAT(within.notes, testing::Contains(HasSubstr("`atol`")));
  EXPECT_EQ(finding_in(run_pair(spring(), with_reward_raised(spring(), 3e-3), options)).rule.field,
            "reward");
}

/// Its reward is off by so many tolerances, and its budget ends soon after the bets are won.
Comparison stopped_at_the_win(double tolerances, std::uint64_t seed) {
  CompareOptions options = within_steps(30'000);
  options.atol = 1e-3;
  options.seed = seed;
  options.independent = true;
  const Physics drifted = with_reward_raised(spring(), tolerances * options.atol);
  // The budget grows by less than it takes to confirm a rule.
  for (options.steps = 1000;; options.steps = *options.steps * 5 / 4) {
    Comparison result = run_pair(spring(), drifted, options);
    const auto is_of_tolerance = [](const std::string& text) {
      return text.find("`atol`") != std::string::npos;
    };
    const bool has_won = result.verdict == Verdict::kDifferent ||
                         is_of_tolerance(result.shortfall) ||
                         std::ranges::any_of(result.notes, is_of_tolerance);
    if (has_won || options.steps > 30'000) return result;
  }
}

TEST(FullTransitions, AWinThatTheToleranceMayExplainIsUndecided) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Comparison within = stopped_at_the_win(0.8 - 0.1 * static_cast<double>(seed), seed);
    EXPECT_EQ(within.verdict, Verdict::kUndecided);
    EXPECT_THAT(within.shortfall, HasSubstr("`atol`"));
    EXPECT_EQ(stopped_at_the_win(4, seed).verdict, Verdict::kDifferent);
  }
}

TEST(Transitions, ADriftWithinTheToleranceHidesNoOther) {
  CompareOptions options = within_steps(100'000);
  options.atol = 1e-3;
  const Physics longer = with_reward_raised(spring(), 7e-4).then([](World& world, double) {
    if (world.time == 60 && world.shown[0] > 0) world.ending = Ending::kTerminated;
  });
  EXPECT_EQ(finding_in(run_pair(spring(), longer, options)).rule.field, "ending");
}

TEST(Transitions, TheTreeTakesRewardsOfTwoPrecisionsForOne) {
  // To six digits the double is 0.123456, and the float 0.123457.
  const double reward = 0.1234564999;
  const Comparison result =
      run_pair(with_reward_raised(coins(3), reward),
               with_reward_raised(coins(3), static_cast<float>(reward)), within_steps(5000));
  EXPECT_EQ(result.verdict, Verdict::kUndetected);
}

TEST(Transitions, AFindingReplaysOnlyWhileTheDriftIsThere) {
  const TransitionRule rule = finding_between(spring(1), spring(1.01)).rule;
  const auto replayed = [&](double stiffness) {
    return replay(simulator_of(spring(1)), simulator_of(spring(stiffness)), rule,
                  within_steps(20'000));
  };
  EXPECT_EQ(replayed(1.01).verdict, Verdict::kDifferent);
  const Replay mended = replayed(1);
  EXPECT_EQ(mended.verdict, Verdict::kUndetected);
  EXPECT_GT(mended.first.reached, 0);
  EXPECT_THAT(error_of([&] { replay(simulator_of(picture()), simulator_of(picture()), rule); }),
              HasSubstr("these systems"));
}

TEST(Transitions, GoesDeeperThanTheTreeAndStillGivesAWitness) {
  const Physics odd = coins(50).then([](World& world, double) {
    if (world.time == 40) world.shown = {2};
  });
  const Comparison result = run_pair(coins(50), odd, within_steps(5000));
  EXPECT_EQ(finding_in(result).where_text, "step is 40");
  const std::vector<Step> trace = result.witness.value_or(Witness()).trace;
  ASSERT_EQ(trace.size(), 41);
  EXPECT_EQ(trace.back().observation, "2 (reward 0)");
  EXPECT_EQ(replay(simulator_of(coins(50)), simulator_of(odd), trace, {.episodes = 200}).verdict,
            Verdict::kDifferent);

  CompareOptions short_of_it = within_steps(5000);
  short_of_it.horizon = 39;
  EXPECT_EQ(run_pair(coins(50), odd, short_of_it).verdict, Verdict::kUndetected);
  short_of_it.horizon = 50;
  short_of_it.method = Method::kConditioned;
  EXPECT_THAT(run_pair(coins(50), odd, short_of_it).shortfall, HasSubstr("of the `horizon` of 50"));
}

TEST(Transitions, KeepsToItsBudgetOfSteps) {
  for (const Physics& physics : {spring(), coins(20)}) {
    const auto first = simulator_of(physics);
    const auto second = simulator_of(physics);
    const Comparison result = compare(first, second, within_steps(3001, false));
    EXPECT_EQ(result.steps, first->steps + second->steps);
    EXPECT_LE(result.steps, 3001);
    // What is left would not hold one more of the tree's episodes, at four processes of 11 steps.
    EXPECT_GT(result.steps, 3001 - 44);
    EXPECT_FALSE(result.interrupted);
  }
}

TEST(Transitions, ARunThatTestsNoStepHasNoVerdict) {
  Physics never_twice = coins(5);
  never_twice.reset = [](World& world) { world.shown = {std::floor(world.uniform() * 1e9)}; };
  for (const Comparison& result :
       {run_pair(never_twice, never_twice, {.episodes = 200, .method = Method::kConditioned}),
        run_pair(spring(), spring(), within_steps(2)),
        run_pair(spring(), spring(), within_steps(300))}) {
    EXPECT_EQ(result.verdict, Verdict::kUndecided);
    EXPECT_THAT(result.shortfall, HasSubstr("even a gross difference"));
  }
}

TEST(Transitions, AnAgentReachesWhatNoTesterWould) {
  // Only the actions 0, 1, 1, 0, 1, 1, ... keep it going, and nothing shows which is next.
  const auto lock = [](double prize) {
    return Physics{{"lock", Symbols(2), 8},
                   [](World& world) { world.shown = {0}; },
                   [=](World& world, double action) {
                     if (action != (world.time % 3 == 1 ? 0 : 1)) world.hidden = 1;
                     if (world.time < 100) return;
                     world.reward = world.hidden == 0 ? prize : 0;
                     world.ending = Ending::kTerminated;
                   }};
  };
  CompareOptions options = within_steps(30'000);
  EXPECT_EQ(run_pair(lock(1), lock(2), options).verdict, Verdict::kUndetected);
  options.agent = [] {
    return [](const Seen& seen, std::span<double> action) {
      action[0] = seen.step % 3 == 0 ? 0 : 1;
      return true;
    };
  };
  EXPECT_EQ(finding_in(run_pair(lock(1), lock(2), options)).rule.field, "reward");

  std::vector<std::string> key;
  key.reserve(100);
  for (int step = 0; step < 100; ++step) key.emplace_back(step % 3 == 0 ? "0" : "1");
  const Comparison listed = evaluate(
      simulator_of(lock(1)), simulator_of(lock(2)), GivenPolicy{action_sequence(key)},
      {.horizon = 100, .gamma = 1, .episodes = 2000, .matching = {.observe_rewards = true}});
  EXPECT_EQ(listed.search.depth, 100);
  // The two rewards are certain, so the last step adds 1 for each.
  EXPECT_NEAR(listed.estimate.value_or(Estimate()).divergence, 2, 1e-9);
}

TEST(Transitions, TheCriticGoesOnWhereTheSymbolsAreTooManyForTheTree) {
  Physics noisy = coins(3).then([](World& world, double) { world.reward = world.normal(); });
  CompareOptions options = within_steps(30'000);
  options.max_memory = 1 << 20;
  const Comparison result = run_pair(noisy, noisy, options);
  EXPECT_EQ(result.verdict, Verdict::kUndetected);
  EXPECT_FALSE(result.interrupted);
  EXPECT_THAT(result.notes, testing::Contains(HasSubstr("The critic went on alone")));
  EXPECT_GE(result.steps, 29'999);
}

TEST(Transitions, AModelsLackOfATimeLimitCountsOnlyWithinAGivenHorizon) {
  const Model endless =
      parse_model("states: 1\nactions: 2\nobservations: 2\nT: * identity\nO: * uniform");
  Physics limited = coins(1000).then([](World& world, double) {
    if (world.time == 20) world.ending = Ending::kTruncated;
  });
  limited.description.observed_at_reset = false;
  CompareOptions options = within_steps(10'000);
  const Comparison result = compare(endless, simulator_of(limited), options);
  EXPECT_EQ(result.verdict, Verdict::kUndetected);
  EXPECT_THAT(result.notes, testing::Contains(HasSubstr("truncated from step 20")));
  options.horizon = 20;
  EXPECT_EQ(compare(endless, simulator_of(limited), options).verdict, Verdict::kDifferent);
}

TEST(Transitions, RefusesSystemsThatDoNotMatch) {
  const auto refusal = [](const std::function<void(Simulator::Description&)>& change) {
    Physics other = spring();
    change(other.description);
    return error_of([&] { run_pair(spring(), other, within_steps(100)); });
  };
  EXPECT_THAT(refusal([](auto& other) { other.fields[0].shape = {3}; }),
              HasSubstr("observation (3)"));
  EXPECT_THAT(refusal([](auto& other) { other.action_ranges[0].high = 2; }),
              HasSubstr("`common_actions`"));
  EXPECT_THAT(refusal([](auto& other) { other.fields.clear(); }), HasSubstr("only symbols"));
  EXPECT_THAT(
      error_of([] { compare(example("tiger-85"), example("tiger-75"), within_steps(100)); }),
      HasSubstr("`steps` needs the critic"));
}

TEST(Transitions, TheAnswerIsTheSameOnAnyNumberOfThreads) {
  CompareOptions options = within_steps(8000, false);
  options.threads = 1;
  const Comparison one = run_pair(spring(1, 0.01), spring(1.05, 0.01), options);
  options.threads = 2;
  const Comparison two = run_pair(spring(1, 0.01), spring(1.05, 0.01), options);
  EXPECT_LT(one.p_value, 1);
  EXPECT_EQ(one.p_value, two.p_value);
  EXPECT_EQ(one.found_after, two.found_after);
}

}  // namespace
}  // namespace tracegap::test

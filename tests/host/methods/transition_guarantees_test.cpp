#include <gtest/gtest.h>

#include <iostream>
#include <map>
#include <set>

#include "host/api/job.hpp"
#include "host/methods/transitions/panel.hpp"
#include "host/methods/transitions/reference.hpp"
#include "host/systems/live/player.hpp"
#include "tests/support/models.hpp"
#include "tests/support/worlds.hpp"

namespace tracegap::test {
namespace {

std::vector<Physics> null_systems() {
  return {spring(1, 0.05), moody(), moody_coins(), spring(), picture(), walk(0.1)};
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
    const transitions::CriticSettings settings = Request{options}.critic_settings();
    live::LiveSystems systems(first, second, settings, [] { return true; });
    live::Recorder recorder(systems, settings);
    std::vector<Tester> testers;
    testers.reserve(40);
    for (u32 seed = 0; seed < 40; ++seed) testers.push_back({20, {{.seed = seed}}});
    std::vector<EpisodePair> played = live::Player(systems, recorder, 1 << 20).play(testers);
    const auto reference = best_reference(systems, {recorder, systems.context(), {}, 0});
    for (EpisodePair& pair : played) {
      if (reference) reference->mark_misses(pair.sides);
    }
    const std::vector<SharedPair> pairs = shared(std::move(played));
    const Features features = Features(recorder.layout(), {}).fitted_to({pairs[0], pairs[1]});
    const auto noiseless = [&](std::vector<SharedPair> some) {
      PairTable table = features.describe(std::move(some), 0);
      table.table = features.describe(table.transitions, std::nullopt);
      return table;
    };
    double total = 0;
    for (const CriticKind& kind : critic_kinds()) {
      for (auto next = pairs.begin() + 4; next < pairs.end(); next += 7) {
        const auto gap_on = [&](const EpisodePair& pair) {
          const auto critic = kind.make({features, reference.get(), 0, 1 << 30, 1000});
          if (!critic) return 0.0;
          critic->score(noiseless({pairs.begin(), next}), features);
          critic->train(features, 0);
          return critic->score(noiseless(shared({pair})), features)[0];
        };
        const double gap = gap_on(**next);
        EXPECT_NEAR(gap_on({{(*next)->sides[1], (*next)->sides[0]}}), -gap, 1e-9)
            << physics.description.name << ' ' << kind.name;
        total += std::abs(gap);
      }
    }
    EXPECT_GT(total, 1);
  }
}

using SharedPairs = std::vector<transitions::SharedPair>;

/// The wealth of each critic after it has trained on some pairs, and then bet on others.
std::map<std::string, double> wealths_after(const live::RowLayout& layout,
                                            const SharedPairs& earlier, const SharedPairs& later) {
  const kernels::Workers workers(1);
  transitions::Panel panel(transitions::Features(layout, {}), nullptr, 0, 1 << 30, workers);
  const auto unwatched = [](const auto&, const auto&) {};
  for (const SharedPairs& half : {SharedPairs(earlier.begin(), earlier.begin() + 100),
                                  SharedPairs(earlier.begin() + 100, earlier.end())}) {
    panel.judge(half, unwatched);
    panel.train_if_due();
  }
  panel.judge(later, unwatched);
  std::vector<Details::Bet> bets;
  panel.portfolio().list(bets);
  std::map<std::string, double> wealths;
  for (const transitions::CriticKind& kind : transitions::critic_kinds()) {
    if (!kind.name.starts_with(transitions::kReferenceCritic))
      wealths["critic-" + std::string(kind.name)] = 1;
  }
  for (const Details::Bet& bet : bets) wealths[bet.name] = std::exp(bet.last);
  return wealths;
}

// For equal systems a pair is as likely as its swap. The earlier pairs differ in all that a critic
// reads, so that each has something to bet on.
TEST(TransitionGuarantees, WhatACriticWinsOnAPairItLosesOnItsSwap) {
  Physics other = moody().then([](World& world, double) {
    world.shown[0] += world.uniform() < 0.1 ? 30 : 0.5;
    if (world.time == 3) world.ending = Ending::kTruncated;
  });
  other.reset = [](World& world) { world.shown = {world.uniform()}; };
  const CompareOptions options{.atol = 0, .rtol = 0};
  const AnySystem first = simulator_of(moody());
  const AnySystem second = simulator_of(other);
  const transitions::CriticSettings settings = Request{options}.critic_settings();
  live::LiveSystems systems(first, second, settings, {});
  live::Recorder recorder(systems, settings);
  std::vector<Tester> testers;
  testers.reserve(212);
  for (u32 seed = 0; seed < 212; ++seed) testers.push_back({8, {{.seed = seed}}});
  SharedPairs earlier;
  for (const live::EpisodePair& pair : live::Player(systems, recorder, 1 << 20).play(testers))
    earlier.push_back(std::make_shared<live::EpisodePair>(pair));
  const SharedPairs later(earlier.begin() + 200, earlier.end());
  earlier.resize(200);

  std::set<std::string> placed;
  const std::map before = wealths_after(recorder.layout(), earlier, {});
  for (const transitions::SharedPair& pair : later) {
    const live::EpisodePair swap{{pair->sides[1], pair->sides[0]}};
    const std::map won = wealths_after(recorder.layout(), earlier, {pair});
    const std::map lost =
        wealths_after(recorder.layout(), earlier, {std::make_shared<live::EpisodePair>(swap)});
    for (const auto& [name, wealth] : before) {
      EXPECT_NEAR((won.at(name) + lost.at(name)) / wealth, 2, 1e-9) << name;
      if (won.at(name) != wealth) placed.insert(name);
    }
  }
  for (const auto& [name, wealth] : before) EXPECT_TRUE(placed.contains(name)) << name;
}

class FullTransitionGuarantees : public testing::TestWithParam<int> {};

TEST_P(FullTransitionGuarantees, LongRunsRaiseNoMore) {
  expect_few_false_alarms(null_systems()[GetParam()], 10, 200'000, 1e-4);
}

INSTANTIATE_TEST_SUITE_P(NoisyHiddenAndDiscrete, FullTransitionGuarantees, testing::Range(0, 3));

}  // namespace
}  // namespace tracegap::test

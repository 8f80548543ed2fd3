// Each ceiling is one that a rate of exactly alpha would pass less than once in a million.
#include "tests/support/equal_systems.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <set>

#include "host/methods/transitions/critic.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

constexpr int kFullRuns = 1000;

int count_below(const std::vector<double>& p_values, double level) {
  return static_cast<int>(std::ranges::count_if(p_values, [&](double p) { return p <= level; }));
}

/// The larger levels show a slight lean, and the smallest shows a bet that cannot lose.
void expect_fair(const std::string& what, const std::vector<double>& p_values) {
  for (const double level : {1e-9, 1e-4, 0.01, 0.05, 0.2, 0.5}) {
    EXPECT_LE(count_below(p_values, level),
              binomial_ceiling(static_cast<int>(p_values.size()), level))
        << what << " at " << level;
  }
}

void expect_fair_bets(const EqualSystems& kind, int runs) {
  std::vector<double> verdicts;
  std::map<std::string, std::vector<double>> by_bet;
  for (int seed = 0; seed < runs; ++seed) {
    const Comparison result = kind.run(seed, {.is_swapped = seed % 2 == 1});
    verdicts.push_back(result.p_value);
    for (const Details::Bet& bet : result.details.bets)
      by_bet[bet.name].push_back(std::exp(-bet.peak));
  }
  std::cout << fmt::format("{}: in {} runs, {} false alarms at alpha 0.01 and {} at 0.2\n",
                           kind.name, runs, count_below(verdicts, 0.01),
                           count_below(verdicts, 0.2));
  expect_fair("the verdict", verdicts);
  for (auto& [name, p_values] : by_bet) {
    // A bet that was not placed kept its wealth.
    p_values.resize(std::max(p_values.size(), verdicts.size()), 1);
    expect_fair(name, p_values);
  }
  for (const stats::Bet bet : kind.places) {
    const std::string name(stats::kBetNames[static_cast<std::size_t>(bet)]);
    const auto is_of_family = [&](const auto& placed) { return placed.first.starts_with(name); };
    EXPECT_TRUE(std::ranges::any_of(by_bet, is_of_family)) << name << " was never placed";
  }
}

/// The critic's noise is drawn for one side and then the other, so its bets keep only their law.
/// Those that do not read a symbol as a number.
std::vector<Details::Bet> bets_on_histories(Comparison result) {
  std::erase_if(result.details.bets, [](const Details::Bet& bet) {
    return bet.name.starts_with("critic") || bet.name == "log-numbers";
  });
  return std::move(result.details.bets);
}

class EqualKinds : public testing::TestWithParam<std::size_t> {
 protected:
  const EqualSystems& kind_ = equal_systems()[GetParam()];
};
using FullEqualKinds = EqualKinds;
using SymmetricKinds = EqualKinds;

TEST_P(EqualKinds, NoBetGainsByMoreThanChance) {
  expect_fair_bets(kind_, kind_.quick_runs);
}

TEST_P(FullEqualKinds, FalseAlarmsAreWithinAlpha) {
  expect_fair_bets(kind_, kFullRuns);
}

TEST_P(SymmetricKinds, SwappingOrRenamingLeavesTheEvidence) {
  const std::vector<Details::Bet> plain = bets_on_histories(kind_.run(1, {}));
  ASSERT_FALSE(plain.empty());
  for (const Variant variant : kind_.symmetries) {
    SCOPED_TRACE(variant.is_swapped ? "swapped" : "renamed");
    const std::vector<Details::Bet> other = bets_on_histories(kind_.run(1, variant));
    ASSERT_EQ(other.size(), plain.size());
    for (std::size_t i = 0; i < plain.size(); ++i)
      EXPECT_NEAR(other[i].last, plain[i].last, 1e-6) << plain[i].name;
  }
}

auto kinds_with(bool needs_symmetries) {
  std::vector<std::size_t> kinds;
  for (std::size_t i = 0; i < equal_systems().size(); ++i) {
    if (!needs_symmetries || !equal_systems()[i].symmetries.empty()) kinds.push_back(i);
  }
  return testing::ValuesIn(kinds);
}

std::string name_of_kind(const testing::TestParamInfo<std::size_t>& kind) {
  return equal_systems()[kind.param].name;
}

INSTANTIATE_TEST_SUITE_P(Equal, EqualKinds, kinds_with(false), name_of_kind);
INSTANTIATE_TEST_SUITE_P(Equal, FullEqualKinds, kinds_with(false), name_of_kind);
INSTANTIATE_TEST_SUITE_P(Equal, SymmetricKinds, kinds_with(true), name_of_kind);

TEST(EqualSystems, EveryRegisteredBetIsPlacedOnSomeKind) {
  std::set<stats::Bet> placed;
  for (const EqualSystems& kind : equal_systems())
    placed.insert(kind.places.begin(), kind.places.end());
  for (std::size_t bet = 0; bet < stats::kBetNames.size(); ++bet)
    EXPECT_TRUE(placed.contains(static_cast<stats::Bet>(bet))) << stats::kBetNames[bet];
}

// A critic that never bet there would not be held to alpha.
TEST(EqualSystems, EveryEnrolledCriticBetsInSomeKindsQuickRuns) {
  std::set<std::string> unplaced;
  for (const transitions::CriticKind& critic : transitions::critic_kinds())
    unplaced.insert(fmt::format("critic-{}", critic.name));
  for (auto kind = equal_systems().rbegin(); kind != equal_systems().rend(); ++kind) {
    if (std::ranges::count(kind->places, stats::Bet::kCritic) == 0) continue;
    for (int seed = 0; seed < kind->quick_runs && !unplaced.empty(); ++seed) {
      const Comparison result = kind->run(seed, {.is_swapped = seed % 2 == 1});
      for (const Details::Bet& bet : result.details.bets) unplaced.erase(bet.name);
    }
  }
  for (const std::string& name : unplaced) ADD_FAILURE() << name << " was never placed";
}

}  // namespace
}  // namespace tracegap::test

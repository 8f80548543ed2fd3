#include "host/methods/recorded/walk.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "host/api/job.hpp"
#include "host/methods/recorded/assumptions.hpp"
#include "host/methods/recorded/witness.hpp"
#include "tests/support/models.hpp"
#include "tracegap/log.hpp"

namespace tracegap::test {
namespace {

using Cases = std::vector<std::pair<int, std::string>>;

/// So many episodes of each kind. A step is a letter, or with actions a letter for each of two.
Log log_of_cases(const Cases& cases, bool has_actions = false) {
  std::string text = has_actions ? "episode,action,observation\n" : "episode,observation\n";
  int episode = 0;
  for (const auto& [count, letters] : cases) {
    for (const int end = episode + count; episode < end; ++episode) {
      for (std::size_t i = 0; i < letters.size(); i += has_actions ? 2 : 1) {
        text += has_actions ? fmt::format("{},{},{}\n", episode, letters[i], letters[i + 1])
                            : fmt::format("{},{}\n", episode, letters[i]);
      }
    }
  }
  return parse_log(text, "cases.csv");
}

/// A log against a log or a model.
class WalkedPair {
 public:
  WalkedPair(const Log& first, AnySystem second) : systems_{first, std::move(second)} {
    const std::array<const AnySystem*, 2> both{&systems_.front(), &systems_.back()};
    for (u32 side = 0; side < 2; ++side) {
      if (both[side]->log() != nullptr)
        stores_[side].emplace(*both[side], std::nullopt, side, [] { return true; });
    }
    encoding_ = std::make_unique<recorded::TokenEncoding>(both, stores_, settings_.matching);
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<recorded::EpisodeStore>& store = stores_[side];
      if (!store) continue;
      episodes_[side] = std::make_unique<recorded::Episodes>(*encoding_, &*store);
      episodes_[side]->catch_up();
    }
    if (const Model* model = systems_[1].model())
      forecaster_ = std::make_unique<recorded::Forecaster>(*model, *encoding_);
  }

  [[nodiscard]] recorded::Sides sides(u32 levels = ~u32{0}) const {
    return {*encoding_, {episodes_[0].get(), episodes_[1].get()}, forecaster_.get(), levels};
  }
  [[nodiscard]] recorded::WalkResult walk(u32 levels = ~u32{0}, bool goes_on = true) const {
    return recorded::walk(sides(levels), settings_, stats::Ledger(0.01), [=] { return goes_on; });
  }
  [[nodiscard]] Witness witness() const {
    Details details;
    return witness_of_systems(sides(), walk().systems.winners.at(0).example, details);
  }

 private:
  recorded::RecordedSettings settings_ = Request().recorded_settings();
  std::array<AnySystem, 2> systems_;
  std::array<std::optional<recorded::EpisodeStore>, 2> stores_;
  std::unique_ptr<recorded::TokenEncoding> encoding_;
  std::array<std::unique_ptr<recorded::Episodes>, 2> episodes_;
  std::unique_ptr<recorded::Forecaster> forecaster_;
};

std::string letters_of(const Witness& witness) {
  std::string letters;
  for (const Step& step : witness.trace) letters += step.observation;
  return letters;
}

/// It shows h or t. After h it shows h three times in four, and after t always h.
Model weather() {
  return parse_model(
      "states: 2\nactions: 1\nobservations: h t\nstart: 1 0\nT: 0\n0.75 0.25\n1 0\nO: 0\n1 0\n0 "
      "1\n");
}

TEST(LogWalk, ComparesTheStepsWhoseHistoryAndActionBothSidesHave) {
  const WalkedPair pair(log_of_cases({{2, "XaXb"}, {1, "XaYaXa"}, {1, "YbXa"}}, true),
                        log_of_cases({{3, "XaXaXa"}, {1, "XbXa"}}, true));
  const recorded::WalkResult walked = pair.walk();
  // X at the start, and X after Xa. No other action follows a common history on both sides.
  EXPECT_EQ(walked.steps, (std::array<u64, 2>{9, 11}));
  EXPECT_EQ(walked.steps_compared, (std::array<u64, 2>{3 + 2, 4 + 3}));
  EXPECT_EQ(walked.histories, 2);
  EXPECT_EQ(walked.depth, 2);
  EXPECT_DOUBLE_EQ(walked.share_compared, 7.0 / 11);
  EXPECT_DOUBLE_EQ(walked.least_share, 2.0 / 4);
  EXPECT_FALSE(walked.could_have_found);
  EXPECT_EQ(pair.walk(1).steps_compared, (std::array<u64, 2>{3, 4}));
}

TEST(LogWalk, FindsEveryCommonPrefixOfLongEpisodesWithManyMoves) {
  std::mt19937_64 random(1);
  std::array<Cases, 2> cases;
  std::array<std::set<std::string>, 2> prefixes;
  for (u32 side = 0; side < 2; ++side) {
    for (int episode = 0; episode < 600; ++episode) {
      std::string letters;
      for (u64 length = 2 * (1 + random() % 14); letters.size() < length;) {
        const u64 kinds = random() % 8 == 0 || episode % 3 == 0 ? 26 : 1;
        for (int half = 0; half < 2; ++half)
          prefixes[side].insert(letters += static_cast<char>('a' + random() % kinds));
      }
      cases[side].emplace_back(1, letters);
    }
  }
  std::array<u64, 2> expected{};
  for (u32 side = 0; side < 2; ++side) {
    for (const auto& [count, letters] : cases[side]) {
      for (std::size_t length = 1; length < letters.size(); length += 2)
        expected[side] += prefixes[1 - side].count(letters.substr(0, length));
    }
  }
  const auto walked = WalkedPair(log_of_cases(cases[0], true), log_of_cases(cases[1], true)).walk();
  EXPECT_EQ(walked.steps_compared, expected);
  EXPECT_GT(walked.depth, 10);
}

TEST(LogWalk, AModelIsHeldToEveryStepOfCommonAndRareHistories) {
  const Cases fair{{900, "hhh"}, {300, "hht"}, {400, "hth"},
                   {400, "thh"}, {133, "tht"}, {1, "hhthh"}};
  const recorded::WalkResult walked = WalkedPair(log_of_cases(fair), weather()).walk();
  EXPECT_EQ(walked.steps_compared, (std::array<u64, 2>{3 * 2133 + 5, 0}));
  EXPECT_EQ(walked.depth, 5);
  EXPECT_EQ(walked.systems.p_value, 1);
  EXPECT_TRUE(walked.could_have_found);
}

TEST(LogWalk, OneLongEpisodeIsEnoughAgainstAModel) {
  std::string even;
  for (int i = 0; i < 100; ++i) even += "hht";
  EXPECT_LT(WalkedPair(log_of_cases({{1, even}}), weather()).walk().systems.p_value, 1e-3);
}

TEST(LogWalk, SaysWhenItWasStopped) {
  const auto walked = WalkedPair(log_of_cases({{99, "hh"}}), weather()).walk(2, false);
  EXPECT_TRUE(walked.is_cut_short);
  EXPECT_EQ(walked.steps_compared[0], 0);
}

TEST(LogWitness, ForAModelGivesItsChanceAndTheShortestImpossibleStep) {
  const Witness witness =
      WalkedPair(log_of_cases({{1, "hhhtt"}, {3, "hth"}, {1, "htt"}}), weather()).witness();
  EXPECT_EQ(letters_of(witness), "htt");
  EXPECT_EQ(witness.p_first, 0.25);
  EXPECT_EQ(witness.p_second, 0);
  EXPECT_EQ(witness.instead, "h");
  EXPECT_EQ(witness.backing.value_or(Backing()).episodes[0], std::vector<std::string>{"4"});
}

TEST(LogWitness, EndsWithTheStepThatIsSkipped) {
  const Witness witness =
      WalkedPair(log_of_cases({{200, "abcd"}}), log_of_cases({{160, "abcd"}, {40, "abd"}}))
          .witness();
  EXPECT_EQ(letters_of(witness), "abc");
  EXPECT_EQ(witness.instead, "d");
  EXPECT_EQ(witness.p_first, 1);
  EXPECT_EQ(witness.p_second, 0.8);
  EXPECT_EQ(witness.instead_backing.matched, (std::array<u64, 2>{0, 40}));
}

TEST(LogWitness, OtherPoliciesAndStopsAreToldApartFromTheSystem) {
  const WalkedPair pair(log_of_cases({{200, "XaXa"}, {200, "YaXa"}}, true),
                        log_of_cases({{300, "XaXa"}, {20, "YaXa"}, {80, "Ya"}}, true));
  const recorded::WalkResult walked = pair.walk();
  EXPECT_EQ(walked.systems.p_value, 1);
  const Witness chosen = witness_of_actions(pair.sides(), walked.actions.winners.at(0).example);
  EXPECT_EQ(chosen.trace.size(), 1);
  EXPECT_EQ(chosen.p_second, chosen.trace[0].action == "X" ? 0.75 : 0.25);
  const Witness stopped = witness_of_stops(pair.sides(), walked.stops.winners.at(0).example);
  EXPECT_EQ(stopped.trace, (std::vector<Step>{{"Y", "a"}}));
  EXPECT_EQ(stopped.p_first, 0);
  EXPECT_EQ(stopped.p_second, 0.8);
}

TEST(LogAssumptions, ActionsReactIfTheLastObservationForetellsThem) {
  const WalkedPair pair(
      log_of_cases({{50, "XaXa"}, {50, "XbYa"}}, true),
      log_of_cases({{25, "XaXa"}, {25, "XbYa"}, {25, "XaYa"}, {25, "XbXa"}}, true));
  EXPECT_TRUE(actions_react(*pair.sides().episodes[0]));
  EXPECT_FALSE(actions_react(*pair.sides().episodes[1]));
}

}  // namespace
}  // namespace tracegap::test

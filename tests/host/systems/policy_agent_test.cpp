#include <gmock/gmock.h>

#include <memory>
#include <optional>

#include "tracegap/simulator.hpp"

namespace tracegap::test {
namespace {

class OnlyDescribed final : public NumericSimulator {
 public:
  explicit OnlyDescribed(Description description) : description_(std::move(description)) {}

  [[nodiscard]] Description describe() const override { return description_; }
  void seed(std::uint64_t /*seed*/) override {}
  void reset(std::span<Sighting> /*shown*/) override {}

 private:
  Description description_;
};

AnySystem described_with(std::vector<Field> fields = {}, std::vector<ActionRange> ranges = {}) {
  return std::make_shared<OnlyDescribed>(Simulator::Description{
      "system", Symbols({"a", "b", "c", "d"}), 1, true, std::move(fields), std::move(ranges)});
}

/// Takes "d", and then the action at the place of the name that it sees.
Policy branching_on(const std::vector<std::string>& names) {
  Policy policy{{"a", "b", "c", "d"}, names, {{3, {}}}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    policy.nodes[0].next.push_back({i, i + 1});
    policy.nodes.push_back({i, {}});
  }
  return policy;
}

std::optional<double> second_action(const Agent& agent, Seen seen) {
  const Actor actor = agent();
  double action = -1;
  EXPECT_TRUE(actor({}, {&action, 1}));
  EXPECT_EQ(action, 3);
  seen.step = 1;
  return actor(seen, {&action, 1}) ? std::optional(action) : std::nullopt;
}

TEST(PolicyAgent, FollowsNamesWithTheirMarks) {
  const Agent agent =
      agent_for(branching_on({"x", "x (reward 0.333333)", "x (mask 1010)", "\"y (terminated)\""}),
                described_with());
  const std::vector<std::uint8_t> mask{1, 0, 1, 0};
  EXPECT_EQ(second_action(agent, {.symbol = "x", .reward = 2}), 0);
  EXPECT_EQ(second_action(agent, {.symbol = "x", .reward = 1.0 / 3}), 1);
  EXPECT_EQ(second_action(agent, {.symbol = "x", .mask = mask}), 2);
  EXPECT_EQ(second_action(agent, {.symbol = "y (terminated)"}), 3);
  EXPECT_EQ(second_action(agent, {.symbol = "y"}), std::nullopt);
}

TEST(PolicyAgent, MatchesWholeNumbersWithTheirNames) {
  const Agent agent = agent_for(branching_on({"(21, -1)", "{arm2: 3, leg: 4} (reward 1)"}),
                                described_with({{"", {2}, true}}));
  EXPECT_EQ(second_action(agent, {.numbers = std::array{21.0, -1.0}}), 0);
  EXPECT_EQ(second_action(agent, {.numbers = std::array{3.0, 4.0}, .reward = 1}), 1);
  EXPECT_EQ(second_action(agent, {.numbers = std::array{3.0, 4.0}}), std::nullopt);
}

TEST(PolicyAgent, BranchesAtReset) {
  Policy policy = branching_on({"x", "y"});
  policy.begins_at_reset = true;
  double action = -1;
  EXPECT_TRUE(agent_for(policy, described_with())()({.symbol = "y"}, {&action, 1}));
  EXPECT_EQ(action, 1);
}

TEST(PolicyAgent, TakesContinuousActionsInTurn) {
  const Actor actor =
      agent_for(action_sequence({"0.5 -1", "[2e-3, 1]"}), described_with({{}}, {{}, {}}))();
  std::array<double, 2> action{};
  EXPECT_TRUE(actor({.step = 0}, action));
  EXPECT_THAT(action, testing::ElementsAre(0.5, -1));
  EXPECT_TRUE(actor({.step = 1}, action));
  EXPECT_THAT(action, testing::ElementsAre(2e-3, 1));
  EXPECT_FALSE(actor({.step = 2}, action));
}

TEST(PolicyAgent, RefusesWhatDoesNotFit) {
  const AnySystem continuous = described_with({{}}, {{0, 5, true}});
  EXPECT_THROW(agent_for({}, described_with()), Error);
  EXPECT_THROW(agent_for(action_sequence({"e"}), described_with()), Error);
  EXPECT_THROW(agent_for({{"a"}, {}, {{0, {}, 1}}}, described_with()), Error);
  EXPECT_THROW(agent_for(branching_on({"1"}), described_with({{}})), Error);
  for (const char* action : {"1 2", "a", "nan", "0.5"})
    EXPECT_THROW(agent_for(action_sequence({action}), continuous), Error) << action;
}

}  // namespace
}  // namespace tracegap::test

#include "host/systems/live/roll_out.hpp"

#include <gmock/gmock.h>

#include "host/systems/live/player.hpp"

namespace tracegap::test {
namespace {

/// Runs two episodes at once. Each shows the sum of its actions, and ends at 4.
class Adder final : public NumericSimulator {
 public:
  [[nodiscard]] Description describe() const override { return {"adder", Symbols(3), 2}; }
  void seed(std::uint64_t /*seed*/) override {}
  void reset(std::span<Sighting> shown) override { sums_.assign(shown.size(), 0); }
  void step(std::span<const u32> actions, std::span<Sighting> shown) override {
    step_copies(actions, shown);
    for (std::size_t i = 0; i < actions.size(); ++i) sums_[i] = shown[i].observation;
  }
  void step_copies(std::span<const u32> actions, std::span<Sighting> shown) override {
    for (std::size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] == kIdle) continue;
      const u64 sum = sums_[i] + actions[i];
      shown[i] = {sum, 1, sum >= 4 ? Ending::kTerminated : Ending::kNone};
    }
  }

 private:
  std::vector<u64> sums_;
};

using Sums = std::vector<std::vector<u64>>;

TEST(RollOut, SendsOwnActionsUntilAnEndingOrTheSinkStops) {
  RunContext context({}, {}, {});
  live::SteppedSystem system(std::make_shared<Adder>(), context, 0, true, {2, 1});
  Sums sums(3);
  const auto see = [&](live::TimeStep& step) {
    sums[step.episode].push_back(step.own_symbol);
    step.action[0] = step.episode % 2;
    return step.step < 3;
  };
  EXPECT_TRUE(system.roll_out(3, {see}));
  EXPECT_EQ(sums, (Sums{{0, 2, 4}, {0, 1, 2, 3}, {0, 2, 4}}));
  EXPECT_EQ(context.steps, 7U);
  EXPECT_TRUE(system.states_rewards());

  context.interrupt();
  EXPECT_FALSE(system.roll_out(3, {see}));
  EXPECT_EQ(context.steps, 7U);
}

TEST(RollOut, StepsCopiesBeforeTheirEpisode) {
  RunContext context({}, {}, {});
  live::SteppedSystem system(std::make_shared<Adder>(), context, 0, false, {1}, 3);
  Sums sums(3);
  const auto see = [&](live::TimeStep& step) {
    if (step.is_shown) sums[step.episode].push_back(step.own_symbol);
    return step.step < 2;
  };
  system.roll_out(3, {see, false, [](u32 episode, u32) { return episode; }, see});
  EXPECT_EQ(sums, (Sums{{1, 2}, {1, 1, 2, 2}, {1, 1, 1, 2, 2, 2}}));
}

/// Runs testers by itself, and always gives the same two episodes.
class SelfRolling final : public NumericSimulator {
 public:
  [[nodiscard]] Description describe() const override {
    return {.name = "rolling", .actions = Symbols(2), .fields = {{}}, .has_rewards = true};
  }
  void seed(std::uint64_t /*seed*/) override {}
  void reset(std::span<Sighting> /*shown*/) override {}
  bool roll_out(std::span<const Tester> /*testers*/, Trajectories& episodes) override {
    episodes = {
        {1, 2}, {Ending::kTerminated, Ending::kNone}, {10, 11, 20, 21, 22}, {1, 0, 1}, {5, 6, 7}};
    return true;
  }
};

TEST(RollOut, TakesTheEpisodesThatASimulatorRanByItself) {
  using live::RowLayout;
  const live::StepSettings settings{{}, 0, {}, {}, 0, 0, 1 << 20};
  live::LiveSystems systems(std::make_shared<SelfRolling>(), std::make_shared<SelfRolling>(),
                            settings, {});
  live::Recorder recorder(systems, settings);
  live::Player player(systems, recorder, 1 << 20);
  std::vector<std::array<double, 4>> rows;
  for (const live::EpisodePair& pair : player.play(std::vector<Tester>(2, {2, {{}}}))) {
    for (std::size_t step = 0; step < pair.sides[1].transitions(); ++step) {
      const double* row = pair.sides[1][step].after;
      rows.push_back({row[RowLayout::kAction], row[recorder.layout().first_quantity()],
                      row[RowLayout::kReward], row[RowLayout::kEnding]});
    }
  }
  EXPECT_EQ(rows, (decltype(rows){
                      {0, 10, 0, 0}, {1, 11, 5, 1}, {0, 20, 0, 0}, {0, 21, 6, 0}, {1, 22, 7, 0}}));
  EXPECT_EQ(systems.context().steps, 6U);

  EXPECT_TRUE(player.play(std::vector<Tester>(2, {3, {{}}})).empty());
  EXPECT_THAT(systems.failure().value_or(""), testing::HasSubstr("do not fit their testers"));
}

}  // namespace
}  // namespace tracegap::test

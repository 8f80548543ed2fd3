// What keeps a large model from being copied, read whole, or refused.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "host/belief/proof/trace_search.hpp"
#include "host/core/files.hpp"
#include "host/core/memory.hpp"
#include "host/systems/model/model_data.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

constexpr u64 kGibibyte = u64{1} << 30;

/// A ring of states, in which only state `odd` shows its second observation with this chance.
Model ring_with_odd_state(u32 states, u32 odd, double chance) {
  ModelData ring{"ring", Symbols(states), Symbols(1), Symbols(2), {states, 1, {{0, 1}}, {}, {}}, {},
                 {}};
  for (const double second : {0.5, chance})
    ring.dynamics.emissions.add_row(std::array{Weighted{0, 1 - second}, Weighted{1, second}});
  ring.rewards.add_row(std::array{Weighted{kAnyObservation, 0}});
  for (u32 next = 1; next <= states; ++next) {
    ring.dynamics.transitions.add_row(
        std::array{Transition{next % states, next == odd ? 1U : 0U, 0, 1}});
  }
  return Model(std::make_shared<ModelData>(std::move(ring)));
}

TEST(LargeModels, AlignedTablesAreTheModelsOwnAndOutliveIt) {
  std::optional model = read_model("examples/lamp.drn");
  const Dynamics own = model->data().dynamics;
  const AlignedPair pair = align(*model, *model, {});
  const auto& aligned = std::get<Dynamics>(pair.systems[1]);
  EXPECT_EQ(aligned.from(0, 0).data(), model->data().dynamics.from(0, 0).data());
  EXPECT_EQ(aligned.emissions[0].data(), model->data().dynamics.emissions[0].data());
  model.reset();
  ASSERT_EQ(aligned.transitions.size(), own.transitions.size() + own.actions);
  EXPECT_EQ(aligned.from(0, 0)[0].probability, own.from(0, 0)[0].probability);
  EXPECT_EQ(aligned.from(own.states, 0)[0].next, own.start[0].index);
}

TEST(LargeModels, AnEarlyDifferenceNeedsNoRoomForEachState) {
  constexpr u32 kStates = 100'000;
  const AlignedPair pair = align(ring_with_odd_state(kStates, 3, 0.5),
                                 ring_with_odd_state(kStates, 3, 0.25), {}, Keep::kWritten);
  const TraceSearch search = find_separating_trace(Predictors(pair), {kTraceTolerance, kStates});
  const SeparatingTrace found = search.found.value_or(SeparatingTrace{});
  EXPECT_EQ(found.steps.size(), 3U);
  EXPECT_DOUBLE_EQ(std::abs(found.last_step[0] - found.last_step[1]), 0.25);
}

TEST(LargeModels, ALateDifferenceOrNoneIsLeftToTheWholeSearch) {
  const Model even = ring_with_odd_state(5000, 40, 0.5);
  const Equivalence late = equiv(even, ring_with_odd_state(5000, 40, 0.25), {});
  EXPECT_EQ(late.witness.value_or(Witness{}).trace.size(), 40U);
  const Equivalence none = equiv(even, ring_with_odd_state(5000, 2, 0.5), {});
  EXPECT_TRUE(none.proved);
  EXPECT_EQ(none.traces, 0U);
}

TEST(LargeModels, ADistantEditIsFollowedWithoutTheTracesBeforeIt) {
  constexpr u32 kStates = 150'000;
  const Equivalence result =
      equiv(ring_with_odd_state(kStates, 40, 0.5), ring_with_odd_state(kStates, 40, 0.25), {});
  EXPECT_EQ(result.witness.value_or(Witness{}).trace.size(), 40U);
  // One way there, with the two observations of each step.
  EXPECT_EQ(result.traces, 2U * 40);
}

TEST(LargeModels, TheDefaultMemoryGrowsOnlyWithTheTablesAndWithinTheMachine) {
  EXPECT_EQ(memory_limit(kAutoMemory, kGibibyte / 4, 64 * kGibibyte), kGibibyte);
  const u64 grown = memory_limit(kAutoMemory, 2 * kGibibyte, 8 * kGibibyte);
  EXPECT_GT(grown, 3 * kGibibyte);
  EXPECT_EQ(memory_limit(kAutoMemory, 2 * kGibibyte, 512 * kGibibyte), grown);
  EXPECT_LT(memory_limit(kAutoMemory, 2 * kGibibyte, 3 * kGibibyte), 3 * kGibibyte);
  EXPECT_EQ(memory_limit(kGibibyte, 2 * kGibibyte, 64 * kGibibyte), kGibibyte);
}

TEST(LargeModels, TheLeastLimitOfAnyControlGroupAboveHolds) {
  const std::filesystem::path root = testing::TempDir() + "groups" + std::to_string(getpid());
  const auto put = [&](const char* path, const char* text) {
    create_directories((root / path).parent_path());
    write_file(root / path, text);
  };
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(control_group_memory(root), ~u64{0});
  put("sys/fs/cgroup/job/memory.max", "5000\n");
  EXPECT_EQ(control_group_memory(root), 5000U);
  put("proc/self/cgroup", "5:cpu,cpuacct:/job\n4:memory:/old\n");
  put("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(control_group_memory(root), 7000U);
  remove_all(root);
}

}  // namespace
}  // namespace tracegap::test

// The belief search's real kernels, on the stand-in.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "host/api/devices/belief_devices.hpp"
#include "tests/gpu/fixture.hpp"
#include "tests/support/searches.hpp"
#include "tracegap/batch.hpp"
#include "tracegap/diff.hpp"

namespace tracegap::test {
namespace {

using belief::Objective;

Model maze_copy(std::uint64_t seed, Perturbation kind = Perturbation::kSpreadObservations) {
  return perturb(read_model("examples/maze.pomdp"), {kind, 0.2, seed}).model;
}

/// Every state can show every observation and reach every other.
Model crowded(std::size_t states, std::size_t actions, std::size_t observations, int seed) {
  std::string text = "discount: 0.9\nvalues: reward\nstates: " + std::to_string(states) +
                     "\nactions: " + std::to_string(actions) +
                     "\nobservations: " + std::to_string(observations) +
                     "\nT: * uniform\nO: * uniform\n";
  const Model even = parse_model(text, "even.pomdp");
  const Model shown = perturb(even, {Perturbation::kSpreadObservations, 1, 100U + seed}).model;
  return perturb(shown, {Perturbation::kSpreadTransitions, 1, 200U + seed}).model;
}

class GpuBeliefs : public OnStandIn {
 protected:
  static Searched search_on_gpu(const Subjects& subjects, std::optional<u64> budget,
                                u64 max_bytes = 16 << 20) {
    kernels::Gpu gpu(0);
    const kernels::Workers workers(1);
    belief::BeliefSearch search(subjects.all(), 1 << 28, budget, workers);
    search.move_to(gpu, max_bytes);
    return finish(search, subjects.all().size());
  }

  static bool agree(const Searched& ours, const Searched& theirs) {
    return ours.histories == theirs.histories &&
           std::ranges::equal(ours.values, theirs.values, [](double a, double b) {
             return a == b || std::abs(a - b) <= 1e-12 * b;
           });
  }

  static void expect_cpus_answer(const Subjects& subjects, std::optional<u64> budget,
                                 u64 max_bytes = 16 << 20) {
    const Searched ours = search_on_gpu(subjects, budget, max_bytes);
    const Searched theirs = search_on_cpu(subjects, budget);
    EXPECT_TRUE(agree(ours, theirs))
        << testing::PrintToString(std::tie(ours.values, ours.histories))
        << testing::PrintToString(std::tie(theirs.values, theirs.histories));
    EXPECT_GT(theirs.values[0], 0);
  }

  static DiffOptions budgeted(Device device, std::uint64_t histories = 300) {
    return {{.tolerance = 0, .histories = histories}, {.device = device, .max_memory = 64 << 20}};
  }
};

TEST_F(GpuBeliefs, GrowsTheCpusTreesForPairsOfEveryShapeAtOnce) {
  const Model maze = read_model("examples/maze.pomdp");
  const Model lamp = read_model("examples/lamp.dot");
  Subjects subjects;
  for (const Objective measure :
       {Objective::kDivergence, Objective::kTotalVariation, Objective::kKullbackLeibler})
    subjects.add(maze, maze_copy(1), 8, measure);
  subjects.add(maze, maze_copy(2, Perturbation::kSpreadTransitions), 5);
  subjects.add(lamp, perturb(lamp, {Perturbation::kSpreadTransitions, 0.3, 1}).model, 6);
  subjects.add(maze_copy(3), maze, 4, Objective::kKullbackLeibler);
  expect_cpus_answer(subjects, 300);
}

TEST_F(GpuBeliefs, ReadsOutTheCpusTester) {
  Subjects subjects;
  subjects.add(crowded(5, 3, 3, 1), crowded(5, 3, 3, 2), 6);
  const Searched ours = search_on_gpu(subjects, 400);
  EXPECT_GT(ours.testers[0].size(), 50);
  EXPECT_EQ(ours.testers, search_on_cpu(subjects, 400).testers);
}

TEST_F(GpuBeliefs, TakesMoreActionsObservationsAndStatesThanLanes) {
  for (const int threads : {32, 128}) {
    machine.block_threads = threads;
    machine.shared_bytes = 16 << 10;
    expect_cpus_answer(Subjects().add(crowded(3, 40, 2, 1), crowded(4, 40, 2, 2), 3), 100);
    expect_cpus_answer(Subjects().add(crowded(40, 3, 40, 1), crowded(35, 3, 40, 2), 3), 30);
  }
}

TEST_F(GpuBeliefs, WorksOutsideSharedMemoryWhereThatIsTooSmall) {
  machine.shared_bytes = 2 << 10;
  expect_cpus_answer(Subjects().add(crowded(9, 3, 4, 1), crowded(9, 3, 4, 2), 5), 300);
}

TEST_F(GpuBeliefs, WorksWideLevelsOffInPiecesWithinItsMemory) {
  Subjects subjects;
  subjects.add(crowded(30, 3, 3, 1), crowded(30, 3, 3, 2), 6);
  search_on_gpu(subjects, 800);
  const u64 launches_with_room = std::exchange(usage, {}).launches;
  const std::size_t tables = 200 << 10;
  const u64 limit = 160 << 10;
  std::size_t most_held = 0;
  machine.before_kernel = [&] { most_held = std::max(most_held, stand_in::bytes_held()); };
  expect_cpus_answer(subjects, 800, limit);
  EXPECT_GT(usage.launches, launches_with_room);
  EXPECT_LE(most_held, tables + limit);
}

TEST_F(GpuBeliefs, StopsWithATrueValueOnAGpuOfAnySize) {
  Subjects subjects;
  subjects.add(crowded(4, 3, 3, 1), crowded(4, 3, 3, 2), 5);
  const double best = search_on_cpu(subjects, std::nullopt).values[0];
  int refusals = 0;
  for (std::size_t bytes = 4 << 10; bytes <= 256 << 10; bytes *= 2) {
    machine.memory_bytes = bytes;
    try {
      const double value = search_on_gpu(subjects, std::nullopt, 1 << 30).values[0];
      EXPECT_THAT(value, testing::AllOf(testing::Gt(best / 2), testing::Le(best * (1 + 1e-12))));
    } catch (const kernels::GpuOutOfMemory&) {
      ++refusals;
    }
  }
  EXPECT_THAT(refusals, testing::AllOf(testing::Gt(0), testing::Lt(6)));
}

TEST_F(GpuBeliefs, LeavesRoomForTheOtherRowsOfABatch) {
  Subjects subjects;
  subjects.add(crowded(4, 3, 3, 1), crowded(4, 3, 3, 2), 3);
  machine.memory_bytes = 64 << 20;
  kernels::Gpu gpu(0);
  const kernels::Workers workers(1);
  std::deque<belief::BeliefSearch> rows;
  while (rows.size() < 32)
    rows.emplace_back(subjects.all(), 1 << 20, std::nullopt, workers).move_to(gpu, 1 << 30);
  EXPECT_TRUE(agree(finish(rows.back(), 1), search_on_cpu(subjects, std::nullopt)));
}

TEST_F(GpuBeliefs, GoesWrongWithoutAnyOneBarrier) {
  Subjects subjects;
  subjects.add(crowded(70, 2, 33, 1), crowded(70, 2, 33, 2), 2);
  subjects.add(crowded(70, 2, 3, 1), crowded(70, 2, 3, 2), 3);
  const Searched right = search_on_cpu(subjects, std::nullopt);
  const auto is_right = [&](const Site& deleted, bool backwards) {
    restart();
    machine = {.block_threads = 64,
               .shared_bytes = 8 << 10,
               .deleted_barrier = deleted,
               .runs_backwards = backwards,
               .zeroes_memory = true};
    return agree(search_on_gpu(subjects, std::nullopt, 1 << 20), right);
  };
  ASSERT_TRUE(is_right({}, false));
  ASSERT_TRUE(is_right({}, true));
  const std::set<Site> barriers = usage.barriers;
  ASSERT_EQ(barriers, barriers_in("kernels/cuda/belief_kernels.hpp"));
  for (const Site& site : barriers) {
    // In a process of its own, since a block that has lost step may write anywhere or never end.
    const auto exit_with_0_if_right = [&] {
      alarm(5);
      try {
        std::_Exit(is_right(site, false) && is_right(site, true) ? 0 : 1);
      } catch (const kernels::GpuError&) {
        std::_Exit(1);
      }
    };
    EXPECT_DEATH(exit_with_0_if_right(), "") << "line " << site.line;
  }
}

/// As many as a sweep of these copies makes, and its rows.
std::pair<u64, std::vector<BatchRow>> launches_for(const Model& model, std::size_t copies,
                                                   const DiffOptions& options) {
  SharedGpu::at(0).start_for_beliefs();
  usage = {};
  BatchResult result =
      sweep(model, {.kinds = {Perturbation::kSpreadObservations},
                    .strengths = {0.1},
                    .seeds = static_cast<u32>(copies),
                    .batch = {.defaults = options.comparing, .narrowing = options.narrowing}});
  return {usage.launches, std::move(result.rows)};
}

/// A pass visits each level and backs up all but the last.
void expect_a_sweep_to_share_its_launches(const Model& model, std::size_t copies) {
  constexpr u32 kHorizon = 10;
  constexpr u64 kBudget = 6;
  DiffOptions options{{.tolerance = 0, .histories = kBudget},
                      {.matching = {.ignore_rewards = true}, .device = Device::kCuda}};
  const auto [launches, results] = launches_for(model, copies, options);
  Subjects subjects;
  for (std::size_t seed = 0; seed < copies; ++seed)
    subjects.add(model, perturb(model, {Perturbation::kSpreadObservations, 0.1, seed}).model,
                 kHorizon);
  const auto per_pass = [&](std::size_t count) {
    kernels::Gpu gpu(0);
    const kernels::Workers workers(0);
    belief::BeliefSearch search(subjects.all().first(count), u64{1} << 30, kBudget, workers);
    search.move_to(gpu, u64{count} << 23);
    std::set<u64> seen;
    while (search.can_go_on(0)) {
      usage = {};
      search.run_pass([] { return true; });
      seen.insert(usage.launches);
    }
    return seen;
  };
  EXPECT_EQ(per_pass(copies), per_pass(1));
  EXPECT_THAT(per_pass(1), testing::ElementsAre(2 * kHorizon - 1));
  // Each of the sweep's two lanes has as many passes as its slowest pair.
  EXPECT_LT(launches, 3 * launches_for(model, 1, options).first);
  EXPECT_EQ(results.size(), copies);
  EXPECT_TRUE(std::ranges::all_of(results, [](const BatchRow& row) {
    const nlohmann::json fields = nlohmann::json::parse(row.json);
    return fields["device"] == "cuda" && fields["histories"] >= kBudget;
  }));
}

TEST_F(GpuBeliefs, ASweepMakesNoMoreLaunchesAPassThanOnePair) {
  expect_a_sweep_to_share_its_launches(crowded(4, 3, 3, 1), 20);
}

using FullGpuBeliefs = GpuBeliefs;

TEST_F(FullGpuBeliefs, NorDoAThousandCopiesOfTagAvoid) {
  const char* shared = std::getenv("TRACEGAP_SHARED");
  const auto path = std::filesystem::path(shared != nullptr ? shared : "../shared") /
                    "corpus/pomdp/cassandra/tag-avoid.pomdp";
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "no public models";
  expect_a_sweep_to_share_its_launches(read_model(path), 1000);
}

TEST_F(GpuBeliefs, DiffGivesTheCpusAnswerAndSaysWhereItRan) {
  const Model first = read_model("examples/maze.pomdp");
  const Model second = maze_copy(1);
  const Diff ours = diff(first, second, budgeted(Device::kCuda, 3000));
  const Diff theirs = diff(first, second, budgeted(Device::kCpu, 3000));
  EXPECT_EQ(std::tuple(ours.device, ours.stopped), std::tuple(Device::kCuda, Stop::kHistories));
  EXPECT_EQ(theirs.device, Device::kCpu);
  EXPECT_EQ(ours.histories, theirs.histories);
  EXPECT_EQ(ours.methods.back(), DiffMethod::kTrials);
  EXPECT_NEAR(ours.estimate.value_or(Estimate{}).low, theirs.estimate.value_or(Estimate{}).low,
              1e-12);
  EXPECT_EQ(ours.estimate.value_or(Estimate{}).high, theirs.estimate.value_or(Estimate{}).high);
}

TEST_F(GpuBeliefs, DiffByTheClockRefinesTheGraphMeanwhile) {
  const Model first = crowded(5, 4, 3, 1);
  const Model second = crowded(5, 4, 3, 2);
  DiffOptions options{{.time_limit = 1, .tolerance = 0},
                      {.horizon = 30, .device = Device::kCuda, .max_memory = 64 << 20}};
  const Diff ours = diff(first, second, options);
  const Bounds bounds = exact(first, second, {.horizon = 30, .time_limit = 0.2});
  EXPECT_EQ(ours.verdict, Verdict::kDifferent);
  EXPECT_EQ(ours.device, Device::kCuda);
  ASSERT_TRUE(ours.estimate.has_value());
  EXPECT_LE(ours.estimate.value_or(Estimate{}).low, bounds.high);
  EXPECT_GE(ours.estimate.value_or(Estimate{}).high, bounds.low);
}

TEST_F(GpuBeliefs, APsrStaysOnTheCpuAndTheResultSaysSo) {
  const Diff result =
      diff(psr(crowded(3, 3, 3, 1)).model, crowded(3, 3, 3, 2), budgeted(Device::kCuda));
  EXPECT_EQ(result.device, Device::kCpu);
  EXPECT_THAT(result.device_detail, testing::HasSubstr("PSR"));
}

TEST_F(GpuBeliefs, AFaultIsAnErrorWhereTheGpuWasAskedFor) {
  const Model first = crowded(5, 3, 3, 1);
  const Model second = crowded(5, 3, 3, 2);
  diff(first, second, budgeted(Device::kCuda, 10));
  for (u64 call = 1, calls = usage.calls; call < calls; call += calls / 12) {
    restart();
    machine.failing_call = call;
    EXPECT_THROW(diff(first, second, budgeted(Device::kCuda, 10)), Error) << call;
  }
}

TEST_F(GpuBeliefs, TheCpuTakesUpWhereTheSearchLeftIt) {
  Subjects subjects;
  subjects.add(crowded(5, 3, 3, 1), crowded(5, 3, 3, 2), 6);
  kernels::Gpu gpu(0);
  const kernels::Workers workers(1);
  belief::BeliefSearch search(subjects.all(), 1 << 24, 400, workers);
  const auto always = [] { return true; };
  for (int pass = 0; pass < 3; ++pass) search.run_pass(always);
  search.move_to(gpu, 1 << 22);
  search.run_pass(always);
  machine.failing_call = usage.calls + 9;
  EXPECT_THROW(search.run_pass(always), kernels::GpuError);
  search.return_to_cpu();
  EXPECT_TRUE(agree(finish(search, 1), search_on_cpu(subjects, 400)));
}

TEST_F(GpuBeliefs, AutoTakesTheGpuOnlyForWorkThatRepaysIt) {
  machine.multiprocessors = 132;
  const CompareOptions options;
  const auto takes_gpu = [&](double cpu_seconds, std::size_t threads) {
    return BeliefDevices(options).gpu_for({true, threads, cpu_seconds, 1 << 20}) != nullptr;
  };
  EXPECT_FALSE(takes_gpu(0.2, 2));
  EXPECT_EQ(usage.launches, 0);
  EXPECT_TRUE(takes_gpu(8, 16));
  EXPECT_TRUE(takes_gpu(0.2, 2)) << "once it has started";
  EXPECT_FALSE(takes_gpu(8, 256));
}

}  // namespace
}  // namespace tracegap::test

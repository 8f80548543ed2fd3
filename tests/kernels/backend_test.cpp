#include <gmock/gmock.h>

#include "host/api/devices/trials.hpp"
#include "host/api/job.hpp"
#include "host/methods/histories/estimator.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "kernels/cpu/plain_backend.hpp"
#include "kernels/cpu/vector_backend.hpp"
#include "kernels/cuda/gpu_backend.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using kernels::EpisodeKind;
using kernels::LaunchShape;
using kernels::Systems;

AlignedPair close_random_models() {
  const DenseModel model = random_model(6, 3, 7, 1);
  return align(model.parsed(), mixed(model, random_model(6, 3, 7, 2), 0.1).parsed(), {});
}

/// A PSR's tables grow with the tree, so they reach a back end in another way.
AlignedPair model_and_psr() {
  return align(example("tiger-85"), psr(example("tiger-75")).model, {});
}

Comparison whole_run(const AlignedPair& models, const BackendMaker& make, unsigned threads) {
  const kernels::Workers workers(threads);
  ModelPair pair(models, 5, workers);
  pair.use(make(pair.systems(), {}));
  return histories::run_estimator(pair, Request{{.episodes = 150'000, .seed = 5}}.tree_settings(),
                                  workers);
}

void expect_the_same(const Comparison& plain, const Comparison& other) {
  EXPECT_EQ(plain.verdict, Verdict::kDifferent);
  EXPECT_EQ(other.process_steps, plain.process_steps);
  EXPECT_EQ(other.p_value, plain.p_value);
  EXPECT_EQ(other.estimate.value_or(Estimate{-1, 0, 0}).divergence,
            plain.estimate.value_or(Estimate{}).divergence);
  EXPECT_TRUE(other.policy == plain.policy);
}

/// The one test body for every back end.
void expect_the_plain_answers(const BackendMaker& make, unsigned threads) {
  EXPECT_EQ(first_failed_trial(make), std::nullopt);
  static const std::array pairs{close_random_models(), model_and_psr()};
  static const std::array plain{whole_run(pairs[0], kernels::make_plain_backend, 1),
                                whole_run(pairs[1], kernels::make_plain_backend, 1)};
  for (std::size_t i = 0; i < pairs.size(); ++i)
    expect_the_same(plain[i], whole_run(pairs[i], make, threads));
}

TEST(Backends, EveryVectorTargetOnOneAndTwoThreads) {
  if (kernels::vector_targets().empty()) GTEST_SKIP() << "this CPU has no vector target";
  for (const kernels::VectorTarget& target : kernels::vector_targets()) {
    // With no spare slots, two threads count half of the tree through the shared array.
    for (const auto& setting : {std::pair{1U, 0}, std::pair{2U, 0}, std::pair{2U, 1 << 24}}) {
      SCOPED_TRACE(target.name + " on " + std::to_string(setting.first));
      const kernels::Workers workers(setting.first);
      expect_the_plain_answers(
          [&](const Systems& systems, const EpisodeKind& kind) {
            return make_vector_backend(systems, kind, target, workers, setting.second);
          },
          setting.first);
    }
  }
}

// tests/gpu runs the same source on the host.
TEST(Backends, Cuda) {
  std::optional<kernels::Gpu> gpu;
  try {
    gpu.emplace(0);
  } catch (const kernels::GpuError& error) {
    GTEST_SKIP() << error.what();
  }
  for (const LaunchShape& shape :
       {LaunchShape{}, LaunchShape{1, 5000, 1 << 16, 1 << 11}, LaunchShape{160, 500}}) {
    expect_the_plain_answers(
        [&](const Systems& systems, const EpisodeKind& kind) {
          return make_gpu_backend(systems, kind, *gpu, shape);
        },
        2);
  }
}

std::unique_ptr<kernels::Backend> wrongly_seeded(const Systems& systems, const EpisodeKind& kind) {
  return kernels::make_plain_backend({systems.views, systems.seed + 1}, kind);
}

TEST(Backends, TrialsCatchOtherCounts) {
  EXPECT_EQ(first_failed_trial(wrongly_seeded), "a tiny system");
}

}  // namespace
}  // namespace tracegap::test

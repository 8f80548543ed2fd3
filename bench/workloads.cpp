#include "bench/workloads.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "host/api/devices/gpus.hpp"
#include "host/methods/histories/growth.hpp"
#include "kernels/cpu/plain_backend.hpp"
#include "kernels/cpu/vector_backend.hpp"
#include "kernels/cuda/gpu_backend.hpp"

namespace tracegap::bench {
namespace {

std::unique_ptr<kernels::Backend> make_backend(const std::string& name,
                                               const kernels::Systems& systems,
                                               const kernels::Workers& workers) {
  if (name == "cuda") return kernels::make_gpu_backend(systems, {}, SharedGpu::at(0).start());
  for (const kernels::VectorTarget& target : kernels::vector_targets()) {
    if (target.name == name) return make_vector_backend(systems, {}, target, workers, 1 << 22);
  }
  return kernels::make_plain_backend(systems, {});
}

}  // namespace

std::vector<Workload> workloads() {
  std::vector<Workload> all{{"maze", "examples/maze.pomdp", "examples/maze-sticky.pomdp"}};
  const char* setting = std::getenv("TRACEGAP_SHARED");
  const std::string shared = setting != nullptr ? setting : "../shared";
  for (const char* name : {"tiger.95", "hallway", "tag-avoid"}) {
    const std::string first = fmt::format("{}/corpus/pomdp/cassandra/{}.pomdp", shared, name);
    if (!std::filesystem::exists(first)) {
      fmt::print(stderr, "skipped {}: there is no {}\n", name, first);
      continue;
    }
    all.push_back(
        {name, first, fmt::format("{}/cases/models/{}.spread-observations.pomdp", shared, name)});
  }
  return all;
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names{"plain"};
  for (const kernels::VectorTarget& target : kernels::vector_targets())
    names.push_back(target.name);
  if (kernels::count_gpus() != 0) names.emplace_back("cuda");
  return names;
}

Stage::Stage(const Workload& workload, const Setting& setting)
    : workers(setting.threads),
      pair(align(read_model(workload.first_path), read_model(workload.second_path), {}), 0,
           workers),
      tree(pair.tree_spec(setting.horizon, u64{1} << 30)) {
  constexpr u64 kMostEpisodes = 3'000'000;
  pair.use(make_backend(setting.backend, pair.systems(), workers));
  while (episodes < kMostEpisodes && tree.node_count() < setting.nodes) {
    tree.absorb(play(std::max<u64>(256, episodes / 4)), workers);
    learner.update(episodes, 2 * episodes, workers);
    grow(tree, learner.summaries(), {.least_visits = 16}, tree.node_limit_bytes(), workers);
  }
  // Gives the newest nodes their rows.
  tree.absorb(play(episodes), workers);
}

const kernels::Counts& Stage::play(u64 count) {
  const u32 cohort = count < (1 << 16) ? 16 : kernels::kMaxCohort;
  pair.freeze(tree, {episodes, count, cohort});
  pair.run(episodes, count);
  episodes += count;
  return pair.collect();
}

}  // namespace tracegap::bench

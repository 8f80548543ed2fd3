#include "tracegap/selftest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <set>

#include "host/api/devices/trials.hpp"
#include "kernels/cpu/vector_backend.hpp"
#include "kernels/cuda/gpu_backend.hpp"

namespace tracegap {
namespace {

using Status = BackendCheck::Status;

BackendCheck check(const std::string& backend, const BackendMaker& make,
                   const kernels::DealerTarget& dealer = kernels::dealer_targets().front(),
                   const kernels::Workers& workers = kernels::Workers(1)) {
  try {
    auto failed = first_failed_trial(make);
    if (!failed) failed = first_failed_crowd_trial(make, dealer, workers);
    if (failed) return {backend, Status::kFailed, "other counts on " + *failed};
    return {backend, Status::kPassed, "same counts as the plain code, in episodes and in crowds"};
  } catch (const std::exception& error) {
    return {backend, Status::kFailed, error.what()};
  }
}

BackendCheck check_beliefs(kernels::Gpu& gpu) {
  const std::string backend = fmt::format("cuda {}, beliefs", gpu.facts().name);
  try {
    if (passes_belief_trial(gpu)) return {backend, Status::kPassed, "same values as the CPU"};
    return {backend, Status::kFailed, "other values than the CPU"};
  } catch (const kernels::GpuError& error) {
    return {backend, Status::kFailed, error.what()};
  }
}

}  // namespace

bool none_failed(const std::vector<BackendCheck>& checks) {
  return std::ranges::count(checks, BackendCheck::Status::kFailed, &BackendCheck::status) == 0;
}

std::vector<BackendCheck> selftest() {
  std::vector<BackendCheck> checks;
  const std::set<std::size_t> thread_counts{1, kernels::Workers(0).size()};
  const std::vector<kernels::DealerTarget> dealers = kernels::dealer_targets();
  for (const kernels::VectorTarget& target : kernels::vector_targets()) {
    const kernels::DealerTarget dealer =
        *std::ranges::find(dealers, target.name, &kernels::DealerTarget::name);
    for (const std::size_t threads : thread_counts) {
      const kernels::Workers workers(static_cast<unsigned>(threads));
      checks.push_back(check(
          fmt::format("cpu {}, {} thread{}", target.name, threads, threads == 1 ? "" : "s"),
          [&](const kernels::Systems& systems, const kernels::EpisodeKind& kind) {
            return kernels::make_vector_backend(systems, kind, target, workers, 0);
          },
          dealer, workers));
    }
  }

  std::optional<kernels::Gpu> gpu;
  try {
    gpu.emplace(0);
  } catch (const kernels::GpuError& error) {
    checks.push_back({"cuda", Status::kSkipped, error.what()});
    return checks;
  }
  // The second shape splits rounds and transfers between launches, and keeps filling its table.
  for (const auto& setting :
       {std::pair{"whole rounds", kernels::LaunchShape{}},
        std::pair{"small launches", kernels::LaunchShape{3, 5000, 1 << 16, 1 << 12}}}) {
    checks.push_back(check(fmt::format("cuda {}, {}", gpu->facts().name, setting.first),
                           [&](const kernels::Systems& systems, const kernels::EpisodeKind& kind) {
                             return kernels::make_gpu_backend(systems, kind, *gpu, setting.second);
                           }));
  }
  checks.push_back(check_beliefs(*gpu));
  return checks;
}

}  // namespace tracegap

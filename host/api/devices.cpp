#include "host/api/devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "host/api/parity.hpp"
#include "kernels/cpu/plain_backend.hpp"
#include "kernels/cpu/vector_backend.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

// A GPU's trial batch is enough to grow a few levels, and takes the CPU milliseconds.
constexpr u32 kTrialRounds = 6;
constexpr u64 kTrialRoundEpisodes = 1500;
constexpr u64 kMostTrialBytes = u64{16} << 20;

ChosenDevice cpu(const kernels::Systems& systems, const kernels::EpisodeKind& kind,
                 const CompareOptions& options, const kernels::Workers& workers,
                 std::string_view reason) {
  const std::vector<kernels::VectorTarget> targets = kernels::vector_targets();
  if (targets.empty()) {
    return {kernels::make_plain_backend(systems, kind), Device::kCpu,
            fmt::format("no vector instructions, 1 thread; {}", reason)};
  }
  // A sixteenth of the memory, at two tallies a slot.
  const std::size_t spare_slots = options.max_memory / 16 / (2 * sizeof(kernels::Tally));
  return {kernels::make_vector_backend(systems, kind, targets.front(), workers, spare_slots),
          Device::kCpu,
          fmt::format("{} vectors, {} thread{}; {}", targets.front().name, workers.size(),
                      workers.size() == 1 ? "" : "s", reason)};
}

}  // namespace

ChosenDevice choose_device(ModelPair& pair, const kernels::EpisodeKind& kind,
                           const CompareOptions& options, const kernels::Workers& workers,
                           const GpuAccess& gpu) {
  if (options.device == Device::kCpu)
    return cpu(pair.systems(), kind, options, workers, "as asked");
  const kernels::GpuProbe probe = gpu.probe(options.gpu);
  std::string obstacle = probe.description;
  if (probe.usable) {
    try {
      const u64 trial_bytes = std::min(options.max_memory / 4, kMostTrialBytes);
      const ParityTrial trial{
          pair.tree_spec(options.horizon, trial_bytes), kTrialRounds, kTrialRoundEpisodes, 0,
          [&](const Tree& tree, kernels::Backend& backend) { pair.prepare(tree, backend); }};
      const kernels::Systems systems = pair.systems();
      auto backend = gpu.open(systems, kind);
      if (matches_plain_episode(*backend, systems, kind, trial)) {
        return {std::move(backend), Device::kCuda,
                probe.description + "; a trial batch matched the CPU's counts"};
      }
      obstacle = probe.description + " gave other counts than the CPU on a trial batch";
    } catch (const std::exception& error) {
      obstacle = fmt::format("{} failed a trial batch: {}", probe.description, error.what());
    }
  }
  if (options.device == Device::kCuda) {
    throw Error(
        fmt::format("`device=cuda` cannot be used: {}. Use `device=cpu` or auto.", obstacle));
  }
  return cpu(pair.systems(), kind, options, workers, obstacle);
}

}  // namespace tracegap

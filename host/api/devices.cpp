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

ChosenDevice cpu(const kernels::Systems& systems, const CompareOptions& options,
                 const kernels::Workers& workers, std::string_view reason) {
  const std::vector<kernels::VectorTarget> targets = kernels::vector_targets();
  if (targets.empty()) {
    return {kernels::make_plain_backend(systems), Device::kCpu,
            fmt::format("no vector instructions, 1 thread; {}", reason)};
  }
  // A sixteenth of the memory, at two tallies a slot.
  const std::size_t spare_slots = options.max_memory / 16 / (2 * sizeof(kernels::Tally));
  return {kernels::make_vector_backend(systems, targets.front(), workers, spare_slots),
          Device::kCpu,
          fmt::format("{} vectors, {} thread{}; {}", targets.front().name, workers.size(),
                      workers.size() == 1 ? "" : "s", reason)};
}

}  // namespace

ChosenDevice choose_device(ModelPair& pair, const CompareOptions& options,
                           const kernels::Workers& workers, const GpuAccess& gpu) {
  if (options.device == Device::kCpu) return cpu(pair.systems(), options, workers, "as asked");
  const kernels::GpuProbe probe = gpu.probe(options.gpu);
  std::string obstacle = probe.description;
  if (probe.usable) {
    try {
      const u64 trial_bytes = std::min(options.max_memory / 4, u64{16} << 20);
      const ParityTrial trial{pair.shape(options.horizon, trial_bytes), 6, 1500, 0,
                              [&](const estimate::Tree& tree, kernels::Backend& backend) {
                                pair.prepare(tree, backend);
                              }};
      const kernels::Systems systems = pair.systems();
      auto backend = gpu.open(systems);
      if (matches_plain_episode(*backend, systems, trial)) {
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
  return cpu(pair.systems(), options, workers, obstacle);
}

}  // namespace tracegap

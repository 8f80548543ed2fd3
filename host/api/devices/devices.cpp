#include "host/api/devices/devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/api/devices/gpus.hpp"
#include "host/core/stopwatch.hpp"
#include "kernels/cpu/plain_backend.hpp"
#include "kernels/cpu/vector_backend.hpp"
#include "kernels/cuda/gpu_backend.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

/// Where the GPU was asked for, small rounds may take at most this share of the budget to the CPU.
constexpr double kMostCpuShare = 1.0 / 16;

std::unique_ptr<kernels::Backend> make_cpu_backend(const kernels::Systems& systems,
                                                   const kernels::EpisodeKind& kind,
                                                   const CompareOptions& options,
                                                   const kernels::Workers& workers) {
  const std::vector<kernels::VectorTarget> targets = kernels::vector_targets();
  if (targets.empty()) return kernels::make_plain_backend(systems, kind);
  // A sixteenth of the memory, at a count and an entry in a list for each slot.
  const std::size_t spare_slots =
      options.max_memory / 16 / (sizeof(kernels::CountPair) + sizeof(kernels::Place));
  return kernels::make_vector_backend(systems, kind, targets.front(), workers, spare_slots);
}

std::string describe_cpu(const kernels::Workers& workers) {
  const std::vector<kernels::VectorTarget> targets = kernels::vector_targets();
  if (targets.empty()) return "no vector instructions, 1 thread";
  return fmt::format("{} vectors, {} thread{}", targets.front().name, workers.size(),
                     workers.size() == 1 ? "" : "s");
}

}  // namespace

/// A round's device is chosen by its first work, so only then is the tree frozen on one.
class Devices::Router final : public kernels::Backend {
 public:
  Router(Devices& devices, const kernels::Systems& systems, const kernels::EpisodeKind& kind)
      : devices_(devices),
        options_(devices.options_),
        shared_(SharedGpu::at(options_.gpu)),
        systems_(systems),
        kind_(kind),
        cpu_(make_cpu_backend(systems, kind, options_, devices.workers_)) {}

  void retable(u32 system, const kernels::SystemView& table) override {
    systems_.views[system] = table;
    growing_[system] = true;
  }

  void freeze(const kernels::FrozenTree& tree) override {
    tree_ = tree;
    round_ = {};
  }

  void run(u64 first, u64 count) override {
    const u64 left = options_.early_stop ? 0 : episodes_ - std::min(first, episodes_);
    play({count * kernels::kProcesses}, left * kernels::kProcesses,
         [&](Backend& device) { device.run(first, count); });
  }

  // How many more will come cannot be foreseen, since crowds take over as they thicken.
  void run_singles(const std::array<kernels::Singles, 2>& singles) override {
    const u64 count = u64{singles[0].count} + singles[1].count;
    play({count, count * sizeof(kernels::Single)}, 0,
         [&](Backend& device) { device.run_singles(singles); });
  }

  const kernels::Counts& collect() override {
    const kernels::Counts* counts = nullptr;
    play({}, 0, [&](Backend& device) { counts = &device.collect(); });
    if (round_.device != cpu_.get()) {
      ++devices_.gpu_rounds_;
      return *counts;
    }
    devices_.cpu_processes_ += round_.work.processes;
    devices_.costs_.record_cpu_round(round_.work.processes, round_.seconds);
    if (round_.work.processes >= kLeastGpuProcesses && shared_.started() == nullptr) {
      shared_.forgone += std::max(devices_.costs_.saving(round_.work), 0.0);
    }
    return *counts;
  }

  [[nodiscard]] u64 steps_per_launch() const override {
    return (gpu_ ? gpu_ : cpu_)->steps_per_launch();
  }

 private:
  struct RoundSoFar {
    Backend* device;
    Work work;
    double seconds;
  };

  [[nodiscard]] bool gpu_was_asked_for() const { return options_.device == Device::kCuda; }

  template <class Call>
  void play(const Work& work, u64 foreseen, Call call) {
    try {
      if (round_.device == nullptr && wants_gpu(work, foreseen)) begin_on_gpu();
      const Stopwatch stopwatch;
      if (round_.device == nullptr) begin_on(*cpu_);
      call(*round_.device);
      round_.work.processes += work.processes;
      round_.work.bytes += work.bytes;
      round_.seconds += stopwatch.seconds();
    } catch (const kernels::GpuError& error) {
      shared_.give_up(error.what());
      throw Error(
          fmt::format("{} failed: {}. Try `device=cpu`.", devices_.gpu_name_, error.what()));
    }
  }

  [[nodiscard]] bool wants_gpu(const Work& work, u64 foreseen) {
    const u64 processes = work.processes;
    if (processes == 0 || !devices_.obstacle_.empty()) return false;
    if (gpu_was_asked_for()) {
      return !gpu_ || processes >= kLeastGpuProcesses ||
             static_cast<double>(devices_.cpu_processes_ + processes) >
                 kMostCpuShare * kernels::kProcesses * static_cast<double>(episodes_);
    }
    if (processes < kLeastGpuProcesses) return false;
    const kernels::Gpu* started = shared_.started();
    CostModel& costs = devices_.costs_;
    if (started != nullptr) costs.learn_of_gpu(started->facts().multiprocessors);
    if (costs.saving(work) <= 0) return false;
    const std::size_t columns = std::size_t{systems_.views[0].size} + systems_.views[1].size;
    return gpu_ || costs.repays_setting_up(work, static_cast<double>(foreseen), shared_.forgone,
                                           started != nullptr, columns * sizeof(kernels::Column));
  }

  /// Nothing of the round has run yet, so it can still go to the CPU.
  void begin_on_gpu() {
    try {
      if (!gpu_) {
        kernels::Gpu& gpu = shared_.start();
        devices_.gpu_name_ = gpu.facts().name;
        gpu_ = kernels::make_gpu_backend(systems_, kind_, gpu);
      }
      begin_on(*gpu_);
    } catch (const kernels::GpuError& error) {
      if (gpu_was_asked_for()) refuse_gpu(error);
      gpu_.reset();
      devices_.obstacle_ = error.what();
      devices_.out_of_memory_ = dynamic_cast<const kernels::GpuOutOfMemory*>(&error) != nullptr;
    }
  }

  void begin_on(Backend& device) {
    for (u32 system = 0; system < 2; ++system) {
      if (growing_[system]) device.retable(system, systems_.views[system]);
    }
    device.freeze(tree_);
    round_.device = &device;
  }

  Devices& devices_;
  const CompareOptions& options_;
  u64 episodes_ = options_.episodes.value_or(kDefaultEpisodes);
  SharedGpu& shared_;
  kernels::Systems systems_;
  kernels::EpisodeKind kind_;
  std::array<bool, 2> growing_{};
  std::unique_ptr<Backend> cpu_;
  std::unique_ptr<Backend> gpu_;
  kernels::FrozenTree tree_{};
  RoundSoFar round_{};
};

Devices::Devices(const CompareOptions& options, const kernels::Workers& workers,
                 const GpuCosts& costs)
    : options_(options), workers_(workers), costs_(costs), obstacle_(obstacle_to_gpu(options)) {}

std::unique_ptr<kernels::Backend> Devices::make_backend(const kernels::Systems& systems,
                                                        const kernels::EpisodeKind& kind) {
  if (!obstacle_.empty()) return make_cpu_backend(systems, kind, options_, workers_);
  return std::make_unique<Router>(*this, systems, kind);
}

void Devices::describe(Comparison& result) const {
  if (gpu_rounds_ != 0 && obstacle_.empty()) {
    result.device = Device::kCuda;
    result.device_detail = fmt::format("{}, for {} round{}; a trial batch matched the CPU's counts",
                                       gpu_name_, gpu_rounds_, gpu_rounds_ == 1 ? "" : "s");
    if (result.sampler == Sampler::kCrowds) result.device_detail += "; the CPU dealt the crowds";
    return;
  }
  result.device = Device::kCpu;
  result.device_detail = fmt::format("{}; {}", describe_cpu(workers_),
                                     obstacle_.empty() ? "too little work for a GPU" : obstacle_);
  if (out_of_memory_) {
    result.notes.emplace_back(
        "The GPU's memory ran out, so the CPU took over. The answer is the same.");
  }
}

}  // namespace tracegap

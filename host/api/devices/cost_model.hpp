// Whether a GPU would save time. The counts are the same on both devices, so the choice may rest
// on the clock.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/portability.hpp"

namespace tracegap {

struct Work {
  u64 processes;  ///< An episode has four.
  u64 bytes = 0;  ///< What a GPU would have to be sent: a list of singles.
};

/// Many cores play a round of fewer in about the time that a launch takes.
inline constexpr u64 kLeastGpuProcesses = 16'384;

/// For episodes. bench/README.md says which were measured, and how.
struct GpuCosts {
  /// To load the driver, make a context, pin memory, run the trial batch, and let go at the end. An
  /// H100 added 0.40 to 0.46 s to runs that gave it next to no work.
  double start_seconds = 0.42;
  /// To launch a round, pass its three grid barriers, and wait for it.
  double launch_seconds = 50e-6;
  /// At five steps a process, the 88 G steps/s that an H100's 132 reached on their slowest model.
  double processes_per_multiprocessor_second = 1.3e8;
  /// Assumed of a GPU that has not been started: a T4, the smallest that the build is for.
  u32 multiprocessors = 40;
  /// One thread's rate of filling pinned memory.
  double bytes_per_second = 3e9;
};

class CostModel {
 public:
  explicit CostModel(const GpuCosts& costs) : costs_(costs) {}

  void record_cpu_round(u64 processes, double seconds);
  void learn_of_gpu(u32 multiprocessors) { costs_.multiprocessors = multiprocessors; }

  /// The seconds that a GPU which is ready would save on a round. They may be negative.
  [[nodiscard]] double saving(const Work& work) const;

  /// Whether to make the GPU ready, with `work` in this round and `foreseen` processes from it on.
  /// Time already `forgone` counts too, so that work of unknown length waits for the GPU no longer
  /// than the GPU takes to start.
  [[nodiscard]] bool repays_setting_up(const Work& work, double foreseen, double forgone,
                                       bool started, std::size_t table_bytes) const;

 private:
  GpuCosts costs_;
  double cpu_seconds_ = 0;
  /// In the last two rounds. The lesser is believed, since one may have been held up.
  std::array<double, 2> cpu_seconds_per_process_{};
};

}  // namespace tracegap

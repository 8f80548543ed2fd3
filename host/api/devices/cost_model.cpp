#include "host/api/devices/cost_model.hpp"

#include <algorithm>

namespace tracegap {
namespace {

/// The first rounds are mostly overhead, and would make the CPU look slow. So a forecast waits
/// until the CPU has been timed for this share of what is at stake.
constexpr double kLeastTimedShare = 0.05;

}  // namespace

void CostModel::record_cpu_round(u64 processes, double seconds) {
  if (processes == 0) return;
  cpu_seconds_ += seconds;
  cpu_seconds_per_process_ = {seconds / static_cast<double>(processes),
                              cpu_seconds_per_process_[0]};
}

double CostModel::saving(const Work& work) const {
  const double gain = std::ranges::min(cpu_seconds_per_process_) -
                      1 / (costs_.processes_per_multiprocessor_second * costs_.multiprocessors);
  return static_cast<double>(work.processes) * gain - costs_.launch_seconds -
         static_cast<double>(work.bytes) / costs_.bytes_per_second;
}

bool CostModel::repays_setting_up(const Work& work, double foreseen, double forgone, bool started,
                                  std::size_t table_bytes) const {
  const double set_up = (started ? 0 : costs_.start_seconds) +
                        static_cast<double>(table_bytes) / costs_.bytes_per_second;
  const double rounds = cpu_seconds_ < kLeastTimedShare * set_up
                            ? 0
                            : std::max(foreseen / static_cast<double>(work.processes), 1.0);
  return forgone + rounds * saving(work) > set_up;
}

}  // namespace tracegap

// Narrows the bounds on the values of many pairs. Each has a belief graph, which gives both bounds,
// and all share one belief search, which gives a lower bound much sooner on large models.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "host/belief/bounds/best_tests.hpp"
#include "kernels/cuda/gpu.hpp"

namespace tracegap {

struct ValueQuestion {
  const Predictors* systems;
  u32 steps;  ///< The horizon, plus 1 for a reset step.
  double gamma;
  TraceMeasure measure;
  u64 max_bytes;
  /// A test that is known to show something, or nothing.
  std::span<const IndexedStep> witness;
  /// Takes the bounds, and the same widened for rounding. Any thread may call it.
  std::function<bool(double lower, double upper, const Estimate& widened)> is_answered;
  /// Whether a moment's work is all that is wanted.
  bool is_brief = false;
};

struct ValueAnswer {
  Estimate bounds;
  BestTests tests;
  /// `kTolerance` where it was answered, or there was nothing left to try.
  Stop stopped;
  u64 histories;
  /// Whether the lower bound is the search's, and not the graph's.
  bool search_leads;
  /// Whether the budget cut a pass short, where the order of its work decides what is found.
  bool was_cut;
  /// Whether it ended early, since episodes would see more.
  bool is_slow;
  /// Of the allowance.
  double seconds;
};

/// Decides whether the search leaves the CPU, and hears what came of it.
class GpuBroker {
 public:
  struct Outlook {
    bool suits_gpu;
    std::size_t threads;
    /// What the rest of the search would take on the CPU. It is 0 until that can be told.
    double cpu_seconds;
    u64 table_bytes;
  };

  GpuBroker() = default;
  GpuBroker(const GpuBroker&) = delete;
  GpuBroker& operator=(const GpuBroker&) = delete;
  virtual ~GpuBroker() = default;

  /// Null to stay on the CPU for now.
  virtual kernels::Gpu* gpu_for(const Outlook& outlook) = 0;
  /// What the search may take there, if it may take so much of the host's memory.
  [[nodiscard]] virtual u64 gpu_bytes(u64 host_bytes) const = 0;
  /// If this returns, the CPU takes over.
  virtual void on_failure(const kernels::GpuError& error) = 0;
};

struct NarrowingLimits {
  /// For each pair, if it had a thread to itself.
  double seconds;
  /// For each pair, in place of the clock.
  std::optional<u64> histories;
  /// If beliefs are so large that episodes would see more, it ends at this part of the time.
  std::optional<double> slow_end;
  /// Takes the part of the allowance that is spent. Any thread may call it, many times a second.
  std::function<bool(double share)> keep_going;
};

std::vector<ValueAnswer> narrow(std::span<const ValueQuestion> questions,
                                const NarrowingLimits& allowance, GpuBroker& broker,
                                const kernels::Workers& workers);

}  // namespace tracegap

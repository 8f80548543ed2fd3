#pragma once

#include <memory>

#include "host/api/devices/devices.hpp"
#include "host/api/job.hpp"
#include "host/methods/sources/model_pair.hpp"

namespace tracegap {

/// A job's two models, ready to give counts on the device and by the sampler that suit them.
class ModelSampling {
 public:
  /// Throws `Abandoned` if the run is stopped while large models are being prepared.
  ModelSampling(const PairJob& given, Keep keep);

  /// Adds how the models were matched and run.
  void describe(Comparison& result);

  /// With the memory that the models have left.
  PairJob job;
  TreeSettings settings;
  kernels::Workers workers;
  Devices devices;
  ModelPair pair;
  /// Null unless a policy was given.
  std::unique_ptr<Script> script;

 private:
  Sampler sampler_;
};

}  // namespace tracegap

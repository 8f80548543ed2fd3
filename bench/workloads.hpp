// What the benchmark suites run on.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/methods/histories/learner.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "tracegap/model.hpp"

namespace tracegap::bench {

struct Workload {
  std::string name;
  std::string first_path;
  std::string second_path;
};

/// The example mazes, and the public pairs if TRACEGAP_SHARED (by default ../shared) has them.
std::vector<Workload> workloads();

/// "plain", each vector target, and "cuda" if there is a GPU.
std::vector<std::string> backend_names();

struct Setting {
  std::string backend;
  unsigned threads;
  u32 horizon;
  u32 nodes;
};

/// A pair of models on a back end, with a tree that has been learned up to about `nodes` nodes.
struct Stage {
  Stage(const Workload& workload, const Setting& setting);

  /// Runs the next episodes as one round.
  const kernels::Counts& play(u64 count);

  kernels::Workers workers;
  ModelPair pair;
  Tree tree;
  histories::Learner learner{tree, 0.95};
  u64 episodes = 0;
};

}  // namespace tracegap::bench

#pragma once

#include <memory>

#include "tracegap/batch.hpp"

namespace tracegap::cli {

/// The ranks that a launcher such as mpirun started, or null if there was none. Throws `Error` if
/// there was one and this build has no MPI.
std::unique_ptr<Cluster> join_cluster();

}  // namespace tracegap::cli

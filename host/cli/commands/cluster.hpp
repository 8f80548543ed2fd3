#pragma once

#include <memory>

#include "tracegap/batch.hpp"

namespace tracegap::commands {

/// The ranks that a launcher such as mpirun started, or null if there was none. Throws `Error` if
/// there are several and they cannot find each other.
std::unique_ptr<Cluster> join_cluster();

}  // namespace tracegap::commands

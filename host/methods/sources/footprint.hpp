#pragma once

#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// What `max_memory` leaves for the search, once two models and the tables that will be
/// made from them are counted. The paper's method `keeps_copies`, to run the first against itself.
/// It is the same on every device, so that the answer is. Throws `Error` if too little is left.
u64 memory_for_search(const Model& first, const Model& second, u64 max_memory, bool keeps_copies);

}  // namespace tracegap

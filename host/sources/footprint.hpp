#pragma once

#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// What `options.max_memory` leaves for the search, once two models and the tables that will be
/// made from them are counted. It depends on the models and the method alone, so that the answer is
/// the same on every device. Throws `Error` if too little is left.
u64 memory_for_search(const Model& first, const Model& second, const CompareOptions& options);

}  // namespace tracegap

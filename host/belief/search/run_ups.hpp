#pragma once

#include <functional>

#include "host/belief/search/compass.hpp"

namespace tracegap::belief {

/// The search follows rewards, and a deep difference gives none on the way. A few steps before its
/// witness may make it likelier. These are the traces of at most `steps` that end with the witness
/// and that the first system can follow, the shortest first, out of at most `most` that are tried.
std::vector<Trace> with_run_ups(const Predictors& systems, std::span<const IndexedStep> witness,
                                u32 steps, std::size_t most,
                                const std::function<bool()>& keep_going);

}  // namespace tracegap::belief

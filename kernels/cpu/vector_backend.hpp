#pragma once

#include <memory>

#include "kernels/backend.hpp"
#include "kernels/cpu/wavefront.hpp"
#include "kernels/episode_kind.hpp"
#include "kernels/workers.hpp"

namespace tracegap::kernels {

/// Runs `target` on all of `workers`, which must outlive the back end. Together the threads keep
/// private counts for as many slots as the tree has, or for `spare_slots` if that is more.
std::unique_ptr<Backend> make_vector_backend(const Systems& systems, const EpisodeKind& kind,
                                             const VectorTarget& target, const Workers& workers,
                                             std::size_t spare_slots);

}  // namespace tracegap::kernels

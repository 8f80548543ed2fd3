#pragma once

#include <memory>

#include "kernels/backend.hpp"
#include "kernels/episode_kind.hpp"

namespace tracegap::kernels {

/// The episode in a loop on one thread: the reference that the other back ends are checked
/// against.
std::unique_ptr<Backend> make_plain_backend(const Systems& systems, const EpisodeKind& kind);

}  // namespace tracegap::kernels

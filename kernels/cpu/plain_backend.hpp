#pragma once

#include <memory>

#include "kernels/backend.hpp"

namespace tracegap::kernels {

/// `run_episode` in a loop on one thread: the reference that the other back ends are checked
/// against.
std::unique_ptr<Backend> make_plain_backend(const Systems& systems);

}  // namespace tracegap::kernels

#pragma once

#include <nanobind/nanobind.h>

#include "tracegap/tester.hpp"

namespace tracegap::python {

/// Wraps an agent from `tracegap._agents`, on the same terms as `adapted`.
Agent agent_from(const nanobind::object& begin_episode, nanobind::object& raised);

}  // namespace tracegap::python

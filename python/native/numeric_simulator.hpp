#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "tracegap/simulator.hpp"

namespace tracegap::python {

/// As `adapted`, for an adapter that has an `observation_layout`.
std::shared_ptr<Simulator> adapted_as_numbers(const nanobind::object& adapter,
                                              nanobind::object& raised);

}  // namespace tracegap::python

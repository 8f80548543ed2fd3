#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "tracegap/simulator.hpp"

namespace tracegap::python {

/// Wraps one of `tracegap.adapters`. The GIL must be held whenever it is used. The first exception
/// that the adapter raises is kept in `raised`.
std::shared_ptr<Simulator> adapted(const nanobind::object& adapter, nanobind::object& raised);

/// Users' names need not be UTF-8.
nanobind::str python_text(std::string_view text);

}  // namespace tracegap::python

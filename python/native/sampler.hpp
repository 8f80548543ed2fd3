#pragma once

#include <nanobind/nanobind.h>

#include "tracegap/log.hpp"

namespace tracegap::python {

/// From a `tracegap.Sampler`. What its function raises is put in `raised`.
AnySystem sampler_from(const nanobind::object& sampler, nanobind::object& raised);

}  // namespace tracegap::python

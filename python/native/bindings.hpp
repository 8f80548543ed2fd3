// The parts of the extension module.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "tracegap/model.hpp"

namespace tracegap::python {

void define_values(nanobind::module_& module);
void define_logs(nanobind::module_& module);
void define_commands(nanobind::module_& module);

/// A path may hold bytes that are not UTF-8.
std::string native_text(nanobind::handle text);
nanobind::list python_texts(const std::vector<std::string>& texts);
nanobind::list symbol_names(const Symbols& symbols);

}  // namespace tracegap::python

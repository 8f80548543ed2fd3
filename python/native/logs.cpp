#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/native/bindings.hpp"
#include "tracegap/log.hpp"

namespace tracegap::python {
namespace {

/// Its name, its values, and the names that they stand for.
using GivenColumn =
    std::tuple<std::string, nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>,
               std::vector<std::string>>;

Log from_columns(const std::vector<GivenColumn>& given, const std::string& name,
                 const nb::dict& keywords) {
  const auto options = Keywords("as_log", keywords).as<LogOptions>();
  std::vector<LogColumn> columns;
  columns.reserve(given.size());
  for (const auto& [title, values, names] : given)
    columns.push_back({title, {values.data(), values.size()}, names});
  const nb::gil_scoped_release released;
  return log_from_columns(columns, name, options);
}

Log from_text(const std::string& text, const std::string& name, const nb::dict& keywords) {
  const auto options = Keywords("as_log", keywords).as<LogOptions>();
  const nb::gil_scoped_release released;
  return parse_log(text, name, options);
}

}  // namespace

void define_logs(nanobind::module_& module) {
  nb::class_<Log>(module, "Log", "Recorded episodes.")
      .def_prop_ro("name", [](const Log& log) { return python_text(log.name()); })
      .def_prop_ro("episodes", &Log::episodes)
      .def_prop_ro("steps", &Log::steps)
      .def_prop_ro("has_rewards", &Log::has_rewards)
      .def_prop_ro("actions", [](const Log& log) { return symbol_names(log.actions()); })
      .def_prop_ro("observations", [](const Log& log) { return symbol_names(log.observations()); })
      .def_prop_ro("notes", [](const Log& log) { return python_texts(log.notes()); });
  module.def("log_from_columns", from_columns);
  module.def("parse_log", from_text);
  module.def("is_log_file", [](nb::handle path, const nb::dict& keywords) {
    return is_log_file(native_text(path), Keywords("read_log", keywords).as<LogOptions>());
  });
}

}  // namespace tracegap::python

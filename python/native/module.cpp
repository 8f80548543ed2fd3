#include "host/cli/program.hpp"
#include "python/native/bindings.hpp"

namespace tracegap::python {
namespace {

/// Its subclasses are written in Python, so that they can be pickled with their fields.
void translate(const std::exception_ptr& thrown, void* error_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::str message = python_text(commands::respelled(error.what(), Spelling::kKeyword));
    const auto* in_file = dynamic_cast<const InputError*>(&error);
    const nb::object raised =
        in_file != nullptr
            ? nb::module_::import_("tracegap.errors")
                  .attr("InputError")(message, python_text(in_file->file()), in_file->line())
            : nb::handle(static_cast<PyObject*>(error_type))(message);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

}  // namespace tracegap::python

NB_MODULE(_core, module) {
  namespace nb = nanobind;
  const nb::exception<tracegap::Error> error(module, "Error");
  nb::register_exception_translator(tracegap::python::translate, error.ptr());
  tracegap::python::define_values(module);
  tracegap::python::define_commands(module);
  tracegap::python::define_scorers();
  // The package also installs the command line.
  module.def("run_program", [](const nb::list& given) {
    std::vector<std::string> arguments;
    for (const nb::handle argument : given)
      arguments.push_back(tracegap::python::native_text(argument));
    const nb::gil_scoped_release released;
    return tracegap::cli::run_program(arguments);
  });
}

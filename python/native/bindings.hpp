// The parts of the extension module, and the conversions that they share.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "host/cli/commands/command.hpp"

namespace tracegap::python {

namespace nb = nanobind;

void define_values(nb::module_& module);
void define_commands(nb::module_& module);
void define_scorers();

/// Paths and users' names may hold bytes that are not UTF-8.
std::string native_text(nb::handle text);
nb::str python_text(std::string_view text);
nb::typed<nb::list, nb::str> python_texts(const std::vector<std::string>& texts);
nb::typed<nb::list, nb::str> symbol_names(const Symbols& symbols);

/// As dicts, lists, numbers and strings.
nb::object python_value(const report::Json& value);

/// Each value is a flag, a number or a text, or a list of those. Raises `TypeError` for a keyword
/// that is no option.
void set_keywords(const std::string& function, const nb::dict& keywords, commands::Syntax& syntax);

/// What the call raises is kept in the reply, and thrown as an `Error`.
auto guarded(const std::string& name, const nb::dict& reply, auto call) {
  try {
    return call();
  } catch (const nb::python_error& error) {
    reply["raised"] = error.value();
    const std::string message = nb::str(error.value()).c_str();
    // The package's own refusals are whole messages already.
    if (error.matches(nb::module_::import_("tracegap.errors").attr("Error"))) throw Error(message);
    throw Error(name + " raised " + nb::inst_name(error.value()).c_str() + ": " + message);
  }
}

/// These wrap an adapter, an agent from `tracegap._agents`, and a `Sampler`. The GIL must be held
/// whenever one is used. What the user's code raises is kept as the reply's "raised".
std::shared_ptr<Simulator> adapted(const nb::object& adapter, const nb::dict& reply);
Agent agent_from(const nb::object& begin_episode, const nb::dict& reply);
AnySystem sampler_from(const nb::object& sampler, const nb::dict& reply);
Scorer scorer_from(const nb::object& scorer, const nb::dict& reply);

}  // namespace tracegap::python

// The parts of the extension module, and the conversions that they share.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "host/cli/commands/command.hpp"

namespace tracegap::python {

namespace nb = nanobind;

void define_values(nb::module_& module);
void define_logs(nb::module_& module);
void define_commands(nb::module_& module);

/// Paths and users' names may hold bytes that are not UTF-8.
std::string native_text(nb::handle text);
nb::str python_text(std::string_view text);
nb::typed<nb::list, nb::str> python_texts(const std::vector<std::string>& texts);
nb::typed<nb::list, nb::str> symbol_names(const Symbols& symbols);

/// As dicts, lists, numbers and strings.
nb::object python_value(const report::Json& value);

/// A function's keywords, in a form that needs no GIL.
class Keywords {
 public:
  /// Each value is a flag, a number or a text, or a list of those.
  Keywords(std::string function, const nb::dict& given);

  /// Raises `TypeError` for one that is no option.
  void apply_to(commands::Syntax& syntax) const;

  template <class Group>
  [[nodiscard]] Group as() const {
    Group group;
    commands::Syntax syntax{{}, options_of(group)};
    apply_to(syntax);
    return group;
  }

 private:
  std::string function_;
  std::vector<std::pair<std::string, std::variant<OptionValue, std::vector<OptionValue>>>> values_;
};

}  // namespace tracegap::python

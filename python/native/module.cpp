// Python runs the same commands as the terminal, so the two cannot drift apart.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "host/base/stopwatch.hpp"
#include "host/cli/command.hpp"
#include "host/cli/program.hpp"
#include "host/model/names.hpp"
#include "python/native/adapted.hpp"

namespace tracegap::python {
namespace {

namespace nb = nanobind;

using Texts = std::map<std::string, std::string>;

class Caller final : public cli::Frontend {
 public:
  explicit Caller(const nb::dict& systems) {
    for (const auto [operand, system] : systems) {
      const bool is_model = nb::isinstance<Model>(system);
      systems_.emplace(nb::cast<std::string>(operand),
                       is_model ? AnySystem(nb::cast<Model>(system))
                                : AnySystem(adapted(nb::borrow(system), raised_)));
      runs_python_ = runs_python_ || !is_model;
    }
  }

  std::optional<AnySystem> find(const std::string& operand) override {
    const auto known = systems_.find(operand);
    return known != systems_.end() ? std::optional(known->second) : std::nullopt;
  }

  bool update(const std::function<std::string()>& /*line*/) override {
    if (!interrupted_ && since_checked_.seconds() > 0.05) {
      const nb::gil_scoped_acquire gil;
      since_checked_ = {};
      interrupted_ = PyErr_CheckSignals() != 0;
      if (interrupted_) raised_ = nb::borrow(nb::python_error().value());
    }
    return !interrupted_;
  }

  void show(const cli::Output& output) override {
    shown_ = {{"text", output.text()},
              {"json", output.json()},
              {"html", output.html ? output.html() : ""}};
    model_ = output.model;
  }

  /// Errors come back as values, since a failed run may still have a result.
  nb::dict run(cli::Command& command, const std::vector<std::string>& operands,
               const Texts& options) {
    nb::dict reply;
    try {
      fill_in(command, operands, options);
      // With a simulator in Python the interpreter shares the GIL as usual. Taking it back for
      // every step would wait on any other thread each time.
      std::optional<nb::gil_scoped_release> released;
      if (!runs_python_) released.emplace();
      command.run(*this);
    } catch (const InputError& error) {
      reply["error"] = python_text(cli::with_flags(error.what()));
      reply["place"] = nb::make_tuple(python_text(error.file()), error.line());
    } catch (const Error& error) {
      reply["error"] = python_text(cli::with_flags(error.what()));
    }
    for (const auto& [key, text] : shown_) reply[key.c_str()] = python_text(cli::with_flags(text));
    if (model_) reply["model"] = *model_;
    if (raised_.is_valid()) reply["raised"] = raised_;
    return reply;
  }

 private:
  static void fill_in(cli::Command& command, const std::vector<std::string>& operands,
                      const Texts& options) {
    const cli::Syntax syntax = command.syntax();
    auto next = operands.begin();
    for (const cli::Operand& operand : syntax.operands) {
      if (next == operands.end() && operand.required)
        throw Error(syntax.name + " needs its " + operand.name + ".");
      if (operand.one != nullptr) {
        *operand.one = *next++;
      } else {
        operand.several->assign(next, operands.end());
      }
    }
    for (const auto& entry : options) {
      const auto option = std::ranges::find_if(
          syntax.options, [&](const Flag& each) { return each.name.ends_with(entry.first); });
      if (option == syntax.options.end())
        throw nb::type_error((syntax.name + " has no option " + entry.first).c_str());
      command.given.push_back(option->name);
      option->set(entry.second);
    }
  }

  nb::object raised_;
  std::map<std::string, AnySystem> systems_;
  bool runs_python_ = false;
  bool interrupted_ = false;
  Stopwatch since_checked_;
  Texts shown_;
  std::optional<Model> model_;
};

nb::dict call(const std::string& name, const std::vector<std::string>& operands,
              const nb::dict& systems, const Texts& options) {
  for (const auto& command : cli::all_commands()) {
    if (command->syntax().name == name) return Caller(systems).run(*command, operands, options);
  }
  throw nb::value_error("there is no such command");
}

nb::dict parse(const std::string& text, const std::string& name, const Texts& options) {
  nb::dict reply;
  try {
    ReadOptions reading;
    for (const Flag& option : flags_of(reading)) {
      if (options.contains(option.name)) option.set(options.at(option.name));
    }
    const Model model = [&] {
      const nb::gil_scoped_release released;
      return parse_model(text, name, reading);
    }();
    reply["model"] = model;
  } catch (const InputError& error) {
    reply["error"] = python_text(cli::with_flags(error.what()));
    reply["place"] = nb::make_tuple(python_text(error.file()), error.line());
  }
  return reply;
}

nb::list python_names(const std::vector<std::string>& names) {
  nb::list list;
  for (const std::string& name : names) list.append(python_text(name));
  return list;
}

void define(nb::module_& module) {
  const nb::exception<Error> error(module, "Error");
  nb::class_<Model>(module, "Model", "A system with hidden states, or a PSR. It never changes.")
      .def_prop_ro("name", [](const Model& model) { return python_text(model.name()); })
      .def_prop_ro("states",
                   [](const Model& model) { return python_names(names_of(model.states())); })
      .def_prop_ro("actions",
                   [](const Model& model) { return python_names(names_of(model.actions())); })
      .def_prop_ro("observations",
                   [](const Model& model) { return python_names(names_of(model.observations())); })
      .def_prop_ro("notes", [](const Model& model) { return python_names(model.notes()); })
      .def_prop_ro("is_psr", &Model::is_psr)
      .def_prop_ro("start", &Model::start)
      .def(
          "outcomes",
          [](const Model& model, std::size_t state, std::size_t action) {
            nb::list list;
            for (const auto& [next, observation, reward, probability] :
                 model.outcomes(state, action))
              list.append(nb::make_tuple(next, observation, reward, probability));
            return list;
          },
          nb::arg("state"), nb::arg("action"))
      .def("__repr__", [](const Model& model) {
        return nb::str("<tracegap.Model {!r}: {} states, {} actions, {} observations>")
            .format(python_text(model.name()), model.states().size(), model.actions().size(),
                    model.observations().size());
      });
  module.def("call", call);
  module.def("parse", parse);
  module.def("run_program", cli::run_program, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace
}  // namespace tracegap::python

NB_MODULE(_core, module) {
  tracegap::python::define(module);
}

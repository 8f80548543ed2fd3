// The commands, called with Python's objects.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "host/cli/commands/command.hpp"
#include "host/core/stopwatch.hpp"
#include "python/native/adapted.hpp"
#include "python/native/agent.hpp"
#include "python/native/bindings.hpp"
#include "python/native/keywords.hpp"
#include "python/native/sampler.hpp"

namespace tracegap::python {
namespace {

namespace nb = nanobind;

/// Often enough that Ctrl-C feels prompt, and seldom enough that other threads keep the GIL.
constexpr double kSecondsBetweenSignalChecks = 0.05;
/// A notebook is sent each line, so they come no quicker than can be read.
constexpr double kSecondsBetweenLines = 0.2;

/// A pair of an action and an observation, either of which may be None.
Step step_of(nb::handle pair) {
  const auto part = [](nb::handle name) { return name.is_none() ? "" : native_text(name); };
  return {part(nb::object(pair[0])), part(nb::object(pair[1]))};
}

commands::GivenSteps steps_of(nb::handle list) {
  commands::GivenSteps steps;
  for (const nb::handle step : list) {
    if (nb::isinstance<nb::str>(step)) {
      steps.emplace_back(native_text(step));
    } else {
      steps.emplace_back(step_of(step));
    }
  }
  return steps;
}

class Caller final : public commands::Frontend {
 public:
  /// It fills in `reply`, even where the command then fails. `show_line` may be None.
  Caller(nb::dict reply, nb::object show_line)
      : reply_(std::move(reply)), show_line_(std::move(show_line)) {}

  [[nodiscard]] Spelling spelling() const override { return Spelling::kKeyword; }

  bool update(const std::function<std::string()>& line) override {
    if (!interrupted_ && since_checked_.seconds() > kSecondsBetweenSignalChecks) {
      const nb::gil_scoped_acquire gil;
      since_checked_ = {};
      interrupted_ = PyErr_CheckSignals() != 0;
      if (interrupted_) raised_ = nb::borrow(nb::python_error().value());
      if (!interrupted_ && line && !show_line_.is_none() &&
          since_shown_.seconds() > kSecondsBetweenLines) {
        show_progress(line());
      }
    }
    return !interrupted_;
  }

  void show(const commands::Output& output) override {
    const std::array texts{output.text(), output.json(), output.html ? output.html() : ""};
    const nb::gil_scoped_acquire gil;
    reply_["text"] = python_text(texts[0]);
    reply_["json"] = python_text(texts[1]);
    reply_["html"] = python_text(texts[2]);
    reply_["notes"] = python_texts(output.notes);
    if (output.model) reply_["model"] = nb::cast(*output.model, nb::rv_policy::copy);
    if (output.log) reply_["log"] = nb::cast(*output.log, nb::rv_policy::copy);
    if (output.policy != nullptr && !output.policy->nodes.empty())
      reply_["policy"] = nb::cast(*output.policy, nb::rv_policy::copy);
  }

  commands::Argument argument_for(nb::handle operand) {
    if (nb::isinstance<nb::str>(operand)) return native_text(operand);
    if (nb::isinstance<Model>(operand)) return AnySystem(nb::cast<Model>(operand));
    if (nb::isinstance<nb::list>(operand)) return steps_of(operand);
    if (nb::isinstance<Log>(operand)) return AnySystem(nb::cast<Log>(operand));
    runs_python_ = true;
    if (nb::hasattr(operand, "draw_log")) return sampler_from(nb::borrow(operand), raised_);
    return AnySystem(adapted(nb::borrow(operand), raised_));
  }

  Agent agent_for(const nb::object& agent) {
    runs_python_ = true;
    return agent_from(agent, raised_);
  }

  void run(commands::Command& command, const commands::Call& call) {
    std::exception_ptr failure;
    try {
      // With a simulator in Python the interpreter shares the GIL as usual. Taking it back for
      // every step would wait on any other thread each time.
      std::optional<nb::gil_scoped_release> released;
      if (!runs_python_) released.emplace();
      command.run(call, *this);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    if (raised_.is_valid()) reply_["raised"] = raised_;
    if (failure) std::rethrow_exception(failure);
  }

 private:
  void show_progress(const std::string& line) {
    since_shown_ = {};
    try {
      show_line_(python_text(line));
    } catch (const nb::python_error& error) {
      // A stream that cannot be written is no reason to lose a run. Ctrl-C is.
      show_line_ = nb::none();
      interrupted_ = !error.matches(PyExc_Exception);
      if (interrupted_) raised_ = nb::borrow(error.value());
    }
  }

  nb::dict reply_;
  nb::object show_line_;
  nb::object raised_;
  bool runs_python_ = false;
  bool interrupted_ = false;
  Stopwatch since_checked_;
  Stopwatch since_shown_;
};

std::unique_ptr<commands::Command> command_named(const std::string& name) {
  for (auto& command : commands::all_commands()) {
    if (command->syntax().name == name) return std::move(command);
  }
  throw nb::value_error("there is no such command");
}

/// `replayed` is a witness's steps, or a finding's JSON.
void run_command(const std::string& name, const nb::list& operands, const nb::dict& keywords,
                 const nb::dict& reply, const std::optional<Policy>& policy,
                 const nb::object& agent, nb::handle replayed, const nb::object& show_line) {
  const auto command = command_named(name);
  set_keywords(name, keywords, [&](const std::string& option, const auto& value) {
    return command->set(option, value);
  });
  Caller caller(reply, show_line);
  commands::Call call{{}, policy};
  for (const nb::handle operand : operands) call.operands.push_back(caller.argument_for(operand));
  if (!agent.is_none()) call.agent = caller.agent_for(agent);
  if (nb::isinstance<nb::str>(replayed)) {
    call.finding = native_text(replayed);
  } else if (!replayed.is_none()) {
    std::vector<Step>& trace = call.witness.emplace();
    for (const nb::handle step : replayed) trace.push_back(step_of(step));
  }
  caller.run(*command, call);
}

Model parse_text(nb::handle text, nb::handle name, const nb::dict& keywords) {
  const auto reading = options_from<ReadOptions>("parse_model", keywords);
  const auto contents = [&] {
    if (!nb::isinstance<nb::bytes>(text)) return native_text(text);
    const auto bytes = nb::borrow<nb::bytes>(text);
    return std::string(bytes.c_str(), bytes.size());
  };
  const std::array texts{contents(), native_text(name)};
  const nb::gil_scoped_release released;
  return parse_model(texts[0], texts[1], reading);
}

/// For each option: its name, its kind, its choices, its default and its help.
nb::list describe_options(const std::string& name) {
  constexpr std::array kKinds{"flag", "count", "real",  "size",  "choice",
                              "text", "path",  "names", "reals", "choices"};
  const auto command = command_named(name);
  nb::list list;
  for (const Option& option : command->syntax().distinct_options()) {
    list.append(nb::make_tuple(option.name(), kKinds[static_cast<std::size_t>(option.kind())],
                               python_texts(option.choices()), option.text(),
                               python_text(option.declaration().help)));
  }
  return list;
}

}  // namespace

void define_commands(nanobind::module_& module) {
  module.def("run", run_command, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg("policy").none(), nb::arg("agent").none(), nb::arg("replayed").none(),
             nb::arg("show_line").none());
  module.def("parse", parse_text);
  module.def("options", describe_options);
}

}  // namespace tracegap::python

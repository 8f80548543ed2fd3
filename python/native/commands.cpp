// The commands, called with Python's objects.
#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>

#include "python/native/bindings.hpp"

namespace tracegap::python {
namespace {

/// Often enough that Ctrl-C feels prompt, and seldom enough that other threads keep the GIL.
constexpr double kSecondsBetweenSignalChecks = 0.05;

const commands::CommandEntry& command_named(const std::string& name) {
  const commands::CommandList& all = commands::all_commands();
  const auto entry = std::ranges::find(all, name, &commands::CommandEntry::name);
  if (entry == all.end()) throw nb::value_error("there is no such command");
  return *entry;
}

/// Empty for a system that is written in Python.
std::optional<commands::Argument> plain_argument(nb::handle operand) {
  if (nb::isinstance<nb::str>(operand)) return native_text(operand);
  if (nb::isinstance<Model>(operand)) return AnySystem(nb::cast<Model>(operand));
  if (nb::isinstance<Log>(operand)) return AnySystem(nb::cast<Log>(operand));
  if (!nb::isinstance<nb::list>(operand)) return std::nullopt;
  commands::GivenSteps steps;
  for (const nb::handle step : operand) {
    // Either part of a pair may be None.
    const auto part = [&](int i) { return step[i].is_none() ? "" : native_text(step[i]); };
    using Given = commands::GivenSteps::value_type;
    steps.push_back(nb::isinstance<nb::str>(step) ? Given(native_text(step))
                                                  : Step{part(0), part(1)});
  }
  return steps;
}

void fill_in(const nb::dict& reply, const commands::Output& output) {
  const auto on_demand = [](const std::function<std::string()>& make) {
    return nb::cpp_function([make] { return python_text(make()); });
  };
  reply["notes"] = python_texts(output.notes);
  reply["text"] = on_demand(output.text);
  if (output.html) reply["html"] = on_demand(output.html);
  if (output.model != nullptr) reply["model"] = *output.model;
  if (output.log != nullptr) reply["log"] = *output.log;
  if (output.policy != nullptr && !output.policy->nodes.empty()) reply["policy"] = *output.policy;
  if (output.batch == nullptr) return;
  nb::list rows;
  for (const BatchRow& row : output.batch->rows)
    rows.append(python_value(report::Json::parse(row.json)));
  reply["rows"] = rows;
}

/// It fills in `reply`, even where the command then fails. `policy` is a `Policy` or an agent, and
/// `replayed` a witness's or a finding's JSON. Those and `show_line` may be None.
void run(const std::string& name, const nb::list& operands, const nb::dict& keywords,
         nb::dict reply, const nb::object& policy, nb::handle replayed, nb::handle show_line) {
  commands::Call call;
  if (nb::isinstance<Policy>(policy)) call.policy = nb::cast<Policy>(policy);
  if (!call.policy && !policy.is_none()) call.agent = agent_from(policy, reply);
  bool runs_python = call.agent != nullptr;
  for (const nb::handle operand : operands) {
    const auto plain = plain_argument(operand);
    runs_python = runs_python || !plain;
    call.operands.push_back(
        plain                              ? *plain
        : nb::hasattr(operand, "_logits")  ? AnySystem(scorer_from(nb::borrow(operand), reply))
        : nb::hasattr(operand, "draw_log") ? sampler_from(nb::borrow(operand), reply)
                                           : AnySystem(adapted(nb::borrow(operand), reply)));
  }
  call.holds_interpreter = runs_python;
  if (!replayed.is_none()) call.witness = parse_replayable(native_text(replayed), "the witness");
  const auto read = [&](commands::Syntax& syntax) {
    const nb::gil_scoped_acquire gil;
    set_keywords(name, keywords, syntax);
    return call;
  };
  bool goes_on = true;
  Stopwatch since_checked;
  const auto update = [&](const std::function<std::string()>& line) {
    if (!goes_on || since_checked.seconds() < kSecondsBetweenSignalChecks) return goes_on;
    const nb::gil_scoped_acquire gil;
    since_checked = {};
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (line && !show_line.is_none()) show_line(python_text(line()));
    } catch (const nb::python_error& error) {
      reply["raised"] = error.value();
      goes_on = false;
    }
    return goes_on;
  };
  const auto show = [&](const commands::Output& output) {
    const report::Json fields = output.fields();
    const nb::gil_scoped_acquire gil;
    reply.update(python_value(fields));
    fill_in(reply, output);
  };
  const commands::CommandEntry& entry = command_named(name);
  // With code in Python the interpreter shares the GIL as usual. Taking it back for every step
  // would wait on any other thread each time.
  std::optional<nb::gil_scoped_release> released;
  if (!runs_python) released.emplace();
  commands::Command command(name, {Spelling::kKeyword, read, update, show});
  entry.run(command);
}

/// For each option: its name, its type in Python, its choices, its default and its help.
nb::list describe_options(const std::string& name) {
  // By `Option::Kind`. A count is a float, so that it can be written as 1e6.
  constexpr std::array kTypes{"bool",
                              "float",
                              "float",
                              "int | str",
                              "Literal{}",
                              "str",
                              "Path",
                              "Sequence[str | int]",
                              "Sequence[float]",
                              "Sequence[Literal{}]"};
  nb::list list;
  command_named(name).inspect([&](const commands::Syntax& syntax) {
    for (const Option& option : syntax.distinct_options()) {
      list.append(nb::make_tuple(option.name(), kTypes[static_cast<std::size_t>(option.kind())],
                                 python_texts(option.choices()), option.text(),
                                 python_text(option.declaration().help)));
    }
  });
  return list;
}

}  // namespace

void define_commands(nb::module_& module) {
  module.def("run", run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("policy") = nb::none(),
             nb::arg("replayed") = nb::none(), nb::arg("show_line") = nb::none());
  module.def("options", describe_options);
}

}  // namespace tracegap::python

// The commands, called with Python's objects.
#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>

#include "python/native/python_simulator.hpp"

namespace tracegap::python {
namespace {

/// Often enough that Ctrl-C feels prompt, and seldom enough that other threads keep the GIL.
constexpr double kSecondsBetweenSignalChecks = 0.05;
/// A notebook is sent each line, so they come no quicker than can be read.
constexpr double kSecondsBetweenLines = 0.2;

/// A pair of an action and an observation, either of which may be None.
Step step_of(nb::handle pair) {
  const auto part = [](nb::handle name) { return name.is_none() ? "" : native_text(name); };
  return {part(nb::object(pair[0])), part(nb::object(pair[1]))};
}

/// Makes a result's text or its page, when it is called.
struct Rendering {
  std::function<std::string()> make;
};

class Caller {
 public:
  /// It fills in `reply`, even where the command then fails. `show_line` may be None.
  Caller(nb::dict reply, nb::object show_line)
      : reply_(std::move(reply)), show_line_(std::move(show_line)) {}

  /// `policy` is a `Policy` or an agent. `replayed` is a witness's steps, or a finding's JSON.
  void run(const commands::CommandEntry& entry, const nb::list& operands, const Keywords& keywords,
           const nb::object& policy, nb::handle replayed) {
    commands::Call call;
    for (const nb::handle operand : operands) call.operands.push_back(argument_for(operand));
    if (nb::isinstance<Policy>(policy)) {
      call.policy = nb::cast<Policy>(policy);
    } else if (!policy.is_none()) {
      call.agent = agent_from(policy, raised_);
    }
    if (nb::isinstance<nb::str>(replayed)) {
      call.witness = parse_replayable(native_text(replayed), "the finding");
    } else if (!replayed.is_none()) {
      std::vector<Step> trace;
      for (const nb::handle step : replayed) trace.push_back(step_of(step));
      call.witness = trace;
    }
    const auto read = [&](commands::Syntax& syntax) {
      keywords.apply_to(syntax);
      return call;
    };
    // With code in Python the interpreter shares the GIL as usual. Taking it back for every step
    // would wait on any other thread each time.
    std::optional<nb::gil_scoped_release> released;
    if (!runs_python_ && !call.agent) released.emplace();
    commands::Command command(entry.name,
                              {Spelling::kKeyword, read, std::bind_front(&Caller::update, this),
                               std::bind_front(&Caller::show, this)});
    entry.run(command);
  }

  /// What the user's code raised, or an interrupt, is passed on however the command ended.
  ~Caller() {
    if (raised_.is_valid()) PyDict_SetItemString(reply_.ptr(), "raised", raised_.ptr());
  }

 private:
  bool update(const std::function<std::string()>& line) {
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

  void show(const commands::Output& output) {
    const report::Json fields = output.fields();
    const nb::gil_scoped_acquire gil;
    reply_.update(python_value(fields));
    reply_["notes"] = python_texts(output.notes);
    reply_["text"] = Rendering{output.text};
    if (output.html) reply_["html"] = Rendering{output.html};
    if (output.model != nullptr) reply_["model"] = *output.model;
    if (output.log != nullptr) reply_["log"] = *output.log;
    if (output.policy != nullptr && !output.policy->nodes.empty())
      reply_["policy"] = *output.policy;
    if (output.batch == nullptr) return;
    nb::list rows;
    for (const BatchRow& row : output.batch->rows)
      rows.append(python_value(report::Json::parse(row.json)));
    reply_["rows"] = rows;
  }

  commands::Argument argument_for(nb::handle operand) {
    if (nb::isinstance<nb::str>(operand)) return native_text(operand);
    if (nb::isinstance<Model>(operand)) return AnySystem(nb::cast<Model>(operand));
    if (nb::isinstance<Log>(operand)) return AnySystem(nb::cast<Log>(operand));
    if (nb::isinstance<nb::list>(operand)) {
      commands::GivenSteps steps;
      for (const nb::handle step : operand) {
        using Given = commands::GivenSteps::value_type;
        steps.push_back(nb::isinstance<nb::str>(step) ? Given(native_text(step)) : step_of(step));
      }
      return steps;
    }
    runs_python_ = true;
    if (nb::hasattr(operand, "draw_log")) return sampler_from(nb::borrow(operand), raised_);
    return AnySystem(adapted(nb::borrow(operand), raised_));
  }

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

const commands::CommandEntry& command_named(const std::string& name) {
  const commands::CommandList& all = commands::all_commands();
  const auto entry = std::ranges::find(all, name, &commands::CommandEntry::name);
  if (entry == all.end()) throw nb::value_error("there is no such command");
  return *entry;
}

/// For each option: its name, its kind, its choices, its default and its help.
nb::list describe_options(const std::string& name) {
  constexpr std::array kKinds{"flag", "count", "real",  "size",  "choice",
                              "text", "path",  "names", "reals", "choices"};
  nb::list list;
  command_named(name).inspect([&](const commands::Syntax& syntax) {
    for (const Option& option : syntax.distinct_options()) {
      list.append(nb::make_tuple(option.name(), kKinds[static_cast<std::size_t>(option.kind())],
                                 python_texts(option.choices()), option.text(),
                                 python_text(option.declaration().help)));
    }
  });
  return list;
}

}  // namespace

void define_commands(nb::module_& module) {
  nb::class_<Rendering>(module, "Rendering").def("__call__", [](const Rendering& rendering) {
    return python_text(rendering.make());
  });
  module.def(
      "run",
      [](const std::string& name, const nb::list& operands, const nb::dict& keywords,
         const nb::dict& reply, const nb::object& policy, nb::handle replayed,
         const nb::object& show_line) {
        Caller(reply, show_line)
            .run(command_named(name), operands, {name, keywords}, policy, replayed);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("policy") = nb::none(),
      nb::arg("replayed") = nb::none(), nb::arg("show_line") = nb::none());
  module.def("options", describe_options);
}

}  // namespace tracegap::python

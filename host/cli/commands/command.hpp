// What the command line and Python share. A command is a function that declares its syntax, opens
// its operands, calls the public API, and shows the result.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "host/core/options.hpp"
#include "host/core/stopwatch.hpp"
#include "host/report/fields.hpp"
#include "tracegap/open.hpp"

namespace tracegap::commands {

enum ExitStatus { kNoDifference = 0, kDifferent = 1, kTrouble = 2 };

/// Each step as text for `parse_step`, or as it is.
using GivenSteps = std::vector<std::variant<std::string, Step>>;
/// The command line has only text. Python also has things in memory.
using Argument = std::variant<std::string, AnySystem, GivenSteps>;

struct Call {
  std::vector<Argument> operands;
  /// In place of the files that the options of these names would give.
  std::optional<Policy> policy{};
  std::optional<Replayable> witness{};
  /// A policy that only a program can give, for `compare`, `evaluate` or the replay of a finding.
  Agent agent{};
  /// If so, no other thread can call Python, as some logs' readers do.
  bool holds_interpreter = false;
};

struct Operand {
  enum class Count { kOne, kSome, kAny };
  /// No output may overwrite an input.
  enum class Role { kInput, kOutput, kOther };

  std::string name;
  std::string help;
  Count count = Count::kOne;
  Role role = Role::kInput;
};

inline Operand model_operand() {
  return {"model", "A model file"};
}

struct Syntax {
  std::vector<Operand> operands;
  /// They refer to the command's variables. Those that share a name are one option to the user.
  Options options;
  /// The help of the option `output`, if it has one; and that file's extensions, unless it is a
  /// model in any format.
  std::string_view output{};
  std::vector<std::string> extensions{};
  /// Accepted, so that another command's options can be repeated, but left out of the help.
  std::set<std::string> unlisted{};
  /// A choice that has no default here.
  std::string required{};
  /// A file that it reads beyond those that its operands and options name.
  std::function<std::filesystem::path()> other_input{};
  std::set<std::string> given{};

  /// Takes an `OptionValue`, or a list of them. Returns false if there is no such option.
  bool set(const std::string& name, const auto& value) {
    for (const Option& option : options) {
      if (option.name() != name) continue;
      option.set(value);
      given.insert(name);
    }
    return given.contains(name);
  }

  /// Each name once.
  [[nodiscard]] Options distinct_options() const;
};

/// What a command gives. Each form is made only if it is asked for. The functions own the result,
/// so they may be kept.
struct Output {
  std::function<std::string()> text;
  std::function<report::Json()> fields;
  std::vector<std::string> notes{};
  std::function<std::string()> html{};
  /// What a caller may want as it is.
  const Model* model = nullptr;
  const Log* log = nullptr;
  const Policy* policy = nullptr;
  const BatchResult* batch = nullptr;
};

/// Whoever runs a command: the terminal, or Python.
struct Frontend {
  Spelling spelling;
  /// Sets the caller's options, and gives the operands.
  std::function<Call(Syntax&)> read;
  /// Takes a line of progress if it wants one. Returns whether the run should go on.
  std::function<bool(const std::function<std::string()>& line)> update{};
  std::function<void(const Output&)> show{};
};

struct ResultFiles {
  TRACEGAP_OPTION(std::filesystem::path, policy_out, {}, .help = "Write the policy, as JSON");
  TRACEGAP_OPTION(std::filesystem::path, report, {}, .help = "Write the result as a page of HTML");
};

struct DetailOptions {
  TRACEGAP_OPTION(bool, details, false,
                  .help = "Add the learning curve and the node visits to the JSON");
};

/// The time limit came before the systems were open.
class OutOfTime : public Error {
  using Error::Error;
};

/// Puts every command's options in a message into a caller's spelling.
std::string respelled(std::string_view message, Spelling spelling);

/// One run of a command.
class Command {
 public:
  Command(std::string name, Frontend caller)
      : frontend(std::move(caller)), name_(std::move(name)) {}

  /// The groups' options with those for reading models; and the same with those for simulators.
  Options for_models(auto&... groups) {
    return without_simulator_options(options_of(groups..., opening.model));
  }
  Options for_systems(auto&... groups) { return options_of(groups..., opening); }

  /// A command calls this first. It reads the caller's arguments, and checks the outputs' names.
  void take(Syntax syntax);

  [[nodiscard]] bool was_given(const std::string& option) const { return given_.contains(option); }
  [[nodiscard]] const std::string& text_of(std::size_t operand) const;
  [[nodiscard]] double seconds() const { return stopwatch_.seconds(); }
  /// The `time_limit` that was given, if any, less the time so far; but never quite nothing.
  [[nodiscard]] std::optional<double> time_left() const;

  /// Makes `systems` of the first `count` operands. Files are read side by side, and each only
  /// once. A given `time_limit` ends the reading of a log and the wait for a program: `OutOfTime`.
  void open_systems(std::size_t count);
  /// The same, refusing any but models.
  std::vector<Model> open_models(std::size_t count);
  Model open_model() { return open_models(1)[0]; }

  /// Writes it to `output`, if that was given.
  void save(const Model& model);

  [[nodiscard]] std::string respelled(std::string_view message) const {
    return commands::respelled(message, frontend.spelling);
  }
  /// The notes from reading these systems, then a result's own, then the command's, all respelled.
  [[nodiscard]] std::vector<std::string> all_notes(const std::vector<AnySystem>& read,
                                                   const std::vector<std::string>& own = {}) const;

  /// `context` is what the result's text, fields and page take after the result itself.
  template <class Result, class... Context>
  Output output_of(const std::shared_ptr<Result>& result, const Context&... context) const;
  template <class Result>
  ExitStatus show(Result result, const auto&... context) const {
    deliver(output_of(std::make_shared<Result>(std::move(result)), context...));
    return kNoDifference;
  }
  /// Shows it, and writes the `files`.
  void deliver(const Output& shown) const;

  const Frontend frontend;
  Call call;
  OpenOptions opening;
  ResultFiles files;
  DetailOptions detail;
  std::filesystem::path output;
  std::vector<std::string> notes;
  std::vector<AnySystem> systems;

 private:
  void guard_outputs(const Syntax& syntax) const;

  std::string name_;
  std::set<std::string> given_;
  std::optional<double> time_limit_;
  Stopwatch stopwatch_;
};

template <class Result, class... Context>
Output Command::output_of(const std::shared_ptr<Result>& result, const Context&... context) const {
  const auto text = [=, spelling = frontend.spelling] {
    if constexpr (requires { report::as_text(*result, context...); }) {
      return commands::respelled(report::as_text(*result, context...), spelling);
    } else {
      return commands::respelled(report::as_text(*result), spelling);
    }
  };
  const auto fields = [=] {
    if constexpr (requires { report::fields_of(*result); }) {
      return report::fields_of(*result);
    } else {
      return report::fields_of(*result, std::get<sizeof...(Context) - 1>(std::tie(context...)));
    }
  };
  Output made{text, fields};
  if constexpr (requires { result->notes.size(); }) {
    made.notes = result->notes = all_notes(systems, result->notes);
  } else {
    made.notes = all_notes(systems);
  }
  if constexpr (requires { result->shortfall; }) result->shortfall = respelled(result->shortfall);
  if constexpr (requires { html_report(*result, context...); })
    made.html = [=] { return html_report(*result, context...); };
  if constexpr (requires { result->model; }) made.model = &result->model;
  if constexpr (requires { result->policy; }) made.policy = &result->policy;
  if constexpr (std::is_same_v<Result, Model>) made.model = result.get();
  if constexpr (std::is_same_v<Result, Log>) made.log = result.get();
  if constexpr (std::is_same_v<Result, BatchResult>) made.batch = result.get();
  return made;
}

struct CommandEntry {
  std::string name;
  std::string help;
  /// Its errors name options by their fields: see `respelled`.
  ExitStatus (*run)(Command& command);
  /// In the help, the purpose of this command and those that follow it.
  std::string heading{};

  /// Shows its syntax, with the options at their defaults, and runs nothing.
  void inspect(const std::function<void(const Syntax&)>& look) const;
};

using CommandList = std::vector<CommandEntry>;

const CommandList& all_commands();
CommandList comparing_commands();
CommandList batch_commands();
CommandList model_commands();
CommandList duality_commands();

ExitStatus status_of(Verdict verdict);

/// Throws `Error` if the operand is a simulator or a log.
void require_model(const Argument& operand);

}  // namespace tracegap::commands

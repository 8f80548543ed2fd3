// What the command line and Python share. A command opens its operands, calls the public API, and
// writes the files that its options name.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "host/core/options.hpp"
#include "host/core/stopwatch.hpp"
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
  std::optional<std::vector<Step>> witness{};
  /// A policy that only a program can give, for `compare`, `evaluate` or the replay of a finding.
  Agent agent{};
  /// The JSON of a finding, for `replay`.
  std::optional<std::string> finding{};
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

struct Syntax {
  std::string name;
  std::string help;
  std::vector<Operand> operands;
  /// They refer to the command's members. Those that share a name are one option to the user.
  Options options;
  /// Accepted, so that another command's options can be repeated, but left out of the help.
  std::set<std::string> unlisted{};
  /// Choices that have no default here.
  std::set<std::string> required{};

  /// Each name once.
  [[nodiscard]] Options distinct_options() const;
};

/// What a command gives. The texts are made only if they are asked for.
struct Output {
  std::function<std::string()> text;
  std::function<std::string()> json;
  std::vector<std::string> notes{};
  std::function<std::string()> html{};
  std::optional<Model> model{};
  const Policy* policy = nullptr;
  std::optional<Log> log{};
};

/// Whoever runs a command: the terminal, or Python.
class Frontend {
 public:
  Frontend() = default;
  Frontend(const Frontend&) = delete;
  Frontend& operator=(const Frontend&) = delete;
  virtual ~Frontend() = default;

  [[nodiscard]] virtual Spelling spelling() const = 0;
  /// Takes a line of progress if it wants one. Returns whether the run should go on.
  virtual bool update(const std::function<std::string()>& line) = 0;
  virtual void show(const Output& output) = 0;
};

/// It serves one run.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual Syntax syntax() = 0;

  /// Takes a text, or a list of names. Returns false if there is no such option.
  template <class Value>
  bool set(const std::string& name, const Value& value) {
    for (const Option& option : syntax().options) {
      if (option.name() != name) continue;
      option.set(value);
      given_.insert(name);
    }
    return was_given(name);
  }

  /// Errors name options by their fields: see `respelled`.
  ExitStatus run(const Call& call, Frontend& frontend);

 protected:
  virtual ExitStatus execute() = 0;
  /// Shows that the time limit came before the systems were open. By default that is an error.
  virtual void show_unopened(const std::string& reason);
  /// The files that it reads beyond those that its operands and options name.
  [[nodiscard]] virtual std::vector<std::filesystem::path> other_inputs() const { return {}; }

  [[nodiscard]] const Call& call() const { return *call_; }
  [[nodiscard]] Frontend& frontend() const { return *frontend_; }
  [[nodiscard]] double seconds() const { return stopwatch_.seconds(); }
  [[nodiscard]] bool was_given(const std::string& option) const { return given_.contains(option); }
  [[nodiscard]] const std::string& text_of(std::size_t operand) const;

  /// The groups' options with those for reading models; and the same with those for simulators.
  template <class... Groups>
  Options for_models(Groups&... groups) {
    return without_simulator_options(options_of(groups..., opening_.model));
  }
  template <class... Groups>
  Options for_systems(Groups&... groups) {
    return options_of(groups..., opening_);
  }
  Options for_a_model_or_log() { return options_of(opening_.model, opening_.log); }

  /// The `time_limit` that was given, if any, less the time so far; but never quite nothing.
  [[nodiscard]] std::optional<double> time_left() const;

  /// The first `count` operands. Files are read side by side, and each only once. A given
  /// `time_limit` ends the reading of a log and the wait for a program, and the command with it.
  [[nodiscard]] std::vector<AnySystem> open_systems(std::size_t count) const;
  /// The same, refusing simulators.
  [[nodiscard]] std::vector<Model> open_models(std::size_t count) const;
  [[nodiscard]] Model open_model() const { return open_models(1)[0]; }

  /// The notes from reading the systems and then these, in the caller's spelling.
  [[nodiscard]] std::vector<std::string> with_reading_notes(
      const std::vector<AnySystem>& systems, const std::vector<std::string>& notes = {}) const;
  /// Shows it in the caller's spelling.
  void show(Output output) const;

 private:
  void guard_outputs(const Syntax& syntax) const;

  OpenOptions opening_;
  std::set<std::string> given_;
  const Call* call_ = nullptr;
  Frontend* frontend_ = nullptr;
  std::optional<double> time_limit_;
  Stopwatch stopwatch_;
};

using Commands = std::vector<std::unique_ptr<Command>>;

Commands all_commands();
void add_comparing_commands(Commands& commands);
void add_batch_commands(Commands& commands);
void add_model_commands(Commands& commands);
void add_duality_commands(Commands& commands);

/// Puts every command's options in a message into a caller's spelling.
std::string respelled(std::string_view message, Spelling spelling);

ExitStatus status_of(Verdict verdict);

/// Throws `Error` if the operand is a simulator or a log.
void require_model(const Argument& operand);

}  // namespace tracegap::commands

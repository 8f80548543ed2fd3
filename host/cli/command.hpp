// What every command of the program has.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/api/options.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::cli {

enum ExitStatus { kNoDifference = 0, kDifferent = 1, kTrouble = 2 };

/// A positional argument. Just one of its two destinations is set.
struct Operand {
  std::string name;
  std::string help;
  std::string* one = nullptr;
  std::vector<std::string>* several = nullptr;
  bool required = true;
};

struct Syntax {
  std::string name;
  std::string help;
  std::vector<Operand> operands;
  std::vector<Flag> options;
};

/// What a command gives. The texts are made only if they are asked for.
struct Output {
  std::function<std::string()> text;
  std::function<std::string()> json;
  std::vector<std::string> notes{};
  std::function<std::string()> html{};
  std::optional<Model> model{};
};

/// Whoever runs a command: the terminal, or Python.
class Frontend {
 public:
  Frontend() = default;
  Frontend(const Frontend&) = delete;
  Frontend& operator=(const Frontend&) = delete;
  virtual ~Frontend() = default;

  /// The system that an operand stands for, if it is one in memory and not a file or a command.
  virtual std::optional<AnySystem> find(const std::string& /*operand*/) { return std::nullopt; }
  /// Takes a line of progress if it wants one. Returns whether the run should go on.
  virtual bool update(const std::function<std::string()>& line) = 0;
  virtual void show(const Output& output) = 0;
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// Its operands and options set this command's members. All commands also take `--json`.
  virtual Syntax syntax() = 0;
  virtual ExitStatus run(Frontend& frontend) = 0;

  /// The names of the options that the user gave.
  std::vector<std::string> given;

 protected:
  [[nodiscard]] bool was_given(const std::string& option) const;
  /// Adds the options that `open_model` follows.
  std::vector<Flag> with_reading_options(std::vector<Flag> options);
  /// Adds those that only matter to simulators.
  void add_simulator_options(std::vector<Flag>& options, Matching& matching);

  /// Files are read side by side, and a file that is named twice is read once.
  std::vector<AnySystem> open_systems(Frontend& frontend,
                                      const std::vector<std::string>& operands) const;
  /// The same, refusing simulators.
  std::vector<Model> open_models(Frontend& frontend,
                                 const std::vector<std::string>& operands) const;
  Model open_model(Frontend& frontend, const std::string& operand) const {
    return open_models(frontend, {operand})[0];
  }

  ReadOptions reading_;

 private:
  double timeout_ = ProcessOptions().timeout;
};

using Commands = std::vector<std::unique_ptr<Command>>;

Commands all_commands();
void add_comparing_commands(Commands& commands);
void add_batch_commands(Commands& commands);
void add_model_commands(Commands& commands);
void add_duality_commands(Commands& commands);

/// With options spelt as flags.
std::string with_flags(std::string_view message);

ExitStatus status_of(Verdict verdict);
std::string name_of(const AnySystem& system);

/// Puts the notes from reading the models in front.
void add_reading_notes(std::vector<std::string>& notes, const std::vector<AnySystem>& systems);

/// Finds out before a long run, not after it, that a file cannot be written or is one of the
/// inputs. An empty path passes.
void check_destination(const std::string& option, const std::string& path,
                       const std::vector<std::string>& inputs);

}  // namespace tracegap::cli

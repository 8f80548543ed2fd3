// What every command of the program has.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/run/options.hpp"
#include "tracegap/model.hpp"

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
  std::vector<Option> options;
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// Its operands and options set this command's members. All commands also take `--json`.
  virtual Syntax syntax() = 0;
  virtual ExitStatus run() = 0;

  bool json = false;
  /// The names of the options that the user gave.
  std::vector<std::string> given;

 protected:
  [[nodiscard]] bool was_given(const std::string& option) const;
};

using Commands = std::vector<std::unique_ptr<Command>>;

void add_comparing_commands(Commands& commands);
void add_model_commands(Commands& commands);

ExitStatus status_of(Verdict verdict);
void print_result(const std::string& text);
void print_notes(const std::vector<std::string>& notes);

/// Puts the notes from reading the models in front.
void add_reading_notes(std::vector<std::string>& notes, const std::vector<Model>& models);

/// Finds out before a long run, not after it, that a file cannot be written or is one of the
/// inputs. An empty path passes.
void check_destination(const std::string& option, const std::string& path,
                       const std::vector<std::string>& inputs);

}  // namespace tracegap::cli

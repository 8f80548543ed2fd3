#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/cli/commands/command.hpp"
#include "tracegap/output.hpp"

namespace tracegap::commands {

/// A command on one model, which may write one file.
class ModelCommand : public Command {
 protected:
  static Operand model_operand() { return {"model", "A model file"}; }

  /// The options, after an `output` with this help.
  Options with_output(std::string_view help, Options options);

  /// Of the output, which must be one of these if there is one. Throws `Error`.
  std::string checked_extension(const std::vector<std::string>& allowed);
  /// Throws `Error` unless the output, if there is one, can hold a model.
  void check_model_output() const;
  /// Returns the notes, with those from writing.
  [[nodiscard]] std::vector<std::string> write_model_output(
      const Model& model, std::vector<std::string> notes = {}) const;

  /// Shows a result that has no notes of its own.
  template <class Result>
  void show_plainly(const Model& model, const Result& result,
                    const std::optional<Model>& made = {}) {
    show({.text = [&] { return report::as_text(result); },
          .json = [&] { return report::as_json(result); },
          .notes = with_reading_notes({model}),
          .model = made});
  }

  std::filesystem::path output_;
};

std::unique_ptr<Command> refine_command();

}  // namespace tracegap::commands

#pragma once

#include "host/cli/commands/command.hpp"

namespace tracegap::cli {

/// Thrown where the arguments ask only for this text: the help, or the version.
struct HelpWanted : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The one that the arguments name. These throw `Error` or `HelpWanted`.
const commands::CommandEntry& chosen_command(const std::vector<std::string>& arguments);
/// Sets the chosen command's options, and `json`.
commands::Call parse_arguments(const std::vector<std::string>& arguments, commands::Syntax& syntax,
                               bool& json);

}  // namespace tracegap::cli

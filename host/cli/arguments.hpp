#pragma once

#include "host/cli/command.hpp"

namespace tracegap::cli {

/// Returns the command that was named, with its members set, or null after printing the help or the
/// version. Throws `Error`.
Command* parse_arguments(const Commands& commands, int argc, const char* const* argv);

}  // namespace tracegap::cli

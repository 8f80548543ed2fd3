#pragma once

#include "host/cli/command.hpp"

namespace tracegap::cli {

struct Request {
  /// With its members set. It is null where there is only `help`, or the version, to print.
  Command* command = nullptr;
  bool json = false;
  std::string help{};
};

/// Throws `Error`.
Request parse_arguments(const Commands& commands, const std::vector<std::string>& arguments);

}  // namespace tracegap::cli

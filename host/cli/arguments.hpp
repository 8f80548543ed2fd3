#pragma once

#include "host/cli/commands/command.hpp"

namespace tracegap::cli {

struct Request {
  /// With its options set. It is null where there is only `help`, or the version, to print.
  commands::Command* command = nullptr;
  commands::Call call{};
  bool json = false;
  std::string help{};
};

/// Throws `Error`.
Request parse_arguments(const commands::Commands& commands,
                        const std::vector<std::string>& arguments);

}  // namespace tracegap::cli

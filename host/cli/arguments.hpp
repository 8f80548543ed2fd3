// The command line, parsed.
#pragma once

#include <string>
#include <variant>

#include "tracegap/compare.hpp"

namespace tracegap::cli {

struct CompareCommand {
  std::string first;
  std::string second;
  CompareOptions options;
  std::string policy_out;
  bool json = false;
};

struct InfoCommand {
  std::string model;
  bool json = false;
};

struct SelftestCommand {
  bool json = false;
};

/// `--help` or `--version`.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<CompareCommand, InfoCommand, SelftestCommand, PrintCommand>;

/// Throws `Error`.
Command parse_arguments(int argc, const char* const* argv);

}  // namespace tracegap::cli

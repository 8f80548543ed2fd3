#include "host/cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <sstream>

#include "tracegap/error.hpp"

namespace tracegap::cli {
namespace {

CLI::App* add_command(CLI::App& program, Command& command, bool& json) {
  const Syntax syntax = command.syntax();
  CLI::App* app = program.add_subcommand(syntax.name, syntax.help);
  for (const Operand& operand : syntax.operands) {
    CLI::Option* added =
        operand.one != nullptr
            ? app->add_option(operand.name, *operand.one, operand.help)
            : app->add_option(operand.name, *operand.several, operand.help)->take_all();
    added->required(operand.required)->type_name("");
  }
  for (const Flag& option : syntax.options) {
    const auto set = [&command, option](const std::string& text) {
      command.given.push_back(option.name);
      option.set(text);
    };
    if (option.placeholder.empty()) {
      app->add_flag_callback(option.name, [set] { set("true"); }, option.help);
    } else {
      app->add_option_function<std::string>(option.name, set, option.help)
          ->option_text(option.placeholder);
    }
  }
  app->add_flag_callback("--json", [&json] { json = true; }, "Print one JSON object");
  return app;
}

}  // namespace

Request parse_arguments(const Commands& commands, const std::vector<std::string>& arguments) {
  bool json = false;
  CLI::App program("diff for stochastic systems", "tracegap");
  program.set_version_flag("--version", "tracegap " TRACEGAP_VERSION);
  program.footer("Exit status: 0 no difference found, 1 different, 2 trouble.");
  program.require_subcommand(0, 1);
  program.option_defaults()->take_last();
  std::vector<CLI::App*> apps;
  for (const auto& command : commands) apps.push_back(add_command(program, *command, json));

  try {
    program.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    program.exit(request, text, text);
    return {.help = text.str()};
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw Error(fmt::format("{}. See 'tracegap {}--help'.", error.what(),
                            chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  for (std::size_t i = 0; i < apps.size(); ++i) {
    if (apps[i]->parsed()) return {commands[i].get(), json};
  }
  throw Error(
      "no command was given. Try 'tracegap compare A.pomdp B.pomdp', or 'tracegap --help'.");
}

}  // namespace tracegap::cli

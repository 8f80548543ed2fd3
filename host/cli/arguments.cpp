#include "host/cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "host/core/spelling.hpp"
#include "tracegap/error.hpp"

namespace tracegap::cli {
namespace {

using commands::Command;
using commands::Operand;

std::string placeholder_of(const Option& option) {
  switch (option.kind()) {
    case Option::Kind::kChoice:
      return std::string(option.declaration().choices);
    case Option::Kind::kCount:
      return "N";
    case Option::Kind::kReal:
      return option.declaration().unit == option::Unit::kSeconds ? "SECONDS" : "X";
    case Option::Kind::kSize:
      return "SIZE";
    case Option::Kind::kPath:
      return "FILE";
    case Option::Kind::kNames:
    case Option::Kind::kChoices:
      return "A,B,...";
    case Option::Kind::kReals:
      return "X,Y,...";
    default:
      return "NAME";
  }
}

CLI::Option* add_option(CLI::App& app, Command& command, const Option& option, bool has_default) {
  const std::string& name = option.name();
  const std::string flag = spelled(name, Spelling::kFlag);
  const std::string flags = flag.starts_with("--") ? flag : fmt::format("{},--{}", flag, name);
  const auto set = [&command, name](const std::string& text) { command.set(name, text); };
  std::string help(option.declaration().help);
  if (option.kind() == Option::Kind::kFlag)
    return app.add_flag_callback(flags, [set] { set("true"); }, help);
  if (has_default && !option.text().empty()) help += fmt::format(" ({})", option.text());
  return app.add_option_function<std::string>(flags, set, help)
      ->option_text(placeholder_of(option));
}

CLI::App* add_command(CLI::App& program, Command& command, Request& request) {
  const commands::Syntax syntax = command.syntax();
  CLI::App* app = program.add_subcommand(syntax.name, syntax.help);
  const auto take = [&request](const std::string& text) {
    request.call.operands.emplace_back(text);
  };
  const auto take_all = [take](const CLI::results_t& texts) {
    std::ranges::for_each(texts, take);
    return true;
  };
  for (const Operand& operand : syntax.operands) {
    CLI::Option* added = app->add_option(operand.name, CLI::callback_t(take_all), operand.help);
    if (operand.count != Operand::Count::kOne)
      added->expected(1, -1)->allow_extra_args()->take_all();
    added->required(operand.count != Operand::Count::kAny)->type_name("");
  }
  for (const Option& option : syntax.distinct_options()) {
    CLI::Option* added =
        add_option(*app, command, option, !syntax.required.contains(option.name()));
    if (syntax.unlisted.contains(option.name())) added->group("");
  }
  app->add_flag_callback("--json", [&request] { request.json = true; }, "Print one JSON object");
  return app;
}

}  // namespace

Request parse_arguments(const commands::Commands& commands,
                        const std::vector<std::string>& arguments) {
  Request request;
  CLI::App program("diff for stochastic systems", "tracegap");
  program.set_version_flag("--version", "tracegap " TRACEGAP_VERSION);
  program.footer("Exit status: 0 no difference found, 1 different, 2 trouble.");
  program.require_subcommand(0, 1);
  program.option_defaults()->take_last();
  std::vector<CLI::App*> apps;
  for (const auto& command : commands) apps.push_back(add_command(program, *command, request));

  try {
    program.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& success) {
    std::ostringstream text;
    program.exit(success, text, text);
    return {.help = text.str()};
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw Error(fmt::format("{}. See 'tracegap {}--help'.", error.what(),
                            chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  for (std::size_t i = 0; i < apps.size(); ++i) {
    if (!apps[i]->parsed()) continue;
    request.command = commands[i].get();
    return request;
  }
  throw Error(
      "no command was given. Try 'tracegap compare A.pomdp B.pomdp', or 'tracegap --help'.");
}

}  // namespace tracegap::cli

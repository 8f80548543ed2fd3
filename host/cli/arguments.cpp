#include "host/cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"

namespace tracegap::cli {
namespace {

using commands::Operand;

constexpr std::string_view kFirstStep = "Try 'tracegap diff FIRST SECOND', or 'tracegap --help'.";

std::string placeholder_of(const Option& option) {
  if (option.declaration().unit == option::Unit::kSeconds) return "SECONDS";
  if (option.kind() == Option::Kind::kChoice) return std::string(option.declaration().choices);
  // By `Option::Kind`.
  return std::array{"", "N", "X", "SIZE", "", "NAME", "FILE", "A,B,...", "X,Y,...", "A,B,..."}
      [static_cast<std::size_t>(option.kind())];
}

CLI::Option* add_option(CLI::App& app, commands::Syntax& syntax, const Option& option) {
  const std::string& name = option.name();
  const std::string flag = spelled(name, Spelling::kFlag);
  const std::string flags = flag.starts_with("--") ? flag : fmt::format("{},--{}", flag, name);
  const auto set = [&syntax, name](const std::string& text) { syntax.set(name, text); };
  std::string help(option.declaration().help);
  if (option.kind() == Option::Kind::kFlag)
    return app.add_flag_callback(flags, [set] { set("true"); }, help);
  if (name != syntax.required && !option.text().empty())
    help += fmt::format(" ({})", option.text());
  return app.add_option_function<std::string>(flags, set, help)
      ->type_name("value")
      ->option_text(placeholder_of(option));
}

/// `app` is the chosen command, or else the program.
std::string fault_in(const CLI::App& app, const CLI::ParseError& error) {
  // CLI11 would list every word that is left over, backwards. The first is the one at fault.
  std::vector<std::string> left = app.remaining();
  std::erase(left, "--");
  if (left.empty()) return fmt::format("{}.", error.what());
  const std::string& word = left.front();
  std::string fault = app.get_parent() == nullptr ? "is not a command."
                      : word.starts_with('-')     ? "is not an option here."
                                                  : "is one argument too many.";
  const auto suggest = [&](const auto* known) {
    if (word.size() > 1 && one_letter_apart(known->get_name(), word.substr(0, word.find('='))))
      fault += fmt::format(" Did you mean '{}'?", known->get_name());
  };
  std::ranges::for_each(app.get_subcommands({}), suggest);
  std::ranges::for_each(app.get_options(), suggest);
  return fmt::format("'{}' {}", word, fault);
}

/// `describe` gives a command its operands and options. Only the chosen one needs them.
void parse(const std::vector<std::string>& arguments,
           const std::function<void(CLI::App&)>& describe) {
  CLI::App program(
      "diff for stochastic systems. To find out whether two behave differently, run\n\n"
      "  tracegap diff FIRST SECOND\n\n"
      "Each is a model file, a log, or exec:COMMAND for a live simulator.\n",
      "tracegap");
  program.set_version_flag("--version", "tracegap " TRACEGAP_VERSION);
  program.footer("Exit status: 0 no difference found, 1 different, 2 trouble.");
  program.require_subcommand(0, 1);
  program.option_defaults()->take_last();
  std::string heading;
  for (const auto& entry : commands::all_commands()) {
    if (!entry.heading.empty()) heading = entry.heading;
    program.add_subcommand(entry.name, entry.help)->group(heading);
  }
  describe(program);
  try {
    program.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& success) {
    std::ostringstream text;
    program.exit(success, text, text);
    throw HelpWanted(text.str());
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    if (chosen.empty()) throw Error(fmt::format("{} {}", fault_in(program, error), kFirstStep));
    const std::string name = "tracegap " + chosen.front()->get_name();
    throw Error(fmt::format("{} {}. See '{} --help'.", fault_in(*chosen.front(), error),
                            trimmed(CLI::Formatter().make_usage(chosen.front(), name)), name));
  }
}

}  // namespace

const commands::CommandEntry& chosen_command(const std::vector<std::string>& arguments) {
  const commands::CommandList& all = commands::all_commands();
  for (const std::string& argument : arguments) {
    const auto entry = std::ranges::find(all, argument, &commands::CommandEntry::name);
    if (entry != all.end()) return *entry;
  }
  parse(arguments, [](CLI::App& /*program*/) {});
  throw Error(fmt::format("no command was given. {}", kFirstStep));
}

commands::Call parse_arguments(const std::vector<std::string>& arguments, commands::Syntax& syntax,
                               bool& json) {
  commands::Call call;
  const CLI::callback_t take = [&call](const CLI::results_t& texts) {
    call.operands.insert(call.operands.end(), texts.begin(), texts.end());
    return true;
  };
  parse(arguments, [&](CLI::App& program) {
    CLI::App& app = *program.get_subcommand(chosen_command(arguments).name);
    for (const Operand& operand : syntax.operands) {
      CLI::Option* added = app.add_option(operand.name, take, operand.help);
      if (operand.count != Operand::Count::kOne)
        added->expected(1, -1)->allow_extra_args()->take_all();
      added->required(operand.count != Operand::Count::kAny)->type_name("");
    }
    Options options = syntax.distinct_options();
    std::ranges::stable_sort(options, {}, [](auto& each) { return each.declaration().serves; });
    for (const Option& option : options) {
      CLI::Option* added = add_option(app, syntax, option);
      if (const std::string_view kinds = option.declaration().serves; !kinds.empty())
        added->group(fmt::format("Options for {}", kinds));
      if (syntax.unlisted.contains(option.name())) added->group("");
    }
    app.add_flag_callback("--json", [&json] { json = true; }, "Print one JSON object");
  });
  return call;
}

}  // namespace tracegap::cli

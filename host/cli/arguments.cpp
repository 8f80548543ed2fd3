#include "host/cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <limits>
#include <sstream>
#include <utility>

#include "host/cli/option_values.hpp"
#include "tracegap/error.hpp"

namespace tracegap::cli {
namespace {

/// Adds an option whose text `read(name, text)` turns into its value.
template <class Value, class Read>
CLI::Option* add_value(CLI::App& app, const std::string& name, const std::string& placeholder,
                       Value& value, Read read, const std::string& help) {
  const auto store = [&value, name, read](const std::string& text) { value = read(name, text); };
  return app.add_option_function<std::string>(name, store, help)->option_text(placeholder);
}

template <class Count>
Count read_count(const std::string& name, const std::string& text) {
  return static_cast<Count>(parse_count(name, text, std::numeric_limits<Count>::max()));
}

Device read_device(const std::string& name, const std::string& text) {
  return std::array{Device::kAuto, Device::kCpu,
                    Device::kCuda}[parse_choice(name, text, {"auto", "cpu", "cuda"})];
}

Match read_match(const std::string& name, const std::string& text) {
  return std::array{Match::kNames, Match::kIndex}[parse_choice(name, text, {"names", "index"})];
}

void add_matching_options(CLI::App& app, Matching& matching) {
  add_value(app, "--match", "names|index", matching.match, read_match,
            "Pair actions and observations by name (the default) or by position");
  app.add_flag("--common-actions", matching.common_actions, "Use only the actions that both have");
  app.add_flag("--observe-rewards", matching.observe_rewards,
               "Make the reward part of the observation");
  add_value(app, "--observations", "A,B,...", matching.observations, parse_list,
            "Tell only these observations apart, and pool the rest");
}

void add_compare_options(CLI::App& app, CompareCommand& command) {
  CompareOptions& options = command.options;
  app.add_option("first", command.first, "A model file")->required()->type_name("FILE");
  app.add_option("second", command.second, "The model to compare it with")
      ->required()
      ->type_name("FILE");
  add_value(app, "--horizon", "N", options.horizon, read_count<std::uint32_t>,
            fmt::format("The most actions in a test ({})", options.horizon));
  add_value(app, "--gamma", "X", options.gamma, parse_real,
            fmt::format("The discount on later steps ({})", options.gamma));
  add_value(app, "--episodes", "N", options.episodes, read_count<std::uint64_t>,
            "The whole budget, at four processes an episode (1e6)");
  add_value(app, "--alpha", "X", options.alpha, parse_real,
            fmt::format("The chance of a false alarm ({})", options.alpha));
  add_value(app, "--seed", "N", options.seed, read_count<std::uint64_t>,
            "The same seed gives the same answer on every device (0)");
  app.add_flag("--early-stop", options.early_stop,
               "Stop as soon as a difference is certain enough");
  add_matching_options(app, options.matching);
  add_value(app, "--device", "auto|cpu|cuda", options.device, read_device,
            "Where to run (auto: a GPU if there is one)");
  add_value(app, "--threads", "N", options.threads, read_count<unsigned>,
            "The most CPU threads (0: all cores)");
  add_value(app, "--max-memory", "SIZE", options.max_memory, parse_size,
            "Stop growing the tree in time to stay under this (1G)");
  app.add_option("--policy-out", command.policy_out, "Write the learned policy as JSON")
      ->option_text("FILE");
}

void add_json_flag(CLI::App& app, bool& json) {
  app.add_flag("--json", json, "Print one JSON object");
}

}  // namespace

Command parse_arguments(int argc, const char* const* argv) {
  CLI::App app("diff for stochastic systems", "tracegap");
  app.set_version_flag("--version", "tracegap " TRACEGAP_VERSION);
  app.footer("Exit status: 0 no difference found, 1 different, 2 trouble.");
  app.require_subcommand(0, 1);
  app.option_defaults()->take_last();

  CompareCommand compare;
  CLI::App& compare_app = *app.add_subcommand(
      "compare", "Say whether two models behave differently, by how much, and which test shows it");
  add_compare_options(compare_app, compare);
  add_json_flag(compare_app, compare.json);

  InfoCommand info;
  CLI::App& info_app = *app.add_subcommand("info", "Check a model file and describe it");
  info_app.add_option("model", info.model, "A model file")->required()->type_name("FILE");
  add_json_flag(info_app, info.json);

  SelftestCommand selftest;
  CLI::App& selftest_app =
      *app.add_subcommand("selftest", "Check that every back end here gives the same counts");
  add_json_flag(selftest_app, selftest.json);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text, text);
    return PrintCommand{text.str()};
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw Error(fmt::format("{}. See 'tracegap {}--help'.", error.what(),
                            chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  if (compare_app.parsed()) return compare;
  if (info_app.parsed()) return info;
  if (selftest_app.parsed()) return selftest;
  throw Error(
      "no command was given. Try 'tracegap compare A.pomdp B.pomdp', or 'tracegap --help'.");
}

}  // namespace tracegap::cli

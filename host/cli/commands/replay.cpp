// The command that tries a witness or a finding on fresh episodes.
#include "host/cli/commands/pair_command.hpp"
#include "host/cli/commands/watch.hpp"
#include "host/core/checks.hpp"

namespace tracegap::commands {
namespace {

struct WitnessOptions {
  TRACEGAP_OPTION(std::filesystem::path, witness, {},
                  .help = "The JSON of a result, or of its witness or its finding",
                  .is_input = true);
};

class ReplayCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    Syntax syntax{"replay", "Try a witness or a finding on fresh episodes",
                  pair_operands(kModelOrCommand),
                  for_systems(input_, options_, tester_, files_, detail_)};
    for (const Option& option :
         without(options_of(options_, detail_),
                 {"episodes", "alpha", "seed", "steps", "time_limit", "atol", "rtol"}))
      syntax.unlisted.insert(option.name());
    for (const Option& option : options_of(options_.matching)) syntax.unlisted.erase(option.name());
    return syntax;
  }

 private:
  ExitStatus execute() override {
    return std::visit([this](const auto& given) { return try_again(given); }, what_was_given());
  }

  [[nodiscard]] Replayable what_was_given() const {
    if (const auto& finding = call().finding) return parse_replayable(*finding, "the finding");
    if (const auto& trace = call().witness) return *trace;
    require(was_given("witness"),
            "replay needs `witness=FILE`, with the output of 'tracegap compare --json'.");
    return read_replayable(input_.witness);
  }

  template <class Test>
  Replay replayed(const std::vector<AnySystem>& systems, const Test& test) {
    options_.time_limit = time_left();
    Replay result = replay(systems[0], systems[1], test, watched(options_, frontend()));
    result.shortfall = respelled(result.shortfall, frontend().spelling());
    return result;
  }

  ExitStatus try_again(const std::vector<Step>& trace) {
    // A single trace needs far fewer episodes than a search.
    options_.episodes = options_.episodes.value_or(10'000);
    const std::vector<AnySystem> systems = open_systems(2);
    const Replay result = replayed(systems, trace);
    std::vector<std::string> actions;
    for (const Step& step : trace) {
      if (!step.action.empty()) actions.push_back(step.action);
    }
    const Policy policy = action_sequence(actions);
    const Subjects subjects = subjects_of(systems);
    show_and_write({.text = [&] { return report::as_text(result, subjects); },
                    .json = [&] { return report::as_json(result); },
                    .notes = with_reading_notes(systems),
                    .html = [&] { return html_report(result, subjects, trace); },
                    .policy = &policy});
    return status_of(result.verdict);
  }

  ExitStatus try_again(const TransitionFinding& finding) {
    require(files_.policy_out.empty(),
            "`policy_out` needs a witness, and this is a finding. Its JSON keeps its own testers.");
    check_policy_out(options_);
    const std::vector<AnySystem> systems = open_systems(2);
    options_.agent = given_agent(tester_, systems[0]);
    const Replay result = replayed(systems, finding.rule);
    const Subjects subjects = subjects_of(systems);
    show_and_write({.text = [&] { return report::as_text(result, subjects, finding); },
                    .json = [&] { return report::as_json(result); },
                    .notes = with_reading_notes(systems),
                    .html = [&] { return html_report(result, subjects, finding); }});
    return status_of(result.verdict);
  }

  WitnessOptions input_;
  CompareOptions options_;
  TesterOptions tester_;
};

}  // namespace

std::unique_ptr<Command> replay_command() {
  return std::make_unique<ReplayCommand>();
}

}  // namespace tracegap::commands

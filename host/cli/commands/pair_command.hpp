// What the commands on two systems share.
#pragma once

#include <future>
#include <type_traits>

#include "host/cli/commands/command.hpp"
#include "tracegap/output.hpp"

namespace tracegap::commands {

struct ResultFiles {
  TRACEGAP_OPTION(std::filesystem::path, policy_out, {}, .help = "Write the policy, as JSON");
  TRACEGAP_OPTION(std::filesystem::path, report, {}, .help = "Write the result as a page of HTML");
};

struct DetailOptions {
  TRACEGAP_OPTION(bool, details, false,
                  .help = "Add the learning curve and the node visits to the JSON");
};

struct TesterOptions {
  TRACEGAP_OPTION(std::filesystem::path, policy, {},
                  .help = "One more tester for the critic: a policy of ours, or a list of actions",
                  .for_simulators = true, .is_input = true);
};

inline constexpr const char* kModelOrCommand =
    "A model file, a log, or exec:COMMAND for a live simulator";

std::vector<Operand> pair_operands(const std::string& kind);
Subjects subjects_of(const std::vector<AnySystem>& systems, const std::string& policy = "");

template <class Result>
ExitStatus status_of_result(const Result& result) {
  if constexpr (requires { result.decided; }) {
    if (!result.decided) return kTrouble;
  }
  return status_of(result.verdict);
}

class PairCommand : public Command {
 protected:
  template <class Result, class Settings>
  ExitStatus finish(Result result, const std::vector<AnySystem>& systems, const Settings& options,
                    const std::string& policy = "") {
    // A user of the command waits for the files to be read, too.
    result.seconds = seconds();
    result.notes = with_reading_notes(systems, result.notes);
    if constexpr (requires { result.shortfall; })
      result.shortfall = respelled(result.shortfall, frontend().spelling());
    const Subjects subjects = subjects_of(systems, policy);
    Output output{[&] { return report::as_text(result, subjects, options); },
                  [&] { return report::as_json(result, options); }, result.notes};
    if constexpr (std::is_same_v<Result, Comparison>)
      output.json = [&] { return report::as_json(result, options, detail_.details); };
    if constexpr (requires { result.policy; }) {
      output.html = [&] { return html_report(result, subjects, options); };
      output.policy = &result.policy;
    }
    if constexpr (std::is_same_v<Result, Comparison>) {
      if (result.method == Method::kTransitions) note_no_policy(output);
    }
    if constexpr (std::is_same_v<Result, Diff>) {
      if (result.comparison && result.comparison->method == Method::kTransitions)
        note_no_policy(output);
    }
    show_and_write(output);
    return status_of_result(result);
  }

  void show_and_write(const Output& output);

  /// A result with no verdict, and its systems' names.
  [[nodiscard]] Comparison unopened(const std::string& reason) const;
  [[nodiscard]] Subjects operand_names() const;
  /// Says why `policy_out`, if it was given, is not written.
  void note_no_policy(Output& output) const;

  /// Shows the result so far if a simulator fails.
  template <class Run>
  auto guarded(const std::vector<AnySystem>& systems, const CompareOptions& options, Run run_it) {
    try {
      return run_it();
    } catch (const SimulatorError& error) {
      finish(error.so_far(), systems, options);
      throw;
    }
  }

  /// Starts the GPU while the systems are opened, if the options ask for it, or leave the choice
  /// and it `is_likely`. Keep the result until the run has ended.
  [[nodiscard]] static std::future<void> start_gpu_for(const CompareOptions& options,
                                                       bool is_likely = false);
  /// Whether the operands are model files that are large enough for a GPU to search them.
  [[nodiscard]] bool has_large_models() const;

  void check_policy_out(const CompareOptions& options) const;
  /// The caller's own tester, or none.
  [[nodiscard]] Agent given_agent(const TesterOptions& tester, const AnySystem& first) const;

  ResultFiles files_;
  DetailOptions detail_;
};

std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> replay_command();

}  // namespace tracegap::commands

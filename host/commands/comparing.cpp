// The commands that put two systems side by side.
#include <fmt/format.h>

#include <algorithm>
#include <type_traits>

#include "host/base/checks.hpp"
#include "host/base/files.hpp"
#include "host/commands/command.hpp"
#include "host/commands/watch.hpp"
#include "tracegap/output.hpp"

namespace tracegap::commands {
namespace {

struct ResultFiles {
  TRACEGAP_OPTION(std::filesystem::path, policy_out, {}, .help = "Write the policy, as JSON");
  TRACEGAP_OPTION(std::filesystem::path, report, {}, .help = "Write the result as a page of HTML");
};

struct DetailOptions {
  TRACEGAP_OPTION(bool, details, false,
                  .help = "Add the learning curve and the node visits to the JSON");
};

struct PolicyOptions {
  TRACEGAP_OPTION(std::filesystem::path, policy, {},
                  .help = "Ours, a list of actions, a .pg or .alpha file, or SARSOP's XML",
                  .is_input = true);
  TRACEGAP_OPTION(std::optional<std::size_t>, start_node, {},
                  .help = "Where a policy graph begins");
  TRACEGAP_OPTION(bool, exact, false, .help = "Work it out from the models instead of simulating");
};

struct WitnessOptions {
  TRACEGAP_OPTION(std::filesystem::path, witness, {},
                  .help = "The JSON of a result, or of its witness", .is_input = true);
};

constexpr const char* kModelOrCommand = "A model file, or exec:COMMAND for a live simulator";

std::vector<Operand> pair_operands(const std::string& kind) {
  return {{"first", kind}, {"second", "The one to compare it with"}};
}

/// Two versions of a simulator often go by one name.
Subjects subjects_of(const std::vector<AnySystem>& systems, const std::string& policy = "") {
  const std::string first = name_of(systems[0]);
  const std::string second = systems.size() == 2 ? name_of(systems[1]) : "a candidate";
  if (first != second) return {first, second, policy};
  return {first + " (first)", second + " (second)", policy};
}

template <class Result>
ExitStatus status_of_result(const Result& result) {
  if constexpr (std::is_same_v<Result, Bounds>) {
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
    const Subjects subjects = subjects_of(systems, policy);
    Output output{[&] { return report::as_text(result, subjects, options); },
                  [&] { return report::as_json(result, options); }, result.notes};
    if constexpr (std::is_same_v<Result, Comparison>)
      output.json = [&] { return report::as_json(result, options, detail_.details); };
    if constexpr (requires { result.policy; }) {
      output.html = [&] { return html_report(result, subjects, options); };
      output.policy = &result.policy;
    }
    show_and_write(output);
    return status_of_result(result);
  }

  void show_and_write(const Output& output) {
    show(output);
    // A run that was stopped before it began has no policy, and must not replace an earlier one.
    if (!files_.policy_out.empty() && !output.policy->nodes.empty())
      write_policy(*output.policy, files_.policy_out);
    if (!files_.report.empty()) write_file(files_.report, output.html());
  }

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

  ResultFiles files_;
  DetailOptions detail_;
};

class CompareCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"compare",
            "Say whether two systems behave differently, by how much, and which test shows it",
            pair_operands(kModelOrCommand), for_systems(options_, files_, detail_)};
  }

 private:
  ExitStatus execute() override {
    const std::vector<AnySystem> systems = open_systems(2);
    const auto run_it = [&] {
      return compare(systems[0], systems[1], watched(options_, frontend()));
    };
    return finish(guarded(systems, options_, run_it), systems, options_);
  }

  CompareOptions options_;
};

class ExactCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"exact", "Work out certain bounds on the divergence from the two models",
            pair_operands("A model file"), for_models(options_, files_)};
  }

 private:
  ExitStatus execute() override {
    const std::vector<Model> models = open_models(2);
    return finish(exact(models[0], models[1], watched(options_, frontend())),
                  {models[0], models[1]}, options_);
  }

  ExactOptions options_;
};

class EquivCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"equiv", "Prove two models equivalent, or give a shortest test that separates them",
            pair_operands("A model file"), for_models(options_)};
  }

 private:
  ExitStatus execute() override {
    const std::vector<Model> models = open_models(2);
    options_.on_progress = stop_on_request(frontend());
    return finish(equiv(models[0], models[1], options_), {models[0], models[1]}, options_);
  }

  EquivOptions options_;
};

class ReplayCommand final : public PairCommand {
 public:
  /// A single trace needs far fewer episodes than a search.
  ReplayCommand() { options_.episodes = 10'000; }

  Syntax syntax() override {
    Syntax syntax{"replay", "Try a witness on fresh episodes, --episodes of each system",
                  pair_operands(kModelOrCommand), for_systems(input_, options_, files_, detail_)};
    for (const Option& option :
         without(options_of(options_, detail_), {"episodes", "alpha", "seed"}))
      syntax.unlisted.insert(option.name());
    for (const Option& option : options_of(options_.matching)) syntax.unlisted.erase(option.name());
    return syntax;
  }

 private:
  ExitStatus execute() override {
    const std::optional<std::vector<Step>>& given = call().witness;
    require(given || was_given("witness"),
            "replay needs `witness=FILE`, with the output of 'tracegap compare --json'.");
    const std::vector<Step> trace = given ? *given : read_witness(input_.witness);
    const std::vector<AnySystem> systems = open_systems(2);
    const Replay result = replay(systems[0], systems[1], trace, watched(options_, frontend()));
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

  WitnessOptions input_;
  CompareOptions options_;
};

class EvaluateCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"evaluate",
            "Say whether a given policy sees the same world in other systems, and rank them",
            {{"first", "The model that the policy was made for"},
             {"candidates", "The systems to try it in", Operand::Count::kSome}},
            for_systems(input_, sampled_, exact_, files_, detail_)};
  }

 private:
  /// A policy graph's start comes from the vectors beside it.
  [[nodiscard]] std::vector<std::filesystem::path> other_inputs() const override {
    if (input_.policy.empty()) return {};
    return {std::filesystem::path(input_.policy).replace_extension(".alpha")};
  }

  ExitStatus execute() override {
    const std::size_t count = call().operands.size();
    check_what_was_given(count - 1);
    if (input_.exact) {
      const std::vector<Model> models = open_models(count);
      const std::vector<AnySystem> systems(models.begin(), models.end());
      const GivenPolicy policy = fitted_policy(systems[0]);
      return finish_ranking(rank_exactly(models[0], {models.begin() + 1, models.end()}, policy,
                                         watched(exact_, frontend())),
                            systems, policy, exact_);
    }
    const std::vector<AnySystem> systems = open_systems(count);
    const GivenPolicy policy = fitted_policy(systems[0]);
    const auto run_it = [&] {
      return rank(systems[0], {systems.begin() + 1, systems.end()}, policy,
                  watched(sampled_, frontend()));
    };
    return finish_ranking(guarded(systems, sampled_, run_it), systems, policy, sampled_);
  }

  void check_what_was_given(std::size_t candidates) {
    require(call().policy || was_given("policy"),
            "evaluate needs `policy=FILE`. See 'tracegap evaluate --help'.");
    require(!call().policy || !input_.start_node, "`start_node` is for a policy graph in a file.");
    const Options sampling = options_of(sampled_);
    for (const Option& option : options_of(exact_)) {
      require(input_.exact || !was_given(option.name()) ||
                  std::ranges::count(sampling, option.name(), &Option::name) != 0,
              fmt::format("`{}` needs `exact`.", option.name()));
    }
    for (const Option& option : options_of(files_)) {
      require(candidates == 1 || !was_given(option.name()),
              fmt::format("`{}` needs a single candidate.", option.name()));
    }
  }

  GivenPolicy fitted_policy(const AnySystem& first) {
    const std::optional<Policy>& given = call().policy;
    GivenPolicy policy =
        given ? GivenPolicy{*given} : read_policy(input_.policy, first, input_.start_node);
    const Policy* graph = std::get_if<Policy>(&policy.rule);
    if (graph == nullptr) return policy;
    if (!was_given("horizon"))
      exact_.horizon = sampled_.horizon = std::max(sampled_.horizon, graph->horizon);
    if (!was_given("gamma") && graph->gamma > 0 && graph->gamma != sampled_.gamma) {
      policy.notes.push_back(
          fmt::format("The policy was made for `gamma={}`, and is valued here at {}.", graph->gamma,
                      sampled_.gamma));
    }
    return policy;
  }

  template <class Result, class Settings>
  ExitStatus finish_ranking(std::vector<Candidate<Result>> ranking,
                            const std::vector<AnySystem>& systems, const GivenPolicy& policy,
                            const Settings& options) {
    std::vector<std::string> notes;
    ExitStatus status = kNoDifference;
    for (auto& [name, index, result] : ranking) {
      result.notes.insert(result.notes.begin(), policy.notes.begin(), policy.notes.end());
      if (ranking.size() == 1) return finish(std::move(result), systems, options, policy.name);
      result.notes = with_reading_notes({systems[0], systems[index + 1]}, result.notes);
      for (const std::string& note : result.notes)
        notes.push_back(fmt::format("{}: {}", name, note));
      status = std::max(status, status_of_result(result));
    }
    show({[&] { return report::as_text(ranking); },
          [&] { return report::as_json(ranking, options); }, notes});
    return status;
  }

  PolicyOptions input_;
  CompareOptions sampled_;
  ExactOptions exact_;
};

}  // namespace

void add_comparing_commands(Commands& commands) {
  commands.push_back(std::make_unique<CompareCommand>());
  commands.push_back(std::make_unique<ExactCommand>());
  commands.push_back(std::make_unique<EquivCommand>());
  commands.push_back(std::make_unique<EvaluateCommand>());
  commands.push_back(std::make_unique<ReplayCommand>());
}

}  // namespace tracegap::commands

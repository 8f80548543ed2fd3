// The commands that put two systems side by side.
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <type_traits>

#include "host/base/checks.hpp"
#include "host/base/files.hpp"
#include "host/base/stopwatch.hpp"
#include "host/cli/command.hpp"
#include "host/cli/watch.hpp"
#include "host/formats/witness_json.hpp"
#include "host/live/model_simulator.hpp"
#include "host/report/json_output.hpp"
#include "host/report/text_output.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::cli {
namespace {

void add_exact_options(std::vector<Flag>& options, ExactOptions& values) {
  options.push_back(value_option("--tolerance", "X", values.tolerance, parse_real,
                                 "Stop when the bounds are this share apart (1e-6)"));
  options.push_back(value_option("--time-limit", "SECONDS", values.time_limit, parse_real,
                                 "Then give the bounds so far (60)"));
}

/// Two versions of a simulator often go by one name.
Subjects subjects_of(const std::vector<AnySystem>& systems, const std::string& policy = "") {
  const std::string first = name_of(systems[0]);
  const std::string second = name_of(systems[1]);
  if (first != second) return {first, second, policy};
  return {first + " (first)", second + " (second)", policy};
}

class PairCommand : public Command {
 protected:
  std::vector<Operand> operands(const std::string& kind) {
    return {{"first", kind, &first_}, {"second", "The one to compare it with", &second_}};
  }

  void add_file_options(std::vector<Flag>& options) {
    options.push_back(
        path_option("--policy-out", policy_out_, "Write the best policy found, as JSON"));
    options.push_back(path_option("--report", report_, "Write the result as a page of HTML"));
  }

  [[nodiscard]] std::vector<std::string> checked_operands(
      std::vector<std::string> others = {}) const {
    others.insert(others.end(), {first_, second_});
    check_destination("--policy-out", policy_out_, others);
    check_destination("--report", report_, others);
    return {first_, second_};
  }

  template <class Result, class Options>
  ExitStatus finish(Frontend& frontend, Result result, const std::vector<AnySystem>& systems,
                    const Options& options, const std::string& policy = "") {
    // A user of the command waits for the files to be read, too.
    result.seconds = stopwatch_.seconds();
    add_reading_notes(result.notes, systems);
    const Subjects subjects = subjects_of(systems, policy);
    Output output{[&] { return report::as_text(result, subjects, options); },
                  [&] { return report::as_json(result, options); }, result.notes};
    if constexpr (std::is_same_v<Result, Comparison>)
      output.json = [&] { return report::as_json(result, options, details_); };
    if constexpr (requires { result.policy; })
      output.html = [&] { return html_report(result, subjects, options); };
    frontend.show(output);
    if constexpr (requires { result.policy; }) {
      if (!policy_out_.empty()) write_policy(result.policy, policy_out_);
      if (!report_.empty()) write_file(report_, output.html());
    }
    return status_of(result.verdict);
  }

  /// Shows the result so far if a simulator fails.
  template <class Run>
  auto guarded(Frontend& frontend, const std::vector<AnySystem>& systems,
               const CompareOptions& options, Run run_it) {
    try {
      return run_it();
    } catch (const SimulatorError& error) {
      finish(frontend, error.so_far(), systems, options);
      throw;
    }
  }

  std::string first_;
  std::string second_;
  bool details_ = false;

 private:
  std::string policy_out_;
  std::string report_;
  Stopwatch stopwatch_;
};

constexpr const char* kModelOrCommand = "A model file, or exec:COMMAND for a live simulator";

class CompareCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    std::vector<Flag> options = flags_of(options_);
    add_file_options(options);
    options.push_back(flag_option("--details", details_,
                                  "Add the learning curve and the node visits to the JSON"));
    add_simulator_options(options, options_.matching);
    return {"compare",
            "Say whether two systems behave differently, by how much, and which test shows it",
            operands(kModelOrCommand), with_reading_options(options)};
  }

  ExitStatus run(Frontend& frontend) override {
    const std::vector<AnySystem> systems = open_systems(frontend, checked_operands());
    return finish(
        frontend,
        guarded(frontend, systems, options_,
                [&] { return compare(systems[0], systems[1], watched(options_, frontend)); }),
        systems, options_);
  }

 private:
  CompareOptions options_;
};

class ExactCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    std::vector<Flag> options;
    add_horizon_options(options, options_.horizon, options_.gamma);
    add_exact_options(options, options_);
    add_matching_options(options, options_.matching);
    options.insert(options.end(),
                   {threads_option(options_.threads), memory_option(options_.max_memory)});
    add_file_options(options);
    return {"exact", "Work out certain bounds on the divergence from the two models",
            operands("A model file"), with_reading_options(options)};
  }

  ExitStatus run(Frontend& frontend) override {
    const std::vector<Model> models = open_models(frontend, checked_operands());
    return finish(frontend, exact(models[0], models[1], watched(options_, frontend)),
                  {models[0], models[1]}, options_);
  }

 private:
  ExactOptions options_;
};

class EquivCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    std::vector<Flag> options{
        value_option("--tolerance", "X", options_.tolerance, parse_real,
                     "Probabilities within this share of their sum are equal (1e-9)")};
    add_matching_options(options, options_.matching);
    options.push_back(memory_option(options_.max_memory));
    return {"equiv", "Decide whether any test, of any length, separates two models",
            operands("A model file"), with_reading_options(options)};
  }

  ExitStatus run(Frontend& frontend) override {
    const std::vector<Model> models = open_models(frontend, checked_operands());
    options_.on_progress = stop_on_request(frontend);
    return finish(frontend, equiv(models[0], models[1], options_), {models[0], models[1]},
                  options_);
  }

 private:
  EquivOptions options_;
};

class ReplayCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    options_.episodes = 10'000;
    std::vector<Flag> options{
        path_option("--witness", witness_, "The JSON of a result, or of its witness"),
        value_option("--episodes", "N", options_.episodes, read_count<std::uint64_t>,
                     "For each system (1e4)"),
        value_option("--alpha", "X", options_.alpha, parse_real,
                     "The chance of a false alarm (0.01)"),
        value_option("--seed", "N", options_.seed, read_count<std::uint64_t>,
                     "Its episodes are not those of compare, whatever the seed (0)")};
    add_matching_options(options, options_.matching);
    add_simulator_options(options, options_.matching);
    return {"replay", "Try a witness on fresh episodes", operands(kModelOrCommand),
            with_reading_options(options)};
  }

  ExitStatus run(Frontend& frontend) override {
    require(!witness_.empty(),
            "replay needs --witness FILE, with the output of 'tracegap compare --json'.");
    const std::vector<Step> trace = formats::read_witness(witness_);
    const std::vector<AnySystem> systems = open_systems(frontend, checked_operands());
    const Replay result = replay(systems[0], systems[1], trace, watched(options_, frontend));
    frontend.show({[&] { return report::as_text(result, subjects_of(systems)); },
                   [&] { return report::as_json(result); }});
    return status_of(result.verdict);
  }

 private:
  std::string witness_;
  CompareOptions options_;
};

class EvaluateCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    std::vector<Flag> options{
        path_option("--policy", policy_path_,
                    "Ours, a list of actions, a .pg or .alpha file, or SARSOP's XML"),
        value_option("--start-node", "N", start_node_, read_count<std::size_t>,
                     "Where a policy graph begins"),
        flag_option("--exact", exactly_, "Work it out from the models instead of simulating")};
    for (const Flag& option : flags_of(options_)) options.push_back(option);
    add_exact_options(options, exact_options_);
    add_file_options(options);
    add_simulator_options(options, options_.matching);
    return {"evaluate",
            "Say whether a given policy sees the same world in other systems, and rank them",
            {{"first", "The model that the policy was made for", &first_},
             {"candidates", "The systems to try it in", nullptr, &candidates_}},
            with_reading_options(options)};
  }

  ExitStatus run(Frontend& frontend) override {
    require(!policy_path_.empty(), "evaluate needs --policy FILE. See 'tracegap evaluate --help'.");
    for (const char* option : {"--tolerance", "--time-limit"}) {
      require(exactly_ || !was_given(option), fmt::format("{} needs --exact.", option));
    }
    for (const char* option : {"--policy-out", "--report"}) {
      require(candidates_.size() == 1 || !was_given(option),
              fmt::format("{} needs a single candidate.", option));
    }
    second_ = candidates_[0];
    std::vector<std::string> operands = checked_operands({policy_path_});
    operands.insert(operands.end(), candidates_.begin() + 1, candidates_.end());
    std::vector<AnySystem> systems;
    if (exactly_) {
      for (const Model& model : open_models(frontend, operands)) systems.emplace_back(model);
    } else {
      systems = open_systems(frontend, operands);
    }
    GivenPolicy policy = read_policy(policy_path_, live::outline_of(systems[0]), start_node_);
    fit_horizon(policy);
    if (!exactly_) {
      // So that the chance of any false alarm in the ranking is still alpha.
      options_.alpha /= static_cast<double>(candidates_.size());
      return rank(frontend, systems, policy, options_, [&](const AnySystem& other) {
        return guarded(frontend, {systems[0], other}, options_, [&] {
          return evaluate(systems[0], other, policy, watched(options_, frontend));
        });
      });
    }
    exact_options_.horizon = options_.horizon;
    exact_options_.gamma = options_.gamma;
    exact_options_.matching = options_.matching;
    exact_options_.threads = options_.threads;
    exact_options_.max_memory = options_.max_memory;
    return rank(frontend, systems, policy, exact_options_, [&](const AnySystem& other) {
      return evaluate_exactly(std::get<Model>(systems[0]), std::get<Model>(other), policy,
                              watched(exact_options_, frontend));
    });
  }

 private:
  void fit_horizon(GivenPolicy& policy) {
    const Policy* graph = std::get_if<Policy>(&policy.rule);
    if (graph == nullptr) return;
    if (!was_given("--horizon")) options_.horizon = std::max(options_.horizon, graph->horizon);
    if (!was_given("--gamma") && graph->gamma > 0 && graph->gamma != options_.gamma) {
      policy.notes.push_back(
          fmt::format("The policy was made for --gamma {}, and is valued here at {}.", graph->gamma,
                      options_.gamma));
    }
  }

  template <class Options, class Evaluate>
  ExitStatus rank(Frontend& frontend, const std::vector<AnySystem>& systems,
                  const GivenPolicy& policy, const Options& options, Evaluate evaluate_in) {
    using Result = decltype(evaluate_in(systems[0]));
    std::vector<report::Candidate<Result>> ranking;
    std::vector<std::string> notes;
    ExitStatus status = kNoDifference;
    for (const AnySystem& other : std::span(systems).subspan(1)) {
      Result result = evaluate_in(other);
      result.notes.insert(result.notes.begin(), policy.notes.begin(), policy.notes.end());
      if (systems.size() == 2)
        return finish(frontend, std::move(result), systems, options, policy.name);
      add_reading_notes(result.notes, {systems[0], other});
      for (const std::string& note : result.notes) notes.push_back(name_of(other) + ": " + note);
      status = std::max(status, status_of(result.verdict));
      ranking.push_back({name_of(other), std::move(result)});
    }
    std::ranges::stable_sort(ranking, {}, [](const auto& candidate) {
      return std::pair{candidate.result.verdict == Verdict::kDifferent,
                       report::divergence_of(candidate.result).value_or(2)};
    });
    frontend.show({[&] { return report::as_text(ranking); },
                   [&] { return report::as_json(ranking, options); }, notes});
    return status;
  }

  std::vector<std::string> candidates_;
  std::string policy_path_;
  std::optional<std::size_t> start_node_;
  bool exactly_ = false;
  CompareOptions options_;
  ExactOptions exact_options_;
};

}  // namespace

void add_comparing_commands(Commands& commands) {
  commands.push_back(std::make_unique<CompareCommand>());
  commands.push_back(std::make_unique<ExactCommand>());
  commands.push_back(std::make_unique<EquivCommand>());
  commands.push_back(std::make_unique<EvaluateCommand>());
  commands.push_back(std::make_unique<ReplayCommand>());
}

}  // namespace tracegap::cli

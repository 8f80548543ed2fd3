// The commands that put two systems side by side.
#include <fmt/format.h>

#include <algorithm>

#include "host/cli/command.hpp"
#include "host/cli/watch.hpp"
#include "host/report/json_output.hpp"
#include "host/report/text_output.hpp"
#include "host/run/checks.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::cli {
namespace {

void add_exact_options(std::vector<Option>& options, ExactOptions& values) {
  options.push_back(value_option("--tolerance", "X", values.tolerance, parse_real,
                                 "Stop when the bounds are this share apart (1e-6)"));
  options.push_back(value_option("--time-limit", "SECONDS", values.time_limit, parse_real,
                                 "Then give the bounds so far (60)"));
}

class PairCommand : public Command {
 protected:
  std::vector<Operand> operands() {
    return {{"first", "A model file", &first_},
            {"second", "The model to compare it with", &second_}};
  }

  Option policy_option() {
    return path_option("--policy-out", policy_out_, "Write the best policy found, as JSON");
  }

  std::vector<Model> read_models() {
    check_destination("--policy-out", policy_out_, {first_, second_});
    return {read_model(first_), read_model(second_)};
  }

  template <class Result, class Options>
  ExitStatus finish(Result& result, const std::vector<Model>& models, const Options& options) {
    // A user of the command waits for the files to be read, too.
    result.seconds = stopwatch_.seconds();
    add_reading_notes(result.notes, models);
    print_notes(result.notes);
    print_result(json ? report::as_json(result, options)
                      : report::as_text(result, {models[0].name(), models[1].name()}, options));
    if constexpr (requires { result.policy; }) {
      if (!policy_out_.empty()) write_policy(result.policy, policy_out_);
    }
    return status_of(result.verdict);
  }

 private:
  std::string first_;
  std::string second_;
  std::string policy_out_;
  Stopwatch stopwatch_;
};

class CompareCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    std::vector<Option> options = options_of(options_);
    options.push_back(policy_option());
    return {"compare",
            "Say whether two systems behave differently, by how much, and which test shows it",
            operands(), options};
  }

  ExitStatus run() override {
    const std::vector<Model> models = read_models();
    Comparison result = compare(models[0], models[1], Watch().watching(options_));
    return finish(result, models, options_);
  }

 private:
  CompareOptions options_;
};

class ExactCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    std::vector<Option> options;
    add_horizon_options(options, options_.horizon, options_.gamma);
    add_exact_options(options, options_);
    add_matching_options(options, options_.matching);
    options.insert(options.end(), {threads_option(options_.threads),
                                   memory_option(options_.max_memory), policy_option()});
    return {"exact", "Work out certain bounds on the divergence from the two models", operands(),
            options};
  }

  ExitStatus run() override {
    const std::vector<Model> models = read_models();
    Bounds result = exact(models[0], models[1], Watch().watching(options_));
    return finish(result, models, options_);
  }

 private:
  ExactOptions options_;
};

class EquivCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    std::vector<Option> options{
        value_option("--tolerance", "X", options_.tolerance, parse_real,
                     "Probabilities within this share of their sum are equal (1e-9)")};
    add_matching_options(options, options_.matching);
    options.push_back(memory_option(options_.max_memory));
    return {"equiv", "Decide whether any test, of any length, separates two models", operands(),
            options};
  }

  ExitStatus run() override {
    const std::vector<Model> models = read_models();
    Equivalence result = equiv(models[0], models[1], options_);
    return finish(result, models, options_);
  }

 private:
  EquivOptions options_;
};

class EvaluateCommand final : public Command {
 public:
  Syntax syntax() override {
    std::vector<Option> options{
        path_option("--policy", policy_path_,
                    "Ours, a list of actions, a .pg or .alpha file, or SARSOP's XML"),
        value_option("--start-node", "N", start_node_, read_count<std::size_t>,
                     "Where a policy graph begins"),
        flag_option("--exact", exactly_, "Work it out from the models instead of simulating")};
    for (const Option& option : options_of(options_)) options.push_back(option);
    add_exact_options(options, exact_options_);
    return {"evaluate",
            "Say whether a given policy sees the same world in other systems, and rank them",
            {{"first", "The model that the policy was made for", &first_},
             {"candidates", "The systems to try it in", nullptr, &candidates_}},
            options};
  }

  ExitStatus run() override {
    require(!policy_path_.empty(), "evaluate needs --policy FILE. See 'tracegap evaluate --help'.");
    for (const char* option : {"--tolerance", "--time-limit"}) {
      require(exactly_ || !was_given(option), fmt::format("{} needs --exact.", option));
    }
    const Model first = read_model(first_);
    GivenPolicy policy = read_policy(policy_path_, first, start_node_);
    fit_horizon(policy);
    if (!exactly_) {
      // So that the chance of any false alarm in the ranking is still alpha.
      options_.alpha /= static_cast<double>(candidates_.size());
      return rank(first, policy, options_, evaluate);
    }
    exact_options_.horizon = options_.horizon;
    exact_options_.gamma = options_.gamma;
    exact_options_.matching = options_.matching;
    exact_options_.threads = options_.threads;
    exact_options_.max_memory = options_.max_memory;
    return rank(first, policy, exact_options_, evaluate_exactly);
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

  template <class Options, class Result>
  ExitStatus rank(const Model& first, const GivenPolicy& policy, const Options& options,
                  Result (*evaluator)(const Model&, const Model&, const GivenPolicy&,
                                      const Options&)) {
    std::vector<Model> models;
    models.reserve(candidates_.size());
    for (const std::string& path : candidates_) models.push_back(read_model(path));
    std::vector<report::Candidate<Result>> ranking;
    ExitStatus status = kNoDifference;
    for (const Model& model : models) {
      Result result = evaluator(first, model, policy, Watch().watching(options));
      result.notes.insert(result.notes.begin(), policy.notes.begin(), policy.notes.end());
      add_reading_notes(result.notes, {first, model});
      print_notes(result.notes);
      status = std::max(status, status_of(result.verdict));
      ranking.push_back({model.name(), std::move(result)});
    }
    std::ranges::stable_sort(ranking, {}, [](const auto& candidate) {
      return std::pair{candidate.result.verdict == Verdict::kDifferent,
                       report::divergence_of(candidate.result).value_or(2)};
    });
    if (ranking.size() > 1) {
      print_result(json ? report::as_json(ranking, options) : report::as_text(ranking));
    } else {
      print_result(json ? report::as_json(ranking[0].result, options)
                        : report::as_text(ranking[0].result,
                                          {first.name(), ranking[0].name, policy.name}, options));
    }
    return status;
  }

  std::string first_;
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
}

}  // namespace tracegap::cli

// The command that tests systems under one given policy.
#include <fmt/format.h>

#include <algorithm>

#include "host/cli/commands/pair_command.hpp"
#include "host/cli/commands/watch.hpp"
#include "host/core/checks.hpp"

namespace tracegap::commands {
namespace {

struct PolicyOptions {
  TRACEGAP_OPTION(std::filesystem::path, policy, {},
                  .help = "Ours, a list of actions, a .pg or .alpha file, or SARSOP's XML",
                  .is_input = true);
  TRACEGAP_OPTION(std::optional<std::size_t>, start_node, {},
                  .help = "Where a policy graph begins");
  TRACEGAP_OPTION(bool, exact, false, .help = "Work it out from the models instead of simulating");
};

bool has_continuous_actions(const AnySystem& system) {
  return system.simulator() && !system.simulator()->describe().action_ranges.empty();
}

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
    check_policy_out(sampled_);
    const std::vector<AnySystem> systems = open_systems(count);
    sampled_.time_limit = time_left();
    Agent agent = call().agent;
    const GivenPolicy policy = agent ? GivenPolicy{} : fitted_policy(systems[0]);
    if (!agent && has_continuous_actions(systems[0]))
      agent = agent_for(std::get<Policy>(policy.rule), systems[0]);
    const auto run_it = [&] {
      const std::vector<AnySystem> candidates(systems.begin() + 1, systems.end());
      const CompareOptions options = watched(sampled_, frontend());
      return agent ? rank(systems[0], candidates, agent, options)
                   : rank(systems[0], candidates, policy, options);
    };
    return finish_ranking(guarded(systems, sampled_, run_it), systems, policy, sampled_);
  }

  void check_what_was_given(std::size_t candidates) {
    require(call().policy || call().agent || was_given("policy"),
            "evaluate needs `policy=FILE`. See 'tracegap evaluate --help'.");
    require(was_given("policy") || !input_.start_node,
            "`start_node` is for a policy graph in a file.");
    require(!input_.exact || !call().agent,
            "`exact` cannot follow a function. Give a stored policy, or a list of actions.");
    for (const char* option : {"steps", "atol", "rtol", "within"}) {
      require(!input_.exact || !was_given(option),
              fmt::format("`{}` is for sampling. Leave it or `exact` out.", option));
    }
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
    if (!sampled_.horizon && graph->horizon > kDefaultHorizon)
      sampled_.horizon = exact_.horizon = graph->horizon;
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
      result.shortfall = respelled(result.shortfall, frontend().spelling());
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

std::unique_ptr<Command> evaluate_command() {
  return std::make_unique<EvaluateCommand>();
}

}  // namespace tracegap::commands

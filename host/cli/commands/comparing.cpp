// The commands that hold systems against each other.
#include <algorithm>
#include <future>

#include "host/cli/commands/watch.hpp"
#include "host/core/checks.hpp"
#include "tracegap/gpu.hpp"

namespace tracegap::commands {
namespace {

struct TesterOptions {
  TRACEGAP_OPTION(std::filesystem::path, policy, {},
                  .help = "One more tester for the critic: a policy of ours, or a list of actions",
                  .for_simulators = true, .is_input = true, .serves = "simulators");
};

struct PolicyOptions {
  TRACEGAP_OPTION(std::filesystem::path, policy, {},
                  .help = "Ours, a list of actions, a .pg or .alpha file, or SARSOP's XML",
                  .is_input = true);
  TRACEGAP_OPTION(std::optional<std::size_t>, start_node, {},
                  .help = "Where a policy graph begins");
  TRACEGAP_OPTION(bool, exact, false, .help = "Work it out from the models instead of simulating",
                  .serves = "models");
};

struct WitnessOptions {
  TRACEGAP_OPTION(std::filesystem::path, witness, {},
                  .help = "The JSON of a result, or of its witness or its finding",
                  .is_input = true);
};

constexpr const char* kAnySystem = "A model file, a log, or exec:COMMAND for a live simulator";
constexpr const char* kKeepsItsTesters = "A finding's JSON keeps its own testers, for 'replay'.";

std::vector<Operand> pair_of(const std::string& kind) {
  return {{"first", kind}, {"second", "The one to compare it with"}};
}

Subjects subjects_of(const Command& command, const std::string& policy = "") {
  const auto name = [&](std::size_t i) {
    if (i < command.systems.size()) return command.systems[i].name();
    const auto* system = std::get_if<AnySystem>(&command.call.operands[i]);
    return system != nullptr ? system->name() : command.text_of(i);
  };
  const std::string first = name(0);
  const std::string second = command.call.operands.size() == 2 ? name(1) : "a candidate";
  if (first != second) return {first, second, policy};
  // Two versions of a simulator often go by one name.
  return {first + " (first)", second + " (second)", policy};
}

template <class Result>
ExitStatus finish(Command& command, Result found, const auto& options,
                  const std::string& policy = "") {
  const auto result = std::make_shared<Result>(std::move(found));
  // A user of the command waits for the files to be read, too.
  result->seconds = command.seconds();
  Comparison* sampled = nullptr;
  if constexpr (std::is_same_v<Result, Comparison>) sampled = result.get();
  if constexpr (std::is_same_v<Result, Diff>)
    sampled = result->comparison ? &*result->comparison : nullptr;
  if (sampled != nullptr) sampled->shortfall = command.respelled(sampled->shortfall);
  if (sampled != nullptr && sampled->method == Method::kTransitions &&
      !command.files.policy_out.empty()) {
    command.notes = {
        fmt::format("`policy_out` was not written: only the tree of histories learns a policy, and "
                    "it did not run. {}",
                    kKeepsItsTesters)};
  }
  Output output = command.output_of(result, subjects_of(command, policy), options);
  if constexpr (std::is_same_v<Result, Comparison>)
    output.fields = [=, all = command.detail.details] {
      return report::fields_of(*result, options, all);
    };
  command.deliver(output);
  return status_of(result->verdict);
}

/// Shows the result so far if a simulator fails.
auto guarded(Command& command, const CompareOptions& options, auto run) {
  try {
    return run();
  } catch (const SimulatorError& error) {
    finish(command, error.so_far(), options);
    throw;
  }
}

/// Opens both systems. If the time limit comes first, gives the result of a run that never began.
std::optional<Comparison> open_in_time(Command& command) {
  try {
    command.open_systems(2);
    return std::nullopt;
  } catch (const OutOfTime& error) {
    // It must not replace an earlier run's files.
    command.files = {};
    Comparison result;
    result.verdict = Verdict::kUndecided;
    result.shortfall = error.what();
    result.stopped = Stop::kTimeLimit;
    result.method = Method::kTransitions;
    result.live = true;
    return result;
  }
}

/// Starts the GPU while the systems are opened, if the options ask for it, or leave the choice and
/// it `is_likely`. Keep the result until the run has ended.
std::future<void> start_gpu_for(const CompareOptions& options, bool is_likely = false) {
  const bool wanted =
      options.device == Device::kCuda || (options.device == Device::kAuto && is_likely);
  return wanted ? start_gpu(options.gpu) : std::future<void>();
}

/// Whether the operands are model files that are large enough for a GPU to search them.
bool are_large_models(const std::vector<Argument>& operands) {
  constexpr std::uintmax_t kLargeBytes = 4 << 20;
  std::uintmax_t bytes = 0;
  for (const Argument& operand : operands) {
    const auto* path = std::get_if<std::string>(&operand);
    std::error_code error;
    if (path != nullptr) bytes += std::filesystem::file_size(*path, error);
    if (path == nullptr || error || is_log_file(*path)) return false;
  }
  return bytes >= kLargeBytes;
}

void check_policy_out(const Command& command, const CompareOptions& options) {
  require(options.method != Method::kTransitions || command.files.policy_out.empty(),
          fmt::format("`policy_out` needs the tree of histories, which `method=transitions` leaves "
                      "out. {}",
                      kKeepsItsTesters));
}

/// The options for a run on the open systems: with the time left, and the caller's own tester.
CompareOptions prepared(const Command& command, CompareOptions options,
                        const TesterOptions& tester = {}) {
  const AnySystem& first = command.systems[0];
  options.agent = command.call.policy ? agent_for(*command.call.policy, first) : command.call.agent;
  if (!tester.policy.empty()) {
    const GivenPolicy read = read_policy(tester.policy, first);
    const auto* graph = std::get_if<Policy>(&read.rule);
    require(graph != nullptr, read.name + " holds alpha vectors, which only 'evaluate' follows.");
    options.agent = agent_for(*graph, first);
  }
  options.time_limit = command.time_left();
  return watched(options, command);
}

ExitStatus run_diff(Command& command) {
  DiffOptions options;
  TesterOptions tester;
  command.take({pair_of(kAnySystem), command.for_systems(options, tester, command.files)});
  check_policy_out(command, options.comparing);
  [[maybe_unused]] const auto starting =
      start_gpu_for(options.comparing, are_large_models(command.call.operands));
  Diff result;
  result.comparison = open_in_time(command);
  if (result.comparison) {
    result.verdict = Verdict::kUndecided;
    result.decided = false;
    result.stopped = Stop::kTimeLimit;
    return finish(command, result, options);
  }
  DiffOptions live = watched(options, command);
  live.comparing = prepared(command, options.comparing, tester);
  // A limit that nobody asked for does not cut the reading short, so it leaves half for the rest.
  live.seconds_spent = command.was_given("time_limit")
                           ? command.seconds()
                           : std::min(command.seconds(), options.narrowing.time_limit / 2);
  const auto run = [&] { return diff(command.systems[0], command.systems[1], live); };
  return finish(command, guarded(command, options.comparing, run), options);
}

ExitStatus run_compare(Command& command) {
  CompareOptions options;
  TesterOptions tester;
  command.take(
      {pair_of(kAnySystem), command.for_systems(options, tester, command.files, command.detail)});
  check_policy_out(command, options);
  [[maybe_unused]] const auto starting = start_gpu_for(options);
  if (const auto unopened = open_in_time(command)) return finish(command, *unopened, options);
  const auto run = [&] {
    return compare(command.systems[0], command.systems[1], prepared(command, options, tester));
  };
  return finish(command, guarded(command, options, run), options);
}

ExitStatus run_exact(Command& command) {
  ExactOptions options;
  command.take({pair_of("A model file"), command.for_models(options, command.files)});
  const std::vector<Model> models = command.open_models(2);
  return finish(command, exact(models[0], models[1], watched(options, command)), options);
}

ExitStatus run_equiv(Command& command) {
  EquivOptions options;
  command.take({pair_of("A model file"), command.for_models(options)});
  const std::vector<Model> models = command.open_models(2);
  return finish(command, equiv(models[0], models[1], watched(options, command)), options);
}

void check_evaluation(const Command& command, const PolicyOptions& input) {
  const Call& call = command.call;
  const auto refuse_if = [&](bool holds, const std::vector<std::string>& options, const char* why) {
    for (const std::string& option : options)
      require(!holds || !command.was_given(option), fmt::format("`{}` {}.", option, why));
  };
  require(call.policy || call.agent || command.was_given("policy"),
          "evaluate needs `policy=FILE`. See 'tracegap evaluate --help'.");
  refuse_if(!command.was_given("policy"), {"start_node"}, "is for a policy graph in a file");
  require(!input.exact || !call.agent,
          "`exact` cannot follow a function. Give a stored policy, or a list of actions.");
  refuse_if(input.exact, {"steps", "atol", "rtol", "within"},
            "is for sampling. Leave it or `exact` out");
  refuse_if(!input.exact, {"tolerance", "measure"}, "needs `exact`");
  refuse_if(call.operands.size() > 2, {"policy_out", "report"}, "needs a single candidate");
}

ExitStatus finish_ranking(Command& command, auto ranking, const auto& options,
                          const GivenPolicy& policy) {
  std::vector<std::string> notes;
  ExitStatus status = kNoDifference;
  for (auto& [name, index, result] : ranking) {
    result.notes.insert(result.notes.begin(), policy.notes.begin(), policy.notes.end());
    if (ranking.size() == 1) return finish(command, std::move(result), options, policy.name);
    result.notes =
        command.all_notes({command.systems[0], command.systems[index + 1]}, result.notes);
    result.shortfall = command.respelled(result.shortfall);
    for (const std::string& note : result.notes) notes.push_back(fmt::format("{}: {}", name, note));
    status = std::max(status, status_of(result.verdict));
  }
  Output output =
      command.output_of(std::make_shared<decltype(ranking)>(std::move(ranking)), options);
  output.notes = std::move(notes);
  command.deliver(output);
  return status;
}

ExitStatus run_evaluate(Command& command) {
  PolicyOptions input;
  CompareOptions sampled;
  ExactOptions exactly;
  // A policy graph's start comes from the vectors beside it.
  const auto vectors = [&] {
    return input.policy.empty() ? ""
                                : std::filesystem::path(input.policy).replace_extension(".alpha");
  };
  command.take(
      {.operands = {{"first", "The model that the policy was made for"},
                    {"candidates", "The systems to try it in", Operand::Count::kSome}},
       .options = command.for_systems(input, sampled, exactly, command.files, command.detail),
       .other_input = vectors});
  check_evaluation(command, input);
  const std::size_t count = command.call.operands.size();
  const std::vector<Model> models = input.exact ? command.open_models(count) : std::vector<Model>();
  if (!input.exact) {
    check_policy_out(command, sampled);
    command.open_systems(count);
  }
  const AnySystem& first = command.systems[0];
  Agent agent = command.call.agent;
  GivenPolicy policy;
  if (const std::optional<Policy>& given = command.call.policy; !agent)
    policy = given ? GivenPolicy{*given} : read_policy(input.policy, first, input.start_node);
  if (const Policy* graph = std::get_if<Policy>(&policy.rule); graph != nullptr && !agent) {
    if (!sampled.horizon && graph->horizon > kDefaultHorizon)
      sampled.horizon = exactly.horizon = graph->horizon;
    if (!command.was_given("gamma") && graph->gamma > 0 && graph->gamma != sampled.gamma) {
      policy.notes.push_back(
          fmt::format("The policy was made for `gamma={}`, and is valued here at {}.", graph->gamma,
                      sampled.gamma));
    }
  }
  if (input.exact) {
    auto ranking = rank_exactly(models[0], {models.begin() + 1, models.end()}, policy,
                                watched(exactly, command));
    return finish_ranking(command, std::move(ranking), exactly, policy);
  }
  if (!agent && first.simulator() && !first.simulator()->describe().action_ranges.empty())
    agent = agent_for(std::get<Policy>(policy.rule), first);
  sampled.time_limit = command.time_left();
  const std::vector candidates(command.systems.begin() + 1, command.systems.end());
  const auto run = [&] {
    return agent ? rank(first, candidates, agent, watched(sampled, command))
                 : rank(first, candidates, policy, watched(sampled, command));
  };
  return finish_ranking(command, guarded(command, sampled, run), sampled, policy);
}

ExitStatus run_replay(Command& command) {
  WitnessOptions input;
  CompareOptions options;
  TesterOptions tester;
  Syntax syntax{pair_of(kAnySystem),
                command.for_systems(input, options, tester, command.files, command.detail)};
  for (const Option& option :
       without(options_of(options, command.detail),
               {"episodes", "alpha", "seed", "steps", "time_limit", "atol", "rtol"}))
    syntax.unlisted.insert(option.name());
  for (const Option& option : options_of(options.matching)) syntax.unlisted.erase(option.name());
  command.take(syntax);
  require(command.call.witness || command.was_given("witness"),
          "replay needs `witness=FILE`, with the output of 'tracegap compare --json'.");
  const Replayable test =
      command.call.witness ? *command.call.witness : read_replayable(input.witness);
  if (const auto* difference = std::get_if<FirstDifference>(&test)) {
    options.same_seed = true;
    command.open_systems(2);
    const auto run = [&] {
      return replay(command.systems[0], command.systems[1], *difference,
                    prepared(command, options));
    };
    return finish(command, guarded(command, options, run), options);
  }
  require(!options.same_seed, "this result has no first difference. Leave `same_seed` out.");
  const auto* finding = std::get_if<TransitionFinding>(&test);
  require(finding == nullptr || command.files.policy_out.empty(),
          fmt::format("`policy_out` needs a witness, and this is a finding. {}", kKeepsItsTesters));
  command.open_systems(2);
  const std::vector<AnySystem>& systems = command.systems;
  const Subjects subjects = subjects_of(command);
  if (finding != nullptr) {
    const Replay result =
        replay(systems[0], systems[1], finding->rule, prepared(command, options, tester));
    command.show(result, subjects, *finding);
    return status_of(result.verdict);
  }
  const auto& trace = std::get<std::vector<Step>>(test);
  // A single trace needs far fewer episodes than a search.
  options.episodes = options.episodes.value_or(10'000);
  options.time_limit = command.time_left();
  const auto result =
      std::make_shared<Replay>(replay(systems[0], systems[1], trace, watched(options, command)));
  std::vector<std::string> actions;
  for (const Step& step : trace) {
    if (!step.action.empty()) actions.push_back(step.action);
  }
  const Policy policy = action_sequence(actions);
  Output output = command.output_of(result, subjects);
  output.html = [=] { return html_report(*result, subjects, trace); };
  output.policy = &policy;
  command.deliver(output);
  return status_of(result->verdict);
}

}  // namespace

CommandList comparing_commands() {
  return {
      {"diff", "Give the strongest answer that the time allows, for any two systems", run_diff,
       "Start here"},
      {"compare",
       "Say whether two systems behave differently, by how much, and which test shows it",
       run_compare, "Ask one question of two systems"},
      {"exact", "Work out certain bounds on the divergence from the two models", run_exact},
      {"equiv", "Prove two models equivalent, or give a shortest test that separates them",
       run_equiv},
      {"evaluate", "Say whether a given policy sees the same world in other systems, and rank them",
       run_evaluate},
      {"replay", "Try a witness or a finding on fresh episodes", run_replay}};
}

}  // namespace tracegap::commands

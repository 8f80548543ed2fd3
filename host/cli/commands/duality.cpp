// The commands that ask what a model's hidden states mean.
#include <fmt/format.h>

#include "host/cli/commands/watch.hpp"
#include "host/core/files.hpp"
#include "host/core/text.hpp"

namespace tracegap::commands {
namespace {

struct PredictOptions {
  TRACEGAP_OPTION(std::optional<std::string>, from, {},
                  .help = "Begin in this state, and not at the start");
};

struct HomingOptions {
  TRACEGAP_OPTION(bool, blind, false,
                  .help = "The state must be known without looking at the observations");
};

/// Appends an operand's steps. Its text is cut at any of the separators.
void add_steps(Experiment& experiment, const Argument& operand, std::string_view separators,
               const Model& model) {
  if (const auto* text = std::get_if<std::string>(&operand)) {
    for (const std::string_view step : split(*text, separators))
      experiment.push_back(parse_step(step, model));
    return;
  }
  for (const auto& step : std::get<GivenSteps>(operand)) {
    const auto* text = std::get_if<std::string>(&step);
    experiment.push_back(text != nullptr ? parse_step(*text, model) : std::get<Step>(step));
  }
}

ExitStatus run_predict(Command& command) {
  PredictOptions options;
  command.take({{model_operand(),
                 {"steps", "Each ACTION or ACTION=OBSERVATION", Operand::Count::kSome,
                  Operand::Role::kOther}},
                command.for_models(options)});
  const Model model = command.open_model();
  Experiment experiment;
  for (const Argument& operand : std::span(command.call.operands).subspan(1))
    add_steps(experiment, operand, "", model);
  const double probability = predict(model, experiment, options.from);
  if (model.is_nondeterministic())
    command.notes = {
        "The machine is non-deterministic, so 1 means that the experiment can succeed."};
  command.deliver({[=] { return fmt::format("{:.12g}\n", probability); },
                   [=] { return report::Json{{"probability", probability}}; },
                   command.all_notes({model})});
  return kNoDifference;
}

ExitStatus run_experiments(Command& command) {
  DualityOptions options;
  command.take(
      {{model_operand(),
        {"experiments",
         "Each as its steps, between blanks and in quotes (all within --depth, or of 1 action)",
         Operand::Count::kAny, Operand::Role::kOther}},
       command.for_models(options),
       "Write it, as .csv",
       {".csv"}});
  const Model model = command.open_model();
  std::vector<Experiment> experiments;
  for (const Argument& operand : std::span(command.call.operands).subspan(1)) {
    const auto* text = std::get_if<std::string>(&operand);
    // Tabs between steps leave names free to hold blanks.
    const bool has_tabs = text != nullptr && text->find('\t') != std::string::npos;
    add_steps(experiments.emplace_back(), operand, has_tabs ? "\t" : " ", model);
  }
  Predictions matrix = predictions(model, experiments, watched(options, command));
  if (!command.output.empty()) write_file(command.output, report::as_csv(matrix));
  return command.show(std::move(matrix));
}

ExitStatus run_separate(Command& command) {
  DualityOptions options;
  command.take({{model_operand(),
                 {.name = "first", .help = "A state", .role = Operand::Role::kOther},
                 {.name = "second", .help = "Another", .role = Operand::Role::kOther}},
                without(command.for_models(options), {"depth", "tests", "epsilon"})});
  const Model model = command.open_model();
  const StateEquivalence found =
      equiv_states(model, command.text_of(1), command.text_of(2), watched(options, command));
  command.show(found, command.text_of(1), command.text_of(2));
  return found.separation ? kDifferent : kNoDifference;
}

template <Machine (*kBuild)(const Model&, const DualityOptions&)>
ExitStatus run_machine(Command& command) {
  DualityOptions options;
  command.take({{model_operand()},
                command.for_models(options),
                "Write it, as .dot or .json",
                {".dot", ".gv", ".json"}});
  const Model model = command.open_model();
  Machine machine = kBuild(model, watched(options, command));
  if (const std::filesystem::path& path = command.output; !path.empty()) {
    const bool as_json = lowercase(path.extension().string()) == ".json";
    write_file(path, as_json ? report::machine_file(machine) : dot_graph(machine));
  }
  return command.show(std::move(machine));
}

ExitStatus run_minimize(Command& command) {
  DualityOptions options;
  // The cost of an `epsilon` is an aside, so it gets little time and few digits.
  ExactOptions cost{.tolerance = 1e-3, .time_limit = 10};
  command.take({{model_operand()},
                without(command.for_models(options, cost),
                        {"depth", "tests", "tolerance", "match", "common_actions", "observations"}),
                "Write the smaller model"});
  const Model model = command.open_model();
  Minimal minimal = minimize(model, watched(options, command), watched(cost, command));
  command.save(minimal.model);
  return command.show(std::move(minimal), cost.horizon);
}

ExitStatus run_homing(Command& command) {
  // Its search keeps sets of states, which are far smaller than a machine's nodes.
  DualityOptions options{.max_states = 100'000};
  HomingOptions own;
  command.take(
      {{model_operand()}, without(command.for_models(options, own), {"tests", "epsilon"})});
  const Model model = command.open_model();
  return command.show(homing(model, watched(options, command), own.blind));
}

}  // namespace

CommandList duality_commands() {
  return {
      {"predict", "Give the probability that an experiment succeeds", run_predict,
       "Study a model's hidden states"},
      {"experiments", "Show the state-experiment matrix, and which experiments are equivalent",
       run_experiments},
      {"separate", "Give an experiment that tells two states apart, or show that none does",
       run_separate},
      {"dual", "Build the machine whose states are the classes of experiments", run_machine<dual>},
      {"double-dual", "Build the deterministic machine whose states are bundles of predictions",
       run_machine<double_dual>},
      {"minimize", "Merge the states that no experiment separates, and bound what --epsilon costs",
       run_minimize},
      {"homing", "Find the shortest action sequences after which the state is known", run_homing}};
}

}  // namespace tracegap::commands

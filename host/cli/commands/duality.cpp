// The commands that ask what a model's hidden states mean.
#include <fmt/format.h>

#include <algorithm>

#include "host/cli/commands/one_model.hpp"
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

class DualityCommand : public ModelCommand {
 protected:
  Model open() {
    options_.on_progress = stop_on_request(frontend());
    return open_model();
  }

  DualityOptions options_;
};

class PredictCommand final : public ModelCommand {
 public:
  Syntax syntax() override {
    return {"predict",
            "Give the probability that an experiment succeeds",
            {model_operand(),
             {"steps", "Each ACTION or ACTION=OBSERVATION", Operand::Count::kSome,
              Operand::Role::kOther}},
            for_models(options_)};
  }

 private:
  ExitStatus execute() override {
    const Model model = open_model();
    Experiment experiment;
    for (const Argument& operand : std::span(call().operands).subspan(1))
      add_steps(experiment, operand, "", model);
    const double probability = predict(model, experiment, options_.from);
    std::vector<std::string> notes = with_reading_notes({model});
    if (model.is_nondeterministic())
      notes.emplace_back(
          "The machine is non-deterministic, so 1 means that the experiment can succeed.");
    show({[&] { return fmt::format("{:.12g}\n", probability); },
          [&] { return fmt::format("{{\"probability\":{}}}\n", probability); }, notes});
    return kNoDifference;
  }

  PredictOptions options_;
};

class ExperimentsCommand final : public DualityCommand {
 public:
  Syntax syntax() override {
    return {
        "experiments",
        "Show the state-experiment matrix, and which experiments are equivalent",
        {model_operand(),
         {"experiments",
          "Each as its steps, between blanks and in quotes (all within --depth, or of 1 action)",
          Operand::Count::kAny, Operand::Role::kOther}},
        with_output("Write it, as .csv", for_models(options_))};
  }

 private:
  ExitStatus execute() override {
    checked_extension({".csv"});
    const Model model = open();
    std::vector<Experiment> experiments;
    for (const Argument& operand : std::span(call().operands).subspan(1)) {
      const auto* text = std::get_if<std::string>(&operand);
      // Tabs between steps leave names free to hold blanks.
      const bool has_tabs = text != nullptr && text->find('\t') != std::string::npos;
      add_steps(experiments.emplace_back(), operand, has_tabs ? "\t" : " ", model);
    }
    const Predictions matrix = predictions(model, experiments, options_);
    if (!output_.empty()) write_file(output_, report::as_csv(matrix));
    show_plainly(model, matrix);
    return kNoDifference;
  }
};

class SeparateCommand final : public DualityCommand {
 public:
  Syntax syntax() override {
    return {"separate",
            "Give an experiment that tells two states apart, or show that none does",
            {model_operand(),
             {.name = "first", .help = "A state", .role = Operand::Role::kOther},
             {.name = "second", .help = "Another", .role = Operand::Role::kOther}},
            without(for_models(options_), {"depth", "tests", "epsilon"})};
  }

 private:
  ExitStatus execute() override {
    const Model model = open();
    const StateEquivalence found = equiv_states(model, text_of(1), text_of(2), options_);
    show({[&] { return report::as_text(found, text_of(1), text_of(2)); },
          [&] { return report::as_json(found); }, with_reading_notes({model})});
    return found.separation ? kDifferent : kNoDifference;
  }
};

class MachineCommand final : public DualityCommand {
 public:
  explicit MachineCommand(bool is_double) : is_double_(is_double) {}

  Syntax syntax() override {
    return {is_double_ ? "double-dual" : "dual",
            is_double_ ? "Build the deterministic machine whose states are bundles of predictions"
                       : "Build the machine whose states are the classes of experiments",
            {model_operand()},
            with_output("Write it, as .dot or .json", for_models(options_))};
  }

 private:
  ExitStatus execute() override {
    const bool as_json = checked_extension({".dot", ".gv", ".json"}) == ".json";
    const Model model = open();
    const Machine machine = is_double_ ? double_dual(model, options_) : dual(model, options_);
    if (!output_.empty())
      write_file(output_, as_json ? report::machine_file(machine) : dot_graph(machine));
    show_plainly(model, machine);
    return kNoDifference;
  }

  bool is_double_;
};

class MinimizeCommand final : public DualityCommand {
 public:
  /// The cost of an `epsilon` is an aside, so it gets little time and few digits.
  MinimizeCommand() {
    cost_.time_limit = 10;
    cost_.tolerance = 1e-3;
  }

  Syntax syntax() override {
    Options options = without(for_models(options_, cost_), {"depth", "tests", "tolerance"});
    return {"minimize",
            "Merge the states that no experiment separates, and bound what --epsilon costs",
            {model_operand()},
            with_output("Write the smaller model",
                        without(std::move(options), {"match", "common_actions", "observations"}))};
  }

 private:
  ExitStatus execute() override {
    check_model_output();
    const Model model = open();
    Minimal minimal = minimize(model, options_, watched(cost_, frontend()));
    minimal.notes = with_reading_notes({model}, write_model_output(minimal.model, minimal.notes));
    show({.text = [&] { return report::as_text(minimal, cost_.horizon); },
          .json = [&] { return report::as_json(minimal); },
          .notes = minimal.notes,
          .model = minimal.model});
    return kNoDifference;
  }

  ExactOptions cost_;
};

class HomingCommand final : public DualityCommand {
 public:
  /// Its search keeps sets of states, which are far smaller than a machine's nodes.
  HomingCommand() { options_.max_states = 100'000; }

  Syntax syntax() override {
    return {"homing",
            "Find the shortest action sequences after which the state is known",
            {model_operand()},
            without(for_models(options_, homing_), {"tests", "epsilon"})};
  }

 private:
  ExitStatus execute() override {
    const Model model = open();
    show_plainly(model, homing(model, options_, homing_.blind));
    return kNoDifference;
  }

  HomingOptions homing_;
};

}  // namespace

void add_duality_commands(Commands& commands) {
  commands.push_back(std::make_unique<PredictCommand>());
  commands.push_back(std::make_unique<ExperimentsCommand>());
  commands.push_back(std::make_unique<SeparateCommand>());
  commands.push_back(std::make_unique<MachineCommand>(false));
  commands.push_back(std::make_unique<MachineCommand>(true));
  commands.push_back(std::make_unique<MinimizeCommand>());
  commands.push_back(std::make_unique<HomingCommand>());
}

}  // namespace tracegap::commands

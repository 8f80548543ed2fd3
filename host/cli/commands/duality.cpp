// The commands that ask what a model's hidden states mean.
#include <fmt/format.h>

#include <algorithm>

#include "host/base/checks.hpp"
#include "host/base/files.hpp"
#include "host/cli/command.hpp"
#include "host/cli/watch.hpp"
#include "host/formats/registry.hpp"
#include "host/formats/text.hpp"
#include "host/model/names.hpp"
#include "host/report/duality_output.hpp"

namespace tracegap::cli {
namespace {

/// A name may itself hold '=', so the step is split where that leaves one of the model's actions.
Step parse_step(std::string_view text, const Model& model) {
  const NameIndex actions(names_of(model.actions()));
  if (actions.find(text)) return {std::string(text), ""};
  std::size_t split = text.find('=');
  for (std::size_t at = split; at != std::string_view::npos; at = text.find('=', at + 1)) {
    if (actions.find(text.substr(0, at))) split = at;
  }
  if (split == std::string_view::npos) return {std::string(text), ""};
  require(split + 1 < text.size(),
          fmt::format("the step '{}' has no observation after its '='. Add one, or remove the '='.",
                      text));
  return {std::string(text.substr(0, split)), std::string(text.substr(split + 1))};
}

class DualityCommand : public Command {
 protected:
  Operand model_operand() { return {"model", "A model file", &path_}; }

  Flag depth_option(const std::string& help) {
    return value_option("--depth", "N", options_.depth, read_count<std::uint32_t>, help);
  }
  Flag tests_option() {
    return value_option("--tests", "N", options_.tests, read_count<std::uint32_t>,
                        "The most observations in an experiment (1)");
  }
  Flag epsilon_option() {
    return value_option("--epsilon", "X", options_.epsilon, parse_real,
                        "Predictions this far apart count as equal (0)");
  }

  std::vector<Flag> with_shared_options(std::vector<Flag> options) {
    options.push_back(flag_option("--observe-rewards", options_.observe_rewards,
                                  "Make the reward part of the observation"));
    options.push_back(value_option(
        "--max-states", "N", options_.max_states, read_count<std::size_t>,
        fmt::format("Stop a machine or a search at this size ({})", options_.max_states)));
    options.push_back(memory_option(options_.max_memory));
    return with_reading_options(std::move(options));
  }

  Model open(Frontend& frontend) {
    check_destination("-o", out_, {path_});
    options_.on_progress = stop_on_request(frontend);
    return open_model(frontend, path_);
  }

  /// Of the output file, which must be one of these if there is one.
  [[nodiscard]] std::string checked_extension(const std::vector<std::string>& allowed) const {
    std::string extension = lowercase(std::filesystem::path(out_).extension().string());
    require(out_.empty() || std::ranges::count(allowed, extension) != 0,
            fmt::format("-o needs a name that ends in one of: {}.", list_names(allowed)));
    return extension;
  }

  std::string path_;
  std::string out_;
  DualityOptions options_;
};

class PredictCommand final : public DualityCommand {
 public:
  Syntax syntax() override {
    const auto as_is = [](const std::string&, const std::string& text) { return text; };
    return {"predict",
            "Give the probability that an experiment succeeds",
            {model_operand(), {"steps", "Each ACTION or ACTION=OBSERVATION", nullptr, &steps_}},
            with_reading_options({value_option("--from", "STATE", from_, as_is,
                                               "Begin there, and not at the start")})};
  }

  ExitStatus run(Frontend& frontend) override {
    const Model model = open(frontend);
    Experiment experiment;
    for (const std::string& step : steps_) experiment.push_back(parse_step(step, model));
    const double probability = predict(model, experiment, from_);
    std::vector<std::string> notes = model.notes();
    if (model.is_nondeterministic())
      notes.emplace_back(
          "The machine is non-deterministic, so 1 means that the experiment can succeed.");
    frontend.show({[&] { return fmt::format("{:.12g}\n", probability); },
                   [&] { return fmt::format("{{\"probability\":{}}}\n", probability); }, notes});
    return kNoDifference;
  }

 private:
  std::vector<std::string> steps_;
  std::optional<std::string> from_;
};

class ExperimentsCommand final : public DualityCommand {
 public:
  Syntax syntax() override {
    return {"experiments",
            "Show the state-experiment matrix, and which experiments are equivalent",
            {model_operand(),
             {"experiments", "Each as its steps, between blanks and in quotes (all within --depth)",
              nullptr, &given_, false}},
            with_shared_options({path_option("-o,--output", out_, "Write it, as .csv"),
                                 depth_option("The most actions in an experiment (1)"),
                                 tests_option(), epsilon_option()})};
  }

  ExitStatus run(Frontend& frontend) override {
    const bool writes = !checked_extension({".csv"}).empty();
    const Model model = open(frontend);
    std::vector<Experiment> experiments;
    for (const std::string& text : given_) {
      Experiment& experiment = experiments.emplace_back();
      // Tabs between steps leave names free to hold blanks.
      for (const std::string_view step :
           split(text, text.find('\t') != std::string::npos ? "\t" : " "))
        experiment.push_back(parse_step(step, model));
    }
    const Predictions matrix = predictions(model, experiments, options_);
    if (writes) write_file(out_, report::as_csv(matrix));
    frontend.show({[&] { return report::as_text(matrix); }, [&] { return report::as_json(matrix); },
                   model.notes()});
    return kNoDifference;
  }

 private:
  std::vector<std::string> given_;
};

class SeparateCommand final : public DualityCommand {
 public:
  Syntax syntax() override {
    return {"separate",
            "Give an experiment that tells two states apart, or show that none does",
            {model_operand(), {"first", "A state", &first_}, {"second", "Another", &second_}},
            with_shared_options({})};
  }

  ExitStatus run(Frontend& frontend) override {
    const Model model = open(frontend);
    const std::optional<Separation> found = separate(model, first_, second_, options_);
    frontend.show({[&] { return report::as_text(found, first_, second_); },
                   [&] { return report::as_json(found); }, model.notes()});
    return found ? kDifferent : kNoDifference;
  }

 private:
  std::string first_;
  std::string second_;
};

class MachineCommand final : public DualityCommand {
 public:
  explicit MachineCommand(bool is_double) : is_double_(is_double) {}

  Syntax syntax() override {
    return {is_double_ ? "double-dual" : "dual",
            is_double_ ? "Build the deterministic machine whose states are bundles of predictions"
                       : "Build the machine whose states are the classes of experiments",
            {model_operand()},
            with_shared_options({path_option("-o,--output", out_, "Write it, as .dot or .json"),
                                 depth_option("Cut it at this many actions (if it may be infinite: "
                                              "the number of states, and at least 10)"),
                                 tests_option(), epsilon_option()})};
  }

  ExitStatus run(Frontend& frontend) override {
    const std::string extension = checked_extension({".dot", ".gv", ".json"});
    const Model model = open(frontend);
    const Machine machine = is_double_ ? double_dual(model, options_) : dual(model, options_);
    if (!out_.empty())
      write_file(out_, extension == ".json" ? report::machine_file(machine) : dot_graph(machine));
    frontend.show({[&] { return report::as_text(machine); },
                   [&] { return report::as_json(machine); }, model.notes()});
    return kNoDifference;
  }

 private:
  bool is_double_;
};

class MinimizeCommand final : public DualityCommand {
 public:
  Syntax syntax() override {
    cost_.time_limit = 10;
    std::vector<Flag> options{path_option("-o,--output", out_, "Write the smaller model"),
                              epsilon_option()};
    add_horizon_options(options, cost_.horizon, cost_.gamma);
    options.push_back(value_option("--time-limit", "SECONDS", cost_.time_limit, parse_real,
                                   "For bounding what --epsilon cost (10)"));
    return {"minimize",
            "Merge the states that no experiment separates",
            {model_operand()},
            with_shared_options(options)};
  }

  ExitStatus run(Frontend& frontend) override {
    if (!out_.empty()) formats::format_to_write(out_);
    const Model model = open(frontend);
    cost_.max_memory = options_.max_memory;
    cost_.tolerance = 1e-3;
    Minimal minimal = minimize(model, options_, watched(cost_, frontend));
    for (const std::string& note :
         out_.empty() ? std::vector<std::string>() : write_model(minimal.model, out_))
      minimal.notes.push_back(note);
    add_reading_notes(minimal.notes, {model});
    frontend.show({[&] { return report::as_text(minimal, cost_.horizon); },
                   [&] { return report::as_json(minimal); },
                   minimal.notes,
                   {},
                   minimal.model});
    return kNoDifference;
  }

 private:
  ExactOptions cost_;
};

class HomingCommand final : public DualityCommand {
 public:
  Syntax syntax() override {
    options_.max_states = 100'000;
    return {"homing",
            "Find the shortest action sequences after which the state is known",
            {model_operand()},
            with_shared_options(
                {depth_option("The most actions (no limit)"),
                 flag_option("--blind", blind_,
                             "The state must be known without looking at the observations")})};
  }

  ExitStatus run(Frontend& frontend) override {
    const Model model = open(frontend);
    const Homing found = homing(model, options_, blind_);
    frontend.show({[&] { return report::as_text(found); }, [&] { return report::as_json(found); },
                   model.notes()});
    return kNoDifference;
  }

 private:
  bool blind_ = false;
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

}  // namespace tracegap::cli

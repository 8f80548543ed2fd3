// The commands that describe or remake one model, and the check of this machine.
#include "host/cli/commands/one_model.hpp"
#include "host/cli/commands/watch.hpp"

namespace tracegap::commands {
namespace {

class InfoCommand final : public ModelCommand {
 public:
  Syntax syntax() override {
    return {"info",
            "Check a model file or a log, and describe it",
            {{"model", "A model file or a log"}},
            for_a_model_or_log()};
  }

 private:
  ExitStatus execute() override {
    const auto* path = std::get_if<std::string>(call().operands.data());
    if (path != nullptr && !kind_of(*path).is_file) require_model(*path);
    const AnySystem system = open_systems(1)[0];
    const std::vector<std::string> notes = with_reading_notes({system});
    if (const Log* log = system.log()) {
      show({.text = [&] { return report::as_text(*log); },
            .json = [&] { return report::as_json(*log, notes); },
            .notes = notes,
            .log = *log});
      return kNoDifference;
    }
    require_model(system);
    const auto& model = *system.model();
    show({.text = [&] { return report::as_text(model); },
          .json = [&] { return report::as_json(model, notes); },
          .notes = notes,
          .model = model});
    return kNoDifference;
  }
};

class ConvertCommand final : public ModelCommand {
 public:
  Syntax syntax() override {
    return {"convert",
            "Write a model in the format that the new file's extension names",
            {{"in", "A model file"},
             {.name = "out", .help = "The file to write", .role = Operand::Role::kOutput}},
            for_models()};
  }

 private:
  ExitStatus execute() override {
    check_model_extension(text_of(1));
    const Model model = open_model();
    const std::vector<std::string> notes =
        with_reading_notes({model}, write_model(model, text_of(1)));
    show({[] { return ""; }, [&] { return report::as_json(model, notes); }, notes});
    return kNoDifference;
  }
};

class PsrCommand final : public ModelCommand {
 public:
  Syntax syntax() override {
    return {"psr",
            "Build a model's linear predictive state representation",
            {model_operand()},
            with_output("Write it, as .json or .safetensors", for_models(options_))};
  }

 private:
  ExitStatus execute() override {
    checked_extension({".json", ".safetensors"});
    const Model model = open_model();
    options_.on_progress = stop_on_request(frontend());
    const Psr built = psr(model, options_);
    if (!output_.empty()) write_model(built.model, output_);
    show_plainly(model, built, built.model);
    return kNoDifference;
  }

  PsrOptions options_;
};

class PerturbCommand final : public ModelCommand {
 public:
  Syntax syntax() override {
    return {.name = "perturb",
            .help = "Change a model in one of the paper's four ways",
            .operands = {model_operand()},
            .options = with_output("Write the changed model", for_models(options_)),
            .required = {"kind"}};
  }

 private:
  ExitStatus execute() override {
    check_model_output();
    const Model model = open_model();
    const Perturbed result = perturb(model, options_);
    show({.text = [&] { return report::as_text(result); },
          .json = [&] { return report::as_json(result); },
          .notes = with_reading_notes({model}, write_model_output(result.model)),
          .model = result.model});
    return kNoDifference;
  }

  PerturbOptions options_;
};

class SelftestCommand final : public Command {
 public:
  Syntax syntax() override {
    return {"selftest", "Check that every back end here gives the same counts", {}, {}};
  }

 private:
  ExitStatus execute() override {
    const std::vector<BackendCheck> checks = selftest();
    show({[&] { return report::as_text(checks); }, [&] { return report::as_json(checks); }});
    return none_failed(checks) ? kNoDifference : kTrouble;
  }
};

}  // namespace

void add_model_commands(Commands& commands) {
  commands.push_back(std::make_unique<InfoCommand>());
  commands.push_back(std::make_unique<ConvertCommand>());
  commands.push_back(std::make_unique<PerturbCommand>());
  commands.push_back(std::make_unique<PsrCommand>());
  commands.push_back(refine_command());
  commands.push_back(std::make_unique<SelftestCommand>());
}

}  // namespace tracegap::commands

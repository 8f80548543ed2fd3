// The commands that describe or remake one model, and the check of this machine.
#include <fmt/format.h>

#include "host/base/checks.hpp"
#include "host/cli/command.hpp"
#include "host/cli/watch.hpp"
#include "host/formats/registry.hpp"
#include "host/model/names.hpp"
#include "host/report/json_output.hpp"
#include "host/report/labels.hpp"
#include "host/report/text_output.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::cli {
namespace {

class InfoCommand final : public Command {
 public:
  Syntax syntax() override {
    return {"info",
            "Check a model file and describe it",
            {{"model", "A model file", &path_}},
            with_reading_options({})};
  }

  ExitStatus run(Frontend& frontend) override {
    const Model model = open_model(frontend, path_);
    frontend.show({[&] { return report::as_text(model); },
                   [&] { return report::as_json(model, model.notes()); },
                   model.notes(),
                   {},
                   model});
    return kNoDifference;
  }

 private:
  std::string path_;
};

class ConvertCommand final : public Command {
 public:
  Syntax syntax() override {
    return {"convert",
            "Write a model in the format that the new file's extension names",
            {{"in", "A model file", &in_}, {"out", "The file to write", &out_}},
            with_reading_options({})};
  }

  ExitStatus run(Frontend& frontend) override {
    formats::format_to_write(out_);
    check_destination("convert", out_, {in_});
    const Model model = open_model(frontend, in_);
    std::vector<std::string> notes = write_model(model, out_);
    add_reading_notes(notes, {model});
    frontend.show({[] { return ""; }, [&] { return report::as_json(model, notes); }, notes});
    return kNoDifference;
  }

 private:
  std::string in_;
  std::string out_;
};

class PsrCommand final : public Command {
 public:
  Syntax syntax() override {
    return {
        "psr",
        "Build a model's linear predictive state representation",
        {{"model", "A model file", &path_}},
        with_reading_options(
            {path_option("-o,--output", out_, "Write it, as .json"),
             value_option("--drop", "K", options_.drop, read_count<std::size_t>,
                          "Leave out the last K core tests"),
             flag_option("--observe-rewards", options_.observe_rewards, "Predict the rewards too"),
             memory_option(options_.max_memory)})};
  }

  ExitStatus run(Frontend& frontend) override {
    require(out_.empty() || formats::format_to_write(out_).name == "json",
            "a PSR is written as JSON. Give -o a name that ends in .json.");
    check_destination("-o", out_, {path_});
    const Model model = open_model(frontend, path_);
    options_.on_progress = stop_on_request(frontend);
    const Psr built = psr(model, options_);
    if (!out_.empty()) write_model(built.model, out_);
    frontend.show({[&] { return report::as_text(built); },
                   [&] { return report::as_json(built); },
                   model.notes(),
                   {},
                   built.model});
    return kNoDifference;
  }

 private:
  std::string path_;
  std::string out_;
  PsrOptions options_;
};

class PerturbCommand final : public Command {
 public:
  Syntax syntax() override {
    const auto read_kind = [](const std::string& name, const std::string& text) {
      return static_cast<Perturbation>(parse_choice(name, text, kinds()));
    };
    return {"perturb",
            "Change a model in one of the paper's four ways",
            {{"model", "A model file", &path_}},
            with_reading_options(
                {value_option("--kind", "KIND", options_.kind, read_kind, list_names(kinds())),
                 value_option("--strength", "X", options_.strength, parse_real,
                              "From 0 to 1, where 1 is the paper's (1)"),
                 value_option("--seed", "N", options_.seed, read_count<std::uint64_t>,
                              "The same seed gives the same change (0)"),
                 path_option("-o,--output", out_, "Write the changed model")})};
  }

  ExitStatus run(Frontend& frontend) override {
    require(was_given("--kind"),
            fmt::format("perturb needs --kind, with one of: {}.", list_names(kinds())));
    if (!out_.empty()) formats::format_to_write(out_);
    check_destination("-o", out_, {path_});
    const Model model = open_model(frontend, path_);
    const Perturbed result = perturb(model, options_);
    std::vector<std::string> notes =
        out_.empty() ? std::vector<std::string>() : write_model(result.model, out_);
    add_reading_notes(notes, {model});
    frontend.show({[&] { return report::as_text(result); },
                   [&] { return report::as_json(result); },
                   notes,
                   {},
                   result.model});
    return kNoDifference;
  }

 private:
  static std::vector<std::string> kinds() {
    return {"swap-transition", "swap-observation", "spread-transitions", "spread-observations"};
  }

  std::string path_;
  std::string out_;
  PerturbOptions options_;
};

class SelftestCommand final : public Command {
 public:
  Syntax syntax() override {
    return {"selftest", "Check that every back end here gives the same counts", {}, {}};
  }

  ExitStatus run(Frontend& frontend) override {
    const std::vector<BackendCheck> checks = selftest();
    frontend.show(
        {[&] { return report::as_text(checks); }, [&] { return report::as_json(checks); }});
    return report::none_failed(checks) ? kNoDifference : kTrouble;
  }
};

}  // namespace

void add_model_commands(Commands& commands) {
  commands.push_back(std::make_unique<InfoCommand>());
  commands.push_back(std::make_unique<ConvertCommand>());
  commands.push_back(std::make_unique<PerturbCommand>());
  commands.push_back(std::make_unique<PsrCommand>());
  commands.push_back(std::make_unique<SelftestCommand>());
}

}  // namespace tracegap::cli

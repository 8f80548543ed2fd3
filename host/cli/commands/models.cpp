// The commands that describe or remake one model, and the check of this machine.
#include <fmt/format.h>

#include "host/cli/command.hpp"
#include "host/formats/registry.hpp"
#include "host/report/json_output.hpp"
#include "host/report/labels.hpp"
#include "host/report/text_output.hpp"
#include "host/run/checks.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::cli {
namespace {

class InfoCommand final : public Command {
 public:
  Syntax syntax() override {
    return {"info", "Check a model file and describe it", {{"model", "A model file", &path_}}, {}};
  }

  ExitStatus run() override {
    const Model model = read_model(path_);
    print_notes(model.notes());
    print_result(json ? report::as_json(model, model.notes()) : report::as_text(model));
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
            {}};
  }

  ExitStatus run() override {
    formats::format_to_write(out_);
    check_destination("convert", out_, {in_});
    const Model model = read_model(in_);
    std::vector<std::string> notes = write_model(model, out_);
    add_reading_notes(notes, {model});
    print_notes(notes);
    if (json) print_result(report::as_json(model, notes));
    return kNoDifference;
  }

 private:
  std::string in_;
  std::string out_;
};

class PsrCommand final : public Command {
 public:
  Syntax syntax() override {
    return {"psr",
            "Build a model's linear predictive state representation",
            {{"model", "A model file", &path_}},
            {path_option("-o,--output", out_, "Write it, as .json"),
             value_option("--drop", "K", options_.drop, read_count<std::size_t>,
                          "Leave out the last K core tests"),
             flag_option("--observe-rewards", options_.observe_rewards, "Predict the rewards too"),
             memory_option(options_.max_memory)}};
  }

  ExitStatus run() override {
    require(out_.empty() || formats::format_to_write(out_).name == "json",
            "a PSR is written as JSON. Give -o a name that ends in .json.");
    check_destination("-o", out_, {path_});
    const Model model = read_model(path_);
    print_notes(model.notes());
    const Psr built = psr(model, options_);
    if (!out_.empty()) write_model(built.model, out_);
    print_result(json ? report::as_json(built) : report::as_text(built));
    return kNoDifference;
  }

 private:
  std::string path_;
  std::string out_;
  PsrOptions options_;
};

class SelftestCommand final : public Command {
 public:
  Syntax syntax() override {
    return {"selftest", "Check that every back end here gives the same counts", {}, {}};
  }

  ExitStatus run() override {
    const std::vector<BackendCheck> checks = selftest();
    print_result(json ? report::as_json(checks) : report::as_text(checks));
    return report::none_failed(checks) ? kNoDifference : kTrouble;
  }
};

}  // namespace

void add_model_commands(Commands& commands) {
  commands.push_back(std::make_unique<InfoCommand>());
  commands.push_back(std::make_unique<ConvertCommand>());
  commands.push_back(std::make_unique<PsrCommand>());
  commands.push_back(std::make_unique<SelftestCommand>());
}

}  // namespace tracegap::cli

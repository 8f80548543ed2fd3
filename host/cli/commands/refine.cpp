// The command that mends a model.
#include "tracegap/refine.hpp"

#include "host/cli/commands/one_model.hpp"
#include "host/cli/commands/pair_command.hpp"
#include "host/cli/commands/watch.hpp"
#include "host/core/checks.hpp"
#include "host/core/files.hpp"

namespace tracegap::commands {
namespace {

class RefineCommand final : public ModelCommand {
 public:
  Syntax syntax() override {
    return {
        "refine",
        "Mend a model where a system's episodes contradict it, and judge the result",
        {{"--against", "The real thing: a model file, a log, or exec:COMMAND for a live simulator"},
         {"model", "The model file to mend, unless --states is given", Operand::Count::kAny}},
        with_output("Write the mended model", without(for_systems(options_, files_),
                                                      {"observations", "moments", "policy_out"}))};
  }

 private:
  ExitStatus execute() override {
    const std::size_t count = call().operands.size();
    require(count <= 2, "refine mends one model at a time.");
    // Python gets the model back.
    require(!output_.empty() || frontend().spelling() != Spelling::kFlag,
            "refine needs `output`, the file for the mended model.");
    check_model_output();
    if (count == 2) require_model(call().operands[1]);
    const std::vector<AnySystem> systems = open_systems(count);
    options_.time_limit = time_left();
    const RefineOptions options = watched(options_, frontend());
    Refinement result =
        count == 2 ? refine(*systems[1].model(), systems[0], options) : refine(systems[0], options);

    // A run that was stopped before it had read anything must not replace an earlier result.
    if (result.learning_episodes > 0) result.notes = write_model_output(result.model, result.notes);
    result.notes = with_reading_notes(systems, result.notes);
    result.judgement.shortfall = respelled(result.judgement.shortfall, frontend().spelling());
    result.seconds = seconds();
    const Subjects subjects{output_.empty() ? "the result" : output_.string(), name_of(systems[0])};
    const Output output{[&] { return report::as_text(result, subjects, options_); },
                        [&] { return report::as_json(result, options_); }, result.notes,
                        [&] { return html_report(result, subjects, options_); }, result.model};
    show(output);
    if (!files_.report.empty()) write_file(files_.report, output.html());
    require(result.failure.empty(), result.failure);
    return status_of(result.judgement.verdict);
  }

  RefineOptions options_;
  ResultFiles files_;
};

}  // namespace

std::unique_ptr<Command> refine_command() {
  return std::make_unique<RefineCommand>();
}

}  // namespace tracegap::commands

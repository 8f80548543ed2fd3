// The commands that describe or remake one model, and the check of this machine.
#include "host/cli/commands/watch.hpp"
#include "host/core/checks.hpp"

namespace tracegap::commands {
namespace {

ExitStatus run_info(Command& command) {
  command.take({{{"model", "A model file or a log"}},
                options_of(command.opening.model, command.opening.log)});
  const auto* path = std::get_if<std::string>(command.call.operands.data());
  if (path != nullptr && !kind_of(*path).is_file) require_model(*path);
  command.open_systems(1);
  const AnySystem& system = command.systems[0];
  if (const Log* log = system.log()) return command.show(*log, command.all_notes({system}));
  require_model(system);
  return command.show(*system.model(), command.all_notes({system}));
}

ExitStatus run_convert(Command& command) {
  command.take({{{"in", "A model file"},
                 {.name = "out", .help = "The file to write", .role = Operand::Role::kOutput}},
                command.for_models()});
  command.output = command.text_of(1);
  check_model_extension(command.output);
  const Model model = command.open_model();
  command.save(model);
  const std::vector<std::string> notes = command.all_notes({model});
  command.deliver({[] { return ""; }, [=] { return report::fields_of(model, notes); }, notes});
  return kNoDifference;
}

ExitStatus run_perturb(Command& command) {
  PerturbOptions options;
  command.take({.operands = {model_operand()},
                .options = command.for_models(options),
                .output = "Write the changed model",
                .required = "kind"});
  Perturbed result = perturb(command.open_model(), options);
  command.save(result.model);
  return command.show(std::move(result));
}

ExitStatus run_psr(Command& command) {
  PsrOptions options;
  command.take({{model_operand()},
                command.for_models(options),
                "Write it, as .json or .safetensors",
                {".json", ".safetensors"}});
  const Model model = command.open_model();
  Psr built = psr(model, watched(options, command));
  command.save(built.model);
  return command.show(std::move(built));
}

ExitStatus run_refine(Command& command) {
  RefineOptions options;
  command.take(
      {{{"--against", "The real thing: a model file, a log, or exec:COMMAND for a live simulator"},
        {"model", "The model file to mend, unless --states is given", Operand::Count::kAny}},
       without(command.for_systems(options, command.files),
               {"observations", "moments", "policy_out"}),
       "Write the mended model"});
  const std::size_t count = command.call.operands.size();
  require(count <= 2, "refine mends one model at a time.");
  // Python gets the model back.
  require(!command.output.empty() || command.frontend.spelling != Spelling::kFlag,
          "refine needs `output`, the file for the mended model.");
  if (count == 2) require_model(command.call.operands[1]);
  command.open_systems(count);
  const AnySystem& against = command.systems[0];
  options.time_limit = command.time_left();
  Refinement result = count == 2
                          ? refine(*command.systems[1].model(), against, watched(options, command))
                          : refine(against, watched(options, command));
  // A run that was stopped before it had read anything must not replace an earlier result.
  if (result.learning_episodes > 0) command.save(result.model);
  result.judgement.shortfall = command.respelled(result.judgement.shortfall);
  result.seconds = command.seconds();
  const std::string name = command.output.empty() ? "the result" : command.output.string();
  command.show(result, Subjects{name, against.name()}, options);
  require(result.failure.empty(), result.failure);
  return status_of(result.judgement.verdict);
}

ExitStatus run_selftest(Command& command) {
  command.take({});
  const std::vector<BackendCheck> checks = selftest();
  command.show(checks);
  return none_failed(checks) ? kNoDifference : kTrouble;
}

}  // namespace

CommandList model_commands() {
  return {
      {"info", "Check a model file or a log, and describe it", run_info,
       "Inspect and change a model"},
      {"convert", "Write a model in the format that the new file's extension names", run_convert},
      {"perturb", "Change a model in one of the paper's four ways", run_perturb},
      {"psr", "Build a model's linear predictive state representation", run_psr},
      {"refine", "Mend a model where a system's episodes contradict it, and judge the result",
       run_refine},
      {"selftest", "Check that every back end here gives the same counts", run_selftest,
       "Check this machine"}};
}

}  // namespace tracegap::commands

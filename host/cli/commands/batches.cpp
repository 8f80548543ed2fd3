// The commands that run many comparisons.
#include <algorithm>

#include "host/cli/commands/cluster.hpp"
#include "host/cli/commands/watch.hpp"
#include "host/core/checks.hpp"

namespace tracegap::commands {
namespace {

ModelSource model_source(const Argument& operand) {
  const auto* system = std::get_if<AnySystem>(&operand);
  if (system != nullptr && system->log() != nullptr) return *system->log();
  if (system != nullptr || !kind_of(std::get<std::string>(operand)).is_file) require_model(operand);
  if (system != nullptr) return *system->model();
  return std::get<std::string>(operand);
}

/// Completes the options, which `run_all` uses.
ExitStatus run_rows(Command& command, BatchOptions& options,
                    const std::function<BatchResult()>& run_all) {
  for (const Option& option : options_of(options.narrowing))
    require(options.diff || !command.was_given(option.name()),
            "`" + option.name() + "` needs `diff`.");
  const std::unique_ptr<Cluster> cluster = join_cluster();
  options.cluster = cluster.get();
  options.spelling = command.frontend.spelling;
  options.on_result = [&](const BatchResult& result) { command.show(result); };
  options = watched(options, command);
  // The other ranks get no rows.
  const BatchResult result = run_all();
  ExitStatus status = result.interrupted ? kTrouble : kNoDifference;
  for (const BatchRow& row : result.rows)
    status = std::max(status, row.verdict ? status_of(*row.verdict) : kTrouble);
  return status;
}

ExitStatus run_batch(Command& command) {
  BatchOptions options;
  command.take({{{"manifest", "A table with the columns first, second, and any options"}},
                batch_options(options_of(options))});
  return run_rows(command, options, [&] { return batch(command.text_of(0), options); });
}

ExitStatus run_matrix(Command& command) {
  BatchOptions options;
  command.take({{{"models", "Model files or logs", Operand::Count::kSome}},
                batch_options(options_of(options))});
  std::vector<ModelSource> models;
  std::ranges::transform(command.call.operands, std::back_inserter(models), model_source);
  return run_rows(command, options, [&] { return matrix(models, options); });
}

ExitStatus run_sweep(Command& command) {
  SweepOptions options;
  command.take({.operands = {model_operand()},
                .options = without(without_simulator_options(options_of(options)),
                                   {"columns", "complete", "layout", "encoding"}),
                .unlisted = {"diff"}});
  const ModelSource model = model_source(command.call.operands[0]);
  options.batch.diff = true;
  return run_rows(command, options.batch, [&] { return sweep(model, options); });
}

}  // namespace

CommandList batch_commands() {
  return {
      {"batch", "Compare each pair in a table, on all cores, GPUs and MPI ranks", run_batch,
       "Compare many pairs"},
      {"matrix",
       "Compare all pairs of some models or logs, with verdicts corrected for their number",
       run_matrix},
      {"sweep", "Run 'diff' of a model against its perturbed copies, by kind, strength and seed",
       run_sweep}};
}

}  // namespace tracegap::commands

// The commands that run many comparisons.
#include <algorithm>

#include "host/cli/commands/cluster.hpp"
#include "host/cli/commands/command.hpp"
#include "host/cli/commands/watch.hpp"
#include "host/core/checks.hpp"
#include "tracegap/output.hpp"

namespace tracegap::commands {
namespace {

class ManyCommand : public Command {
 protected:
  Options options() { return without_simulator_options(options_of(options_)); }

  [[nodiscard]] ModelSource source(std::size_t operand) const {
    require_model(call().operands[operand]);
    const auto* system = std::get_if<AnySystem>(&call().operands[operand]);
    return system != nullptr ? ModelSource(*system->model()) : ModelSource(text_of(operand));
  }

  ExitStatus run_rows(const std::function<BatchResult(const BatchOptions&)>& run_all) {
    for (const Option& option : options_of(options_.narrowing)) {
      require(options_.diff || !was_given(option.name()), "`" + option.name() + "` needs `diff`.");
    }
    const std::unique_ptr<Cluster> cluster = join_cluster();
    options_.cluster = cluster.get();
    options_.spelling = frontend().spelling();
    options_.on_result = [this](const BatchResult& result) {
      show({[&] { return report::as_text(result); }, [&] { return report::as_json(result); },
            result.notes, [&] { return html_report(result); }});
    };
    // The other ranks get no rows.
    const BatchResult result = run_all(watched(options_, frontend()));
    ExitStatus status = result.interrupted ? kTrouble : kNoDifference;
    for (const BatchRow& row : result.rows)
      status = std::max(status, row.verdict ? status_of(*row.verdict) : kTrouble);
    return status;
  }

  BatchOptions options_;
};

class BatchCommand final : public ManyCommand {
 public:
  Syntax syntax() override {
    return {"batch",
            "Compare each pair in a table, on all cores, GPUs and MPI ranks",
            {{"manifest", "A table with the columns first, second, and any options"}},
            options()};
  }

 private:
  ExitStatus execute() override {
    return run_rows([&](const BatchOptions& settings) { return batch(text_of(0), settings); });
  }
};

class MatrixCommand final : public ManyCommand {
 public:
  Syntax syntax() override {
    return {"matrix",
            "Compare all pairs of some models, with verdicts corrected for their number",
            {{"models", "Model files", Operand::Count::kSome}},
            options()};
  }

 private:
  ExitStatus execute() override {
    std::vector<ModelSource> models;
    while (models.size() < call().operands.size()) models.push_back(source(models.size()));
    return run_rows([&](const BatchOptions& settings) { return matrix(models, settings); });
  }
};

class SweepCommand final : public ManyCommand {
 public:
  Syntax syntax() override {
    return {
        .name = "sweep",
        .help = "Run 'diff' of a model against its perturbed copies, by kind, strength and seed",
        .operands = {{"model", "A model file"}},
        .options = without_simulator_options(options_of(sweep_)),
        .unlisted = {"diff"}};
  }

 private:
  ExitStatus execute() override {
    const ModelSource model = source(0);
    options_ = sweep_.batch;
    options_.diff = true;
    return run_rows([&](const BatchOptions& settings) {
      return sweep(model, {sweep_.kinds, sweep_.strengths, sweep_.seeds, settings});
    });
  }

  SweepOptions sweep_;
};

}  // namespace

void add_batch_commands(Commands& commands) {
  commands.push_back(std::make_unique<BatchCommand>());
  commands.push_back(std::make_unique<MatrixCommand>());
  commands.push_back(std::make_unique<SweepCommand>());
}

}  // namespace tracegap::commands

// The commands that run many comparisons.
#include <algorithm>

#include "host/base/checks.hpp"
#include "host/base/files.hpp"
#include "host/cli/cluster.hpp"
#include "host/cli/command.hpp"
#include "host/cli/watch.hpp"
#include "host/report/batch_output.hpp"
#include "tracegap/report.hpp"

namespace tracegap::cli {
namespace {

class ManyCommand : public Command {
 protected:
  std::vector<Flag> options() {
    std::vector<Flag> list{
        path_option(
            "-o,--output", output_,
            "Append each result as a line of JSON; run again, it does only what is missing"),
        path_option("--csv", csv_, "Write the results as a table"),
        path_option("--report", report_, "Write a page with the table and a heat map"),
        value_option("--jobs", "N", options_.jobs, read_count<unsigned>,
                     "The rows to run at once (0: by the cores, GPUs and memory)")};
    for (const Flag& option : flags_of(options_.defaults)) list.push_back(option);
    return with_reading_options(list);
  }

  ExitStatus run_rows(Frontend& frontend, const std::vector<std::string>& inputs,
                      const std::function<BatchResult(const BatchOptions&)>& run_all) {
    check_destination("-o", output_, inputs);
    check_destination("--csv", csv_, inputs);
    check_destination("--report", report_, inputs);
    require(output_.empty() || (output_ != csv_ && output_ != report_),
            "-o needs a file of its own. Give --csv and --report other names.");
    const std::unique_ptr<Cluster> cluster = join_cluster();
    options_.cluster = cluster.get();
    options_.output = output_;
    options_.reading = reading_;
    const BatchResult result = run_all(watched(options_, frontend));
    if (cluster && cluster->place().rank != 0) return kNoDifference;
    frontend.show({[&] { return report::as_text(result); }, [&] { return report::as_json(result); },
                   result.notes, [&] { return html_report(result); }});
    if (!csv_.empty()) write_file(csv_, csv_table(result));
    if (!report_.empty()) write_file(report_, html_report(result));
    ExitStatus status = result.interrupted ? kTrouble : kNoDifference;
    for (const BatchRow& row : result.rows)
      status = std::max(status, row.verdict ? status_of(*row.verdict) : kTrouble);
    return status;
  }

 private:
  std::string output_;
  std::string csv_;
  std::string report_;
  BatchOptions options_;
};

class BatchCommand final : public ManyCommand {
 public:
  Syntax syntax() override {
    return {"batch",
            "Compare each pair in a table, on all cores, GPUs and MPI ranks",
            {{"manifest", "A table with the columns first, second, and any options", &manifest_}},
            options()};
  }

  ExitStatus run(Frontend& frontend) override {
    return run_rows(frontend, {manifest_},
                    [&](const BatchOptions& settings) { return batch(manifest_, settings); });
  }

 private:
  std::string manifest_;
};

class MatrixCommand final : public ManyCommand {
 public:
  Syntax syntax() override {
    return {"matrix",
            "Compare all pairs of some models, with verdicts corrected for their number",
            {{"models", "Model files", nullptr, &operands_}},
            options()};
  }

  ExitStatus run(Frontend& frontend) override {
    std::vector<ModelSource> models;
    for (const std::string& operand : operands_) {
      const bool is_file = !frontend.find(operand) && !operand.starts_with("exec:");
      models.push_back(is_file ? ModelSource(operand) : ModelSource(open_model(frontend, operand)));
    }
    return run_rows(frontend, operands_,
                    [&](const BatchOptions& settings) { return matrix(models, settings); });
  }

 private:
  std::vector<std::string> operands_;
};

}  // namespace

void add_batch_commands(Commands& commands) {
  commands.push_back(std::make_unique<BatchCommand>());
  commands.push_back(std::make_unique<MatrixCommand>());
}

}  // namespace tracegap::cli

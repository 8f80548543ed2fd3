// `batch`, `matrix` and `sweep`: the rows of host/tools/batch, with the files that they ask for.
#include "host/core/files.hpp"
#include "host/report/fields.hpp"
#include "host/tools/batch/task.hpp"
#include "tracegap/report.hpp"

namespace tracegap {
namespace {

formats::Json finish_row(const batching::RowTask& task,
                         const std::variant<Comparison, Diff>& found) {
  const auto finish = [&](const auto& result, const auto& options) {
    if (!task.policy_out.empty()) write_policy(result.policy, task.policy_out);
    if (!task.report.empty())
      write_file(task.report, html_report(result, {task.names[0], task.names[1]}, options));
    return report::fields_of(result, options);
  };
  if (const auto* diff = std::get_if<Diff>(&found)) return finish(*diff, task.options);
  return finish(std::get<Comparison>(found), task.options.comparing);
}

BatchResult run_and_write(const std::function<batching::BatchPlan()>& make_plan,
                          const BatchOptions& options) {
  BatchResult result = batching::run_plan(make_plan, options, finish_row);
  if (options.cluster != nullptr && options.cluster->place().rank != 0) return result;
  if (options.on_result) options.on_result(result);
  if (!options.csv.empty()) write_file(options.csv, csv_table(result));
  if (!options.report.empty()) write_file(options.report, html_report(result));
  return result;
}

}  // namespace

BatchResult batch(const std::filesystem::path& manifest, const BatchOptions& options) {
  const auto plan = [&] {
    return batching::parse_manifest(read_file(manifest), manifest, options);
  };
  return run_and_write(plan, options);
}

BatchResult matrix(const std::vector<ModelSource>& models, const BatchOptions& options) {
  return run_and_write([&] { return batching::all_pairs(models, options); }, options);
}

BatchResult sweep(const ModelSource& model, const SweepOptions& options) {
  return run_and_write([&] { return batching::perturbed_copies(model, options); }, options.batch);
}

}  // namespace tracegap

#include "tracegap/compare.hpp"

#include <utility>

#include "host/api/devices.hpp"
#include "host/base/checks.hpp"
#include "host/base/stopwatch.hpp"
#include "host/estimate/estimator.hpp"
#include "host/paper/runs.hpp"
#include "host/policy/controller.hpp"
#include "host/sources/controller_script.hpp"
#include "host/sources/model_pair.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {
namespace {

Comparison simulate(const Model& first, const Model& second, const GivenPolicy* policy,
                    const CompareOptions& options) {
  const Stopwatch stopwatch;
  check_options(options);
  const kernels::Workers workers(options.threads);
  if (options.method == Method::kPaper) {
    require(policy == nullptr,
            "`method=paper` learns its own policy. Leave it out to evaluate a given one.");
    Comparison result =
        paper::compare_runs(align(first, second, options.matching), options, workers);
    result.seconds = stopwatch.seconds();
    return result;
  }
  ModelPair pair(align(first, second, options.matching), options.seed, workers);
  const AlignedPair& aligned = pair.predictors().pair();
  const auto script =
      policy != nullptr ? script_for(make_controller(*policy, first, aligned)) : nullptr;
  ChosenDevice chosen = choose_device(pair, options, workers);
  // What a GPU's trial batch came across is no part of the answer.
  pair.predictors().forget_clipping();
  pair.use(std::move(chosen.backend));

  Comparison result = estimate::run_estimator(pair, options, workers, script.get());
  result.notes.insert(result.notes.begin(), aligned.notes.begin(), aligned.notes.end());
  result.clipped = pair.predictors().report_clipping(result.notes);
  result.device = chosen.device;
  result.device_detail = std::move(chosen.detail);
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace

Comparison compare(const Model& first, const Model& second, const CompareOptions& options) {
  return simulate(first, second, nullptr, options);
}

Comparison evaluate(const Model& first, const Model& second, const GivenPolicy& policy,
                    const CompareOptions& options) {
  return simulate(first, second, &policy, options);
}

}  // namespace tracegap

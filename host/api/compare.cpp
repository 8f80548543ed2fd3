// `compare` and `evaluate`, for any two systems.
#include "tracegap/compare.hpp"

#include "host/api/runs.hpp"
#include "host/core/checks.hpp"

namespace tracegap {

Comparison run_job(const PairJob& job) {
  Plan plan(job);
  Comparison result = plan.first().run(job, plan);
  if (plan.first().run == run_live) suggest_same_seed(job, result);
  return result;
}

Comparison compare(const AnySystem& first, const AnySystem& second, const CompareOptions& options) {
  return run_job({{options}, first, second});
}

Comparison compare(const Model& first, const Model& second, const CompareOptions& options) {
  return run_job({{options}, first, second});
}

Comparison evaluate(const AnySystem& first, const AnySystem& second, const GivenPolicy& policy,
                    const CompareOptions& options) {
  return run_job({{options, &policy}, first, second});
}

Comparison evaluate(const Model& first, const Model& second, const GivenPolicy& policy,
                    const CompareOptions& options) {
  return run_job({{options, &policy}, first, second});
}

Comparison evaluate(const AnySystem& first, const AnySystem& second, const Agent& agent,
                    const CompareOptions& options) {
  require(static_cast<bool>(agent), "evaluate needs an agent to run.");
  PairJob job{{.options = options, .agent_only = true}, first, second};
  job.options.agent = agent;
  return run_job(job);
}

}  // namespace tracegap

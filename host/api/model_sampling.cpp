#include "host/api/model_sampling.hpp"

#include "host/api/runs.hpp"
#include "host/api/sampled_rewards.hpp"
#include "host/belief/proof/footprint.hpp"
#include "host/methods/histories/estimator.hpp"
#include "host/methods/paper/runs.hpp"
#include "host/methods/sources/controller_script.hpp"
#include "host/methods/sources/footprint.hpp"
#include "host/systems/policy/controller.hpp"

namespace tracegap {
namespace {

/// Models that take this much need a tenth of a second or more for each stage before the first
/// round.
constexpr u64 kSlowToPrepareBytes = u64{64} << 20;

void stop_on_request(const PairJob& job) {
  const u64 bytes = resident_bytes(*job.first.model()) + resident_bytes(*job.second.model());
  const auto& goes_on = job.options.on_progress;
  if (bytes >= kSlowToPrepareBytes && goes_on && !goes_on({0, 1, false}))
    throw Abandoned("The run stopped before it had drawn an episode.");
}

PairJob with_memory_left(PairJob job) {
  CompareOptions& options = job.options;
  options.max_memory = memory_for_search(*job.first.model(), *job.second.model(),
                                         options.max_memory, options.method == Method::kPaper);
  return job;
}

AlignedPair aligned(const PairJob& job, Keep keep) {
  stop_on_request(job);
  AlignedPair models = align(*job.first.model(), *job.second.model(), job.options.matching, keep,
                             job.options.max_memory);
  stop_on_request(job);
  return models;
}

Comparison learn_on_models(const PairJob& job) {
  const bool steers = !job.options.black_box && job.policy == nullptr;
  ModelSampling models(job, steers ? Keep::kWritten : Keep::kNormalised);
  Comparison result =
      histories::run_estimator(models.pair, models.settings, models.workers, models.script.get(),
                               {}, steers ? &models.pair.predictors() : nullptr);
  models.describe(result);
  return result;
}

Comparison learn_as_the_paper(const PairJob& stage) {
  const PairJob job = with_memory_left(stage);
  const paper::RunsSettings settings{job.tree_settings(), job.options.runs};
  const kernels::Workers workers(job.options.threads);
  Devices devices(job.options, workers);
  Comparison result =
      paper::compare_runs(aligned(job, Keep::kNormalised), settings, workers,
                          [&](ModelPair& pair, const kernels::PaperEpisode& episode) {
                            return devices.make_backend(pair.systems(), episode);
                          });
  devices.describe(result);
  return result;
}

}  // namespace

ModelSampling::ModelSampling(const PairJob& given, Keep keep)
    : job(with_memory_left(given)),
      settings(job.tree_settings()),
      workers(job.options.threads),
      devices(job.options, workers),
      pair(aligned(job, keep), settings.seed, workers),
      sampler_(job.options.sampler) {
  stop_on_request(job);
  if (job.policy != nullptr)
    script = script_for(make_controller(*job.policy, *job.first.model(), pair.predictors().pair()));
  pair.use(devices.make_backend(pair.systems(), kernels::ConditionedEpisode{}));
  if (sampler_ == Sampler::kAuto) {
    sampler_ =
        crowds_pay(pair.predictors(), settings.episodes) ? Sampler::kCrowds : Sampler::kEpisodes;
  }
  // The tree has half of the memory.
  if (sampler_ == Sampler::kCrowds) pair.deal_crowds({.max_bytes = settings.max_memory / 4});
}

void ModelSampling::describe(Comparison& result) {
  const std::vector<std::string>& notes = pair.predictors().pair().notes;
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  result.clipped = pair.predictors().report_clipping(result.notes);
  result.sampler = sampler_;
  devices.describe(result);
}

Comparison run_on_models(const PairJob& job, Plan& /*plan*/) {
  return sample_in_stages(job, learn_on_models);
}

Comparison run_as_the_paper(const PairJob& job, Plan& /*plan*/) {
  return sample_in_stages(job, learn_as_the_paper);
}

}  // namespace tracegap

#include "host/api/within_stages.hpp"

#include <algorithm>
#include <utility>

#include "host/api/model_sampling.hpp"
#include "host/belief/proof/footprint.hpp"
#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/methods/sources/controller_script.hpp"
#include "host/methods/sources/live_pair.hpp"
#include "host/methods/transitions/independence.hpp"
#include "host/stats/verdict.hpp"
#include "host/systems/model/moments.hpp"
#include "host/systems/policy/live_policy.hpp"

namespace tracegap {
namespace {

/// Memory bounds the work of `exact` alike on every machine, as time would not.
struct ExactEffort {
  double tolerance;
  u64 spare_bytes;
};
constexpr std::array kExactEfforts{ExactEffort{0.5, u64{24} << 20},
                                   ExactEffort{0.02, u64{96} << 20},
                                   ExactEffort{1e-9, u64{384} << 20}};

closeness::BoundPair interval_of(const Bounds& bounds) {
  return {bounds.low, bounds.proved && bounds.verdict != Verdict::kDifferent ? 0 : bounds.high};
}

Comparison as_comparison(Bounds bounds) {
  const auto [low, high] = interval_of(bounds);
  Comparison result;
  result.estimate = {std::clamp(bounds.divergence, low, high), low, high};
  result.witness = std::move(bounds.witness);
  result.policy = std::move(bounds.policy);
  result.search.histories = bounds.histories;
  result.interrupted = bounds.stopped == Bounds::Stop::kInterrupted;
  result.clipped = bounds.clipped;
  result.device_detail = "worked out from the models";
  result.notes = std::move(bounds.notes);
  return result;
}

closeness::Certificate certify_models(const PairJob& job, const closeness::Requirement& terms) {
  ModelSampling models(job, Keep::kNormalised);
  closeness::Certificate certificate =
      closeness::certify(models.pair, models.settings, terms, models.workers, models.script.get());
  models.describe(certificate.result);
  return certificate;
}

closeness::Certificate certify_live(const PairJob& job, closeness::Requirement terms) {
  const CompareOptions& options = job.options;
  const GivenPolicy* policy = job.policy;
  const transitions::CriticSettings stepping = job.critic_settings();
  TreeSettings own = job.tree_settings();
  std::optional<live::LivePair> pair;
  live::LiveSystems systems(job.first, job.second, stepping, [&] {
    const u64 episodes = pair ? pair->episodes() : 0;
    const double share =
        std::max(systems.context().spent_share(), as_double(episodes) / as_double(own.episodes));
    return !options.on_progress ||
           options.on_progress({episodes, 1, false, systems.context().steps, share});
  });
  const std::string obstacle = systems.obstacle_to_tree(true);
  require(obstacle.empty(),
          obstacle +
              ", so no finite run bounds the divergence. `within` needs listed actions and "
              "observations that are symbols. Make them so, or leave it out.");
  const auto controller = [&] {
    return policy != nullptr ? live::live_controller(*policy, job.first, systems) : nullptr;
  };
  const auto script = policy != nullptr ? script_for(controller()) : nullptr;
  systems.observe_stated_rewards(own.horizon);
  pair.emplace(systems, options.seed);
  own.on_progress = [&](const Progress&) {
    systems.goes_on();
    return !systems.interrupted();
  };
  terms.spent_share = [&] { return pair->is_spent() ? 1 : systems.context().spent_share(); };

  closeness::Certificate certificate =
      closeness::certify(*pair, own, terms, kernels::Workers(options.threads), script.get());
  Comparison& result = certificate.result;
  result.episodes = pair->episodes();
  if (result.verdict == Verdict::kDifferent) {
    const auto* graph =
        policy != nullptr && !systems.has_model() ? std::get_if<Policy>(&policy->rule) : nullptr;
    const std::string doubt = transitions::check_independence(
                                  systems, stepping, systems.context().steps,
                                  4 * (own.episodes - std::min(own.episodes, result.episodes)),
                                  graph != nullptr ? agent_for(*graph, job.first) : Agent())
                                  .doubt;
    if (!doubt.empty()) stats::withdraw_verdict(result, doubt);
  }
  result.stopped =
      systems.context().nearest_limit(as_double(result.episodes) / as_double(own.episodes));
  systems.describe(result);
  if (pair->overflow() && result.verdict == Verdict::kUndecided) {
    result.shortfall = "The run stopped, as " + *pair->overflow() +
                       ". Lower `reward_digits`, or pool them with `observations`.";
  }
  if (const auto& failure = systems.failure()) stats::throw_failure(*failure, std::move(result));
  return certificate;
}

}  // namespace

Comparison bound_from_tables(const PairJob& job, double within) {
  const Model& first = *job.first.model();
  const Model& second = *job.second.model();
  const CompareOptions& options = job.options;
  ExactOptions exactly;
  exactly.horizon = options.tree_horizon();
  exactly.gamma = options.gamma;
  exactly.matching = options.matching;
  exactly.threads = options.threads;
  exactly.on_progress = [&](const ExactProgress&) {
    return !options.on_progress || options.on_progress({0, 1, false});
  };
  const u64 tables = 2 * (resident_bytes(first) + resident_bytes(second));
  const auto bound = [&](TraceMeasure measure) {
    exactly.measure = measure;
    return job.policy != nullptr ? evaluate_exactly(first, second, *job.policy, exactly)
                                 : exact(first, second, exactly);
  };
  Comparison result;
  closeness::KnownBounds known;
  const auto is_open = [&] {
    return !result.interrupted && closeness::verdict_for(known, within) == Verdict::kUndecided;
  };
  for (const auto& [tolerance, spare_bytes] : kExactEfforts) {
    exactly.tolerance = tolerance;
    exactly.max_memory =
        std::min(memory_limit(options.max_memory, tables / 2), tables + spare_bytes);
    try {
      if (is_open() && (!result.estimate || known.divergence.high >= within)) {
        Bounds bounds = bound(TraceMeasure::kDivergence);
        known.divergence = interval_of(bounds);
        if (known.divergence.high == 0) known.variation.high = 0;
        result = as_comparison(std::move(bounds));
      }
      if (is_open() && known.divergence.high < within) {
        Bounds bounds = bound(TraceMeasure::kTotalVariation);
        known.variation = interval_of(bounds);
        result.interrupted = bounds.stopped == Stop::kInterrupted;
        if (!result.witness) result.witness = std::move(bounds.witness);
      }
    } catch (const TooManyMoments&) {
      // A later effort, or sampling, has more memory. If that is too little, it says so.
      continue;
    }
  }
  result.verdict = closeness::verdict_for(known, within);
  result.variation_bound = known.variation.high;
  return result;
}

closeness::Certificate bound_by_sampling(const PairJob& job, const closeness::Requirement& terms) {
  return job.both_can(&Abilities::tables) ? certify_models(job, terms) : certify_live(job, terms);
}

}  // namespace tracegap

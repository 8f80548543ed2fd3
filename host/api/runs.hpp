// Each drives the methods of a plan on one budget, and gives their one result.
#pragma once

#include "host/api/planner.hpp"
#include "host/core/run_context.hpp"
#include "host/methods/recorded/episode_store.hpp"

namespace tracegap {

Comparison run_on_models(const PairJob& job, Plan& plan);
Comparison run_as_the_paper(const PairJob& job, Plan& plan);
/// Steps both systems, even if they are models.
Comparison run_live(const PairJob& job, Plan& plan);
/// Where a side is a log or a sampler.
Comparison run_recorded(const PairJob& job, Plan& plan);
/// Where a side is a scorer or a log of completions. Samplers may have made their first draws.
Comparison run_completions(const PairJob& job, Plan& plan);
Comparison run_completions(const PairJob& job,
                           std::array<std::optional<recorded::EpisodeStore>, 2> stores,
                           RunContext& context);
Comparison run_within(const PairJob& job, Plan& plan);
Comparison run_same_seed(const PairJob& job, Plan& plan);

/// Adds a note to a weak result of `run_live`, if the two sides reset alike under one seed.
void suggest_same_seed(const PairJob& job, Comparison& result);

}  // namespace tracegap

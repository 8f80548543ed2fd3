#include "host/api/live_plan.hpp"

#include "host/base/checks.hpp"
#include "host/base/limits.hpp"

namespace tracegap::live {
namespace {

/// The end of the option's range.
constexpr u64 kEndlessEpisodes = 1'000'000'000'000'000;

}  // namespace

bool has_horizon(const CompareOptions& options) {
  return options.horizon_is_given || options.horizon != CompareOptions().horizon;
}

bool has_episodes(const CompareOptions& options) {
  return options.episodes_are_given || options.episodes != CompareOptions().episodes;
}

bool has_no_budget(const CompareOptions& options) {
  return !has_episodes(options) && !options.steps && !options.time_limit;
}

u64 most_episodes(const CompareOptions& options) {
  if (has_episodes(options) || has_no_budget(options)) return options.episodes;
  // Episodes that end at their reset would never use up a budget of steps.
  return options.steps.value_or(kEndlessEpisodes);
}

transitions::Rounds::Plan rounds_for(const CompareOptions& options) {
  return {has_horizon(options) ? options.horizon : static_cast<u32>(limits::kHorizon),
          options.agent, true, options.seed, options.max_memory};
}

void check_live_options(const CompareOptions& options) {
  check_options(options);
  require(options.method != Method::kPaper,
          "`method=paper` needs two models. Leave it out for a simulator.");
  require(options.device != Device::kCuda,
          "`device=cuda` needs two models: a simulator runs where it runs. Leave it out.");
  require(options.sampler != Sampler::kCrowds,
          "`sampler=crowds` needs two models: a simulator takes one step at a time. Leave it out.");
  require(
      options.matching.moments == 1 || (options.method != Method::kTransitions && !options.agent),
      "`moments` needs the tree of histories. The critic of transitions, which "
      "`method=transitions` and a tester of your own are for, steps no copies.");
  require(!options.within || (options.method != Method::kTransitions && !options.agent),
          "`within` needs the tree of histories. The critic of transitions, which "
          "`method=transitions` and a tester of your own are for, bounds no divergence.");
  require(
      !options.agent || options.method != Method::kConditioned,
      "`policy` steers the critic, which `method=conditioned` leaves out. Leave one of them out.");
}

}  // namespace tracegap::live

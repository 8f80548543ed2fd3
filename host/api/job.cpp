#include "host/api/job.hpp"

#include "host/systems/live/chosen_fields.hpp"

namespace tracegap {

u64 Request::most_episodes() const {
  // The end of the option's range.
  constexpr u64 kEndless = 1'000'000'000'000'000;
  // Episodes that end at their reset would never use up a budget of steps.
  return options.episodes.value_or(has_budget() ? options.steps.value_or(kEndless)
                                                : kDefaultEpisodes);
}

TreeSettings Request::tree_settings() const {
  return {options.tree_horizon(), options.gamma,      most_episodes(),    options.alpha,
          options.seed,           options.early_stop, options.max_memory, options.on_progress};
}

transitions::CriticSettings Request::critic_settings() const {
  Matching matching = options.matching;
  if (!live::keeps_reward(matching)) {
    matching.observe_rewards = false;
    matching.ignore_rewards = true;
  }
  return {{matching, options.seed, options.steps, options.time_limit, options.atol, options.rtol,
           options.max_memory},
          options.alpha,
          options.early_stop,
          options.independent,
          episode_limit()};
}

recorded::RecordedSettings Request::recorded_settings() const {
  return {critic_settings(), options.tree_horizon(), options.gamma,
          options.open_loop, options.same_policy,    options.threads};
}

Request request_for(const DiffOptions& options) {
  Request request{.options = options.comparing, .narrowing = &options.narrowing};
  request.options.time_limit.reset();
  return request;
}

}  // namespace tracegap

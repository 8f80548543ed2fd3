#include "host/api/completions_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "host/core/checks.hpp"
#include "host/methods/recorded/collector.hpp"
#include "host/stats/verdict.hpp"

namespace tracegap {
namespace tokens {

CompletionsRun::CompletionsRun(const PairJob& job, Stores opened, RunContext& its_context)
    : systems{&job.first, &job.second},
      options(job.options),
      settings{options.alpha, std::max(options.logit_tolerance, kLeastTolerance), options.greedy,
               options.max_memory, options.threads},
      has_budget(job.has_budget()),
      stores(std::move(opened)),
      context(its_context) {
  require(systems[0]->can(&Abilities::draw) || systems[1]->can(&Abilities::draw),
          "two scorers draw nothing. Compare one with a log of the other's completions.");
  const std::array<u64, 2> seeds = recorded::seeds_for(systems, options.seed);
  for (u32 side = 0; side < 2; ++side) {
    if (stores[side] || !systems[side]->can(&Abilities::draw)) continue;
    // Two logs must keep the same prompts.
    const bool is_cut = systems[side]->log() == nullptr || systems[1 - side]->log() == nullptr;
    stores[side].emplace(
        *systems[side], is_cut ? options.episodes : std::nullopt, seeds[side],
        [&] { return context.goes_on(); }, kFirstCompletions);
  }
  result.stopped = grows(0) || grows(1) ? Stop::kEpisodes : Stop::kEndOfLog;
}

recorded::EpisodeStore& CompletionsRun::store_of(u32 side) {
  std::optional<recorded::EpisodeStore>& store = stores[side];
  if (!store) throw std::logic_error("a scorer has no completions");
  return *store;
}

bool CompletionsRun::may_go_on() {
  if (!context.goes_on(recorded::kDrawingShareOfTime)) {
    result.stopped = context.why_stopped(Stop::kTimeLimit);
  } else if (context.steps_left() == 0) {
    result.stopped = options.steps ? Stop::kSteps : Stop::kEpisodes;
  } else {
    return !failure;
  }
  return false;
}

void CompletionsRun::draw(recorded::EpisodeStore& store, u64 wanted) {
  const double tokens_each = static_cast<double>(context.steps + 1) / store.size();
  const double fitting =
      std::min(context.seconds_left() / 4 / store.seconds_each(),
               std::ceil(static_cast<double>(context.steps_left()) / tokens_each));
  try {
    store.draw(static_cast<u64>(std::clamp(fitting, 1.0, static_cast<double>(wanted))),
               [&] { return context.goes_on(); });
  } catch (const Error& error) {
    if (context.report() && context.goes_on()) failure = error.what();
  }
}

void CompletionsRun::judge_size(double within) {
  if (result.verdict == Verdict::kUndecided) return;
  const double low = found.kl_interval.value_or(std::array{0.0, 0.0})[0];
  const double high = result.upper_bound.value_or(HUGE_VAL);
  if (std::isinf(high)) result.upper_bound.reset();
  result.verdict = low > within ? Verdict::kDifferent : Verdict::kClose;
  if (low > within || high < within) return;
  stats::withdraw_verdict(
      result,
      std::isinf(high)
          ? "Nothing here bounds the KL a token. That takes two sides' logprobs of the same "
            "completions, or a scorer with logprobs or some tens of completions of each prompt."
          : fmt::format("The KL a token is only shown to be below {:.2g}. More "
                        "completions of each prompt, or logprobs, lower that.",
                        high));
}

Comparison CompletionsRun::concluded() && {
  // Fewer would not show a gross difference.
  constexpr u64 kLeastTokensToPass = 30;
  if (result.p_value <= options.alpha) result.verdict = Verdict::kDifferent;
  if (result.verdict == Verdict::kUndetected && result.steps < kLeastTokensToPass)
    doubt =
        "Too few tokens were compared to find even a gross difference. Give more completions, or "
        "more time.";
  if (result.verdict == Verdict::kUndetected && !doubt.empty())
    stats::withdraw_verdict(result, doubt);
  if (options.within) judge_size(*options.within);
  result.tokens = std::move(found);
  result.method = Method::kTransitions;
  result.process_steps = result.steps;
  result.interrupted = context.interrupted() || failure;
  result.live = true;
  result.device_detail = "completions";
  result.seconds = context.elapsed();
  if (failure) stats::throw_failure(*failure, std::move(result));
  return std::move(result);
}

}  // namespace tokens

Comparison run_completions(const PairJob& job,
                           std::array<std::optional<recorded::EpisodeStore>, 2> stores,
                           RunContext& context) {
  context.most_steps = job.options.steps.value_or(RunContext::kUnlimited);
  tokens::CompletionsRun run(job, std::move(stores), context);
  if (run.stores[0] && run.stores[1]) {
    tokens::test_samples(run);
  } else {
    tokens::test_against(run.stores[0] ? 1 : 0, run);
  }
  return std::move(run).concluded();
}

Comparison run_completions(const PairJob& job, Plan& /*plan*/) {
  const auto& on_progress = job.options.on_progress;
  RunContext context(job.options.time_limit, std::nullopt, [&] {
    return !on_progress || on_progress({0, 1, false, context.steps, context.spent_share()});
  });
  return run_completions(job, {}, context);
}

}  // namespace tracegap

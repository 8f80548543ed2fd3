#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/base/checks.hpp"
#include "host/base/limits.hpp"
#include "host/sources/live_pair.hpp"

namespace tracegap {
namespace {

constexpr std::string_view kRewardMark = " (reward ";

/// Two-sided: twice the smaller tail of the hypergeometric law.
double fisher_p_value(const Replay::Side& first, const Replay::Side& second) {
  const auto log_choose = [](u64 n, u64 k) {
    int sign = 0;
    const auto log_factorial = [&](u64 m) { return lgamma_r(static_cast<double>(m) + 1, &sign); };
    return log_factorial(n) - log_factorial(k) - log_factorial(n - k);
  };
  const u64 matched = first.matched + second.matched;
  const double all = log_choose(first.reached + second.reached, matched);
  std::array<double, 2> tails{};
  for (u64 k = matched - std::min(matched, second.reached); k <= std::min(matched, first.reached);
       ++k) {
    const double chance =
        std::exp(log_choose(first.reached, k) + log_choose(second.reached, matched - k) - all);
    if (k <= first.matched) tails[0] += chance;
    if (k >= first.matched) tails[1] += chance;
  }
  return std::clamp(2 * std::min(tails[0], tails[1]), 1e-300, 1.0);
}

}  // namespace

Replay replay(const AnySystem& first, const AnySystem& second, const std::vector<Step>& trace,
              const CompareOptions& options) {
  check_options(options);
  require(!trace.empty() && trace.size() <= limits::kHorizon + 1,
          fmt::format("a witness to replay needs from 1 to {} steps.", limits::kHorizon));
  // The trace itself shows whether rewards were observed.
  CompareOptions fitted = options;
  // The episodes that found a witness must not be the ones that confirm it.
  fitted.seed = ~options.seed;
  fitted.matching.observe_rewards = trace.back().observation.find(kRewardMark) != std::string::npos;
  if (std::holds_alternative<Model>(first) && std::holds_alternative<Model>(second))
    fitted.matching.reward_digits = 12;
  u64 done = 0;
  live::LivePair pair(first, second, fitted, [&](u64) {
    return !options.on_progress || options.on_progress({done, 1, true});
  });
  const Alphabet& alphabet = pair.alphabet();
  const bool has_reset = trace[0].action.empty();
  require(
      !has_reset || alphabet.reset_step,
      "this witness begins with an observation at reset, which these systems do not both show.");

  // By step, where the reset is step 0. An empty name takes any observation.
  std::vector<std::string> wanted{
      has_reset ? trace[0].observation.substr(0, trace[0].observation.find(kRewardMark)) : ""};
  std::vector<u32> actions{0};
  const NameIndex action_names(alphabet.actions);
  for (const Step& step : std::span(trace).subspan(has_reset ? 1 : 0)) {
    const auto action = action_names.find(step.action);
    if (!action)
      throw Error(fmt::format("the witness takes the action '{}'. The actions are: {}.",
                              step.action, list_names(alphabet.actions)));
    actions.push_back(*action);
    wanted.push_back(step.observation);
  }

  Replay result;
  for (constexpr u64 kTurn = 4096; done < options.episodes && !pair.stopped(); done += kTurn) {
    for (u32 side = 0; side < 2; ++side) {
      Replay::Side& tally = side == 0 ? result.first : result.second;
      pair.play(
          side, static_cast<u32>(std::min(kTurn, options.episodes - done)),
          [&](u32, u32 step) { return actions[step]; },
          [&](u32, u32 step, u32 observation) {
            const bool matches =
                wanted[step].empty() || wanted[step] == alphabet.observations[observation];
            if (step + 1 < wanted.size()) return matches;
            ++tally.reached;
            tally.matched += matches ? 1 : 0;
            return false;
          });
    }
  }
  if (const auto& failure = pair.failure()) throw Error(*failure);
  result.p_value = fisher_p_value(result.first, result.second);
  if (result.p_value <= options.alpha) result.verdict = Verdict::kDifferent;
  return result;
}

}  // namespace tracegap

// The test of transitions, in three parts: scoring, choosing testers, and placing the fault.
#include <regex>

#include "bench/ablation/critic_problems.hpp"
#include "bench/ablation/families.hpp"
#include "host/core/heuristic.hpp"

namespace tracegap::ablation::simulators {
namespace {

using MakeProblem = Problem (*)(std::uint64_t seed);

Comparison run(const Problem& problem, std::uint64_t seed, std::uint64_t steps) {
  CompareOptions options{.alpha = 1e-3, .seed = seed, .early_stop = true};
  options.method = Method::kTransitions;
  options.independent = true;
  options.threads = 1;
  options.steps = steps;
  return compare(AnySystem(test::simulator_of(problem.first)), test::simulator_of(problem.second),
                 options);
}

/// The steps to the verdict, or twice the budget.
auto finding(MakeProblem make, std::uint64_t budget) {
  return [=](std::uint64_t seed) {
    // Seeking a rule would only take time.
    for (Heuristic* heuristic : Heuristic::all()) {
      if (heuristic->part == "placing") heuristic->is_on = false;
    }
    return static_cast<double>(run(make(seed), seed, budget).found_after.value_or(2 * budget));
  };
}

/// The steps until a rule is confirmed, or four times those taken if none names a right field.
auto placing(MakeProblem make, std::uint64_t budget) {
  return [=](std::uint64_t seed) {
    const Problem problem = make(seed);
    const Comparison result = run(problem, seed, budget);
    const bool is_placed = result.finding && result.finding->confirmed &&
                           std::regex_search(result.finding->rule.field, std::regex(problem.field));
    return static_cast<double>(result.steps) * (is_placed ? 1 : 4);
  };
}

/// One kind of a family's problems, for a fault that the others would outweigh.
template <MakeProblem Make, std::uint64_t Kind, std::uint64_t Kinds>
Problem only(std::uint64_t seed) {
  return Make(seed * Kinds + Kind);
}

const Enrolled enrolled{{"critic", "parameters", finding(changed_parameter, 20'000)},
                        {"critic", "noise", finding(changed_under_noise, 30'000)},
                        {"critic", "regions", finding(rare_region, 60'000)},
                        {"critic", "lags", finding(late_actions, 20'000)},
                        {"critic", "rules", finding(rare_rule, 60'000)},
                        {"critic", "endings", finding(reward_or_ending, 60'000)},
                        {"critic", "noise-level", finding(only<changed_under_noise, 0, 5>, 30'000)},
                        {"critic", "goal", finding(only<reward_or_ending, 3, 5>, 60'000)},
                        {"critic", "clipping", finding(late_clipping, 60'000)},
                        {"critic", "track", finding(longer_track, 500'000)},
                        {"testers", "regions", finding(rare_region, 60'000)},
                        {"testers", "far", finding(hard_to_reach, 200'000)},
                        {"testers", "cut-off", finding(only<hard_to_reach, 0, 4>, 200'000)},
                        {"testers", "short-track", finding(only<hard_to_reach, 1, 4>, 200'000)},
                        {"testers", "stairs", finding(only<hard_to_reach, 3, 4>, 200'000)},
                        {"placing", "parameters", placing(changed_parameter, 20'000)},
                        {"placing", "regions", placing(rare_region, 80'000)},
                        {"placing", "rules", placing(rare_rule, 80'000)}};

}  // namespace
}  // namespace tracegap::ablation::simulators

// What each method needs of the systems, and which options it honours.
#include "host/api/runs.hpp"

namespace tracegap {
namespace {

using enum Demand;
using Demands = std::vector<Demand>;

Demands on_tables(Demands more) {
  more.insert(more.end(), {kMoments, kCuda, kCrowds, kEarlyStop});
  return more;
}

Demands step_by_step(Demands more) {
  more.insert(more.end(), {kEarlyStop, kSteps, kTimeLimit, kAtol, kRtol});
  return more;
}

}  // namespace

const std::vector<MethodEntry>& all_methods() {
  constexpr std::string_view kTree = "the tree of histories";
  constexpr std::string_view kCritic = "the critic of transitions";
  static const std::vector<MethodEntry> methods{
      {.name = "the tests of completions",
       .choice = Method::kAuto,
       .needs = &Abilities::sequences,
       .takes = {kEarlyStop, kSteps, kTimeLimit, kWithin, kGreedy, kLogitTolerance},
       .run = run_completions,
       .needs_of_one = &Abilities::prompts},
      {.name = "the search of episodes under one seed",
       .choice = Method::kAuto,
       .needs = &Abilities::step,
       .takes = step_by_step({kSameSeed, kAgent, kEvaluate}),
       .run = run_same_seed,
       .only_for = kSameSeed},
      {.name = "the search of the models' tables",
       .choice = Method::kAuto,
       .needs = &Abilities::tables,
       .takes = on_tables({kWithin, kMeasure, kHistories}),
       .run = nullptr,
       .only_for = kDiff},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::tables,
       .takes = on_tables({kWithin, kEvaluate}),
       .run = run_within,
       .only_for = kWithin},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::tables,
       .takes = on_tables({kEvaluate}),
       .run = run_on_models},
      {.name = "the paper's loop",
       .choice = Method::kPaper,
       .needs = &Abilities::tables,
       .takes = {kMoments, kCuda},
       .run = run_as_the_paper},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::step,
       .takes = step_by_step({kWithin, kMoments, kEvaluate}),
       .run = run_within,
       .only_for = kWithin},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::step,
       .takes = step_by_step({kMoments, kEvaluate}),
       .run = run_live},
      {.name = kCritic,
       .choice = Method::kTransitions,
       .needs = &Abilities::step,
       .takes = step_by_step({kAgent, kEvaluate}),
       .run = run_live},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::draw,
       .takes = step_by_step({}),
       .run = run_recorded,
       .alpha_weight = 4},
      {.name = kCritic,
       .choice = Method::kTransitions,
       .needs = &Abilities::draw,
       .takes = step_by_step({}),
       .run = run_recorded},
  };
  return methods;
}

}  // namespace tracegap

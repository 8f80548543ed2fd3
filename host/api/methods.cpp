// What each method needs of the systems, and which options it honours.
#include "host/api/runs.hpp"

namespace tracegap {
namespace {

using Demands = std::vector<std::string_view>;

Demands on_tables(Demands more) {
  more.insert(more.end(), {"`moments`", "`device=cuda`", "`sampler=crowds`", "`early_stop`"});
  return more;
}

Demands step_by_step(Demands more) {
  more.insert(more.end(), {"`early_stop`", "`steps`", "`time_limit`", "`atol`", "`rtol`"});
  return more;
}

}  // namespace

const std::vector<MethodEntry>& all_methods() {
  constexpr std::string_view kTree = "the tree of histories";
  constexpr std::string_view kCritic = "the critic of transitions";
  static const std::vector<MethodEntry> methods{
      {.name = "the search of the models' tables",
       .choice = Method::kAuto,
       .needs = &Abilities::tables,
       .takes = on_tables({"`within`", "`measure`", "`histories`"}),
       .run = nullptr,
       .only_for = "'diff'"},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::tables,
       .takes = on_tables({"`within`", "'evaluate'"}),
       .run = run_within,
       .only_for = "`within`"},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::tables,
       .takes = on_tables({"'evaluate'"}),
       .run = run_on_models},
      {.name = "the paper's loop",
       .choice = Method::kPaper,
       .needs = &Abilities::tables,
       .takes = {"`moments`", "`device=cuda`"},
       .run = run_as_the_paper},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::step,
       .takes = step_by_step({"`within`", "`moments`", "'evaluate'"}),
       .run = run_within,
       .only_for = "`within`"},
      {.name = kTree,
       .choice = Method::kConditioned,
       .needs = &Abilities::step,
       .takes = step_by_step({"`moments`", "'evaluate'"}),
       .run = run_live},
      {.name = kCritic,
       .choice = Method::kTransitions,
       .needs = &Abilities::step,
       .takes = step_by_step({"`policy`", "'evaluate'"}),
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

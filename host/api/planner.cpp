#include "host/api/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/core/checks.hpp"

namespace tracegap {

struct AskedFor {
  /// Which of the methods that run must take it. One that none need take only prefers a method.
  enum Binds { kNone, kOne, kAll };

  Demand demand;
  /// For messages.
  std::string_view name;
  bool is_asked;
  Binds binds = kOne;
};

namespace {

std::vector<AskedFor> demands_of(const Request& request) {
  using enum Demand;
  const CompareOptions& options = request.options;
  const CompareOptions defaults;
  const Narrowing narrowing = request.narrowing != nullptr ? *request.narrowing : Narrowing();
  std::vector<AskedFor> demands{
      {kDiff, "'diff'", request.narrowing != nullptr && !options.black_box, AskedFor::kNone},
      {kSameSeed, "`same_seed`", options.same_seed},
      {kWithin, "`within`", options.within.has_value(), AskedFor::kAll},
      {kMoments, "`moments`", options.matching.moments > 1, AskedFor::kAll},
      {kEvaluate, "'evaluate'", request.policy != nullptr},
      {kAgent, "`policy`", static_cast<bool>(options.agent),
       request.agent_only ? AskedFor::kAll : AskedFor::kOne},
      {kMeasure, "`measure`", narrowing.measure != TraceMeasure::kDivergence},
      {kHistories, "`histories`", narrowing.histories.has_value()},
      {kCuda, "`device=cuda`", options.device == Device::kCuda},
      {kCrowds, "`sampler=crowds`", options.sampler == Sampler::kCrowds},
      {kEarlyStop, "`early_stop`", options.early_stop},
      {kSteps, "`steps`", options.steps.has_value()},
      {kTimeLimit, "`time_limit`", options.time_limit.has_value()},
      {kAtol, "`atol`", options.atol != defaults.atol},
      {kRtol, "`rtol`", options.rtol != defaults.rtol},
      {kGreedy, "`greedy`", options.greedy},
      {kLogitTolerance, "`logit_tolerance`", options.logit_tolerance != defaults.logit_tolerance}};
  std::erase_if(demands, [](const AskedFor& each) { return !each.is_asked; });
  return demands;
}

bool takes(const MethodEntry& method, Demand demand) {
  return std::ranges::count(method.takes, demand) != 0;
}

std::string as_option(Method choice) {
  CompareOptions options{.method = choice};
  const Options all = options_of(options);
  return fmt::format("`method={}`", std::ranges::find(all, "method", &Option::name)->text());
}

/// Of two methods that could serve, the later asks less of the systems.
template <class Serves>
const MethodEntry* last_method(Serves serves) {
  const auto& all = all_methods();
  const auto found = std::find_if(all.rbegin(), all.rend(), serves);
  return found == all.rend() ? nullptr : &*found;
}

}  // namespace

Plan::Plan(const PairJob& job)
    : Plan(job, {Side{job.first.name(), job.first.abilities()},
                 Side{job.second.name(), job.second.abilities()}}) {}

Plan::Plan(const Request& request, std::array<Side, 2> sides)
    : sides_(std::move(sides)), alpha_(request.options.alpha) {
  check_options(request.options);
  if (request.narrowing != nullptr) check_ranges(*request.narrowing);
  for (const auto& [name, abilities] : sides_) {
    if (abilities.step && !abilities.tables) continue;
    const std::string reason =
        fmt::format("needs two simulators, and {} is {}", name, abilities.kind);
    refuse_choice_of_fields(request.options.matching, reason);
    require(!request.options.same_seed, fmt::format("`same_seed` {}. Leave it out.", reason));
  }
  if (request.policy != nullptr)
    refuse_choice_of_fields(request.options.matching, "hides what a `policy` may read");
  const Method chosen = request.options.method;
  if (request.options.black_box && request.narrowing != nullptr) narrowed_by_ = "`black_box`";
  if (chosen != Method::kAuto) narrowed_by_ = as_option(chosen);
  const auto is_chosen = [&](const MethodEntry& method) {
    return chosen == Method::kAuto || method.choice == chosen;
  };
  const std::vector<AskedFor> demands = demands_of(request);
  // What a sampler will give is not yet known, but these options say.
  const bool asks_of_tokens = std::ranges::any_of(demands, [](const AskedFor& it) {
    return it.demand == Demand::kGreedy || it.demand == Demand::kLogitTolerance;
  });
  for (const MethodEntry& method : all_methods()) {
    const auto able = [&](Ability ability) {
      return std::ranges::count_if(sides_, [&](const Side& it) { return it.abilities.*ability; });
    };
    const bool is_able =
        able(method.needs) == 2 && (able(method.needs_of_one) > 0 || asks_of_tokens);
    const bool is_wanted =
        !method.only_for || std::ranges::count(demands, method.only_for, &AskedFor::demand) != 0;
    const bool joins =
        methods_.empty() || (method.run == first().run && method.needs == first().needs);
    if (is_chosen(method) && is_able && is_wanted && joins) methods_.push_back(&method);
  }
  if (methods_.empty()) require_of_both(last_method(is_chosen)->needs, narrowed_by_);
  for (const AskedFor& asked : demands) {
    if (asked.binds != AskedFor::kNone) honour(asked);
  }
}

void Plan::require_of_both(Ability ability, std::string_view purpose) const {
  for (const Side& side : sides_) require_ability(side.name, side.abilities, ability, purpose);
}

void Plan::honour(const AskedFor& asked) {
  if (first().only_for == asked.demand) narrowed_by_ = asked.name;
  const auto refuses = [&](const MethodEntry* method) { return !takes(*method, asked.demand); };
  if (!std::ranges::all_of(methods_, refuses)) {
    if (asked.binds == AskedFor::kAll && std::erase_if(methods_, refuses) > 0)
      narrowed_by_ = asked.name;
    return;
  }
  const MethodEntry& other =
      *last_method([&](const MethodEntry& it) { return takes(it, asked.demand); });
  require(other.needs_of_one == &Abilities::draw,
          fmt::format("{} is for completions of prompts. Leave it out.", asked.name));
  require_of_both(other.needs, asked.name);
  throw Error(narrowed_by_.empty()
                  ? fmt::format("{} needs {}, which runs on these systems only with {}.",
                                asked.name, other.name, as_option(other.choice))
                  : fmt::format("{} needs {}, which {} leaves out. Leave one of them out.",
                                asked.name, other.name, narrowed_by_));
}

bool Plan::has(Method choice) const {
  return std::ranges::count(methods_, choice, &MethodEntry::choice) != 0;
}

void Plan::rule_out(Method choice, const std::string& reason) {
  if (std::erase_if(methods_, [&](const MethodEntry* it) { return it->choice == choice; }) == 0)
    return;
  reasons_ += (reasons_.empty() ? "" : " ") + reason;
  if (!methods_.empty()) return;
  throw Error(narrowed_by_.empty()
                  ? reasons_
                  : fmt::format("{} {} rules out the other methods: leave it out to allow them.",
                                reasons_, narrowed_by_));
}

stats::Ledger Plan::alpha_for(Method choice) {
  double own = 0;
  double all = 0;
  for (const MethodEntry* method : methods_) {
    all += method->alpha_weight;
    if (method->choice == choice) own = method->alpha_weight;
  }
  return methods_.size() == 1 ? alpha_.take_rest() : alpha_.take(own / all);
}

Plan check_for_models(const Request& request) {
  const Plan::Side model{"a model", kModelAbilities};
  return {request, {model, model}};
}

}  // namespace tracegap

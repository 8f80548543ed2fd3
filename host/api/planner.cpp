#include "host/api/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/core/checks.hpp"

namespace tracegap {
namespace {

/// Something that not every method can do.
struct Demand {
  std::string_view name;
  bool is_asked;
  /// Otherwise one of the methods that run is enough.
  bool binds_every_method = false;
};

std::vector<Demand> demands_of(const Request& request) {
  const CompareOptions& options = request.options;
  const CompareOptions defaults;
  const Narrowing narrowing = request.narrowing != nullptr ? *request.narrowing : Narrowing();
  return {{"'diff'", request.narrowing != nullptr && !options.black_box},
          {"`within`", options.within.has_value(), true},
          {"`moments`", options.matching.moments > 1, true},
          {"'evaluate'", request.policy != nullptr},
          {"`policy`", static_cast<bool>(options.agent), request.agent_only},
          {"`measure`", narrowing.measure != TraceMeasure::kDivergence},
          {"`histories`", narrowing.histories.has_value()},
          {"`device=cuda`", options.device == Device::kCuda},
          {"`sampler=crowds`", options.sampler == Sampler::kCrowds},
          {"`early_stop`", options.early_stop},
          {"`steps`", options.steps.has_value()},
          {"`time_limit`", options.time_limit.has_value()},
          {"`atol`", options.atol != defaults.atol},
          {"`rtol`", options.rtol != defaults.rtol}};
}

bool takes(const MethodEntry& method, std::string_view demand) {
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
  const Method chosen = request.options.method;
  if (request.options.black_box && request.narrowing != nullptr) narrowed_by_ = "`black_box`";
  if (chosen != Method::kAuto) narrowed_by_ = as_option(chosen);
  const auto is_chosen = [&](const MethodEntry& method) {
    return chosen == Method::kAuto || method.choice == chosen;
  };
  require_of_both(last_method(is_chosen)->needs, narrowed_by_);

  std::vector<Demand> demands = demands_of(request);
  std::erase_if(demands, [](const Demand& demand) { return !demand.is_asked; });
  for (const MethodEntry& method : all_methods()) {
    const bool is_able = sides_[0].abilities.*method.needs && sides_[1].abilities.*method.needs;
    const bool is_wanted =
        method.only_for.empty() || std::ranges::count(demands, method.only_for, &Demand::name) != 0;
    const bool joins =
        methods_.empty() || (method.run == first().run && method.needs == first().needs);
    if (is_chosen(method) && is_able && is_wanted && joins) methods_.push_back(&method);
  }
  if (first().only_for.starts_with('`')) narrowed_by_ = first().only_for;
  for (const Demand& demand : demands) {
    // Where the tables cannot be searched, `diff` samples.
    if (demand.name != "'diff'") honour(demand.name, demand.binds_every_method);
  }
}

void Plan::require_of_both(Ability ability, std::string_view purpose) const {
  for (const Side& side : sides_) require_ability(side.name, side.abilities, ability, purpose);
}

void Plan::honour(std::string_view asked, bool by_every_method) {
  const auto refuses = [&](const MethodEntry* method) { return !takes(*method, asked); };
  if (!std::ranges::all_of(methods_, refuses)) {
    if (by_every_method && std::erase_if(methods_, refuses) > 0) narrowed_by_ = asked;
    return;
  }
  const MethodEntry& other = *last_method([&](const MethodEntry& it) { return takes(it, asked); });
  require_of_both(other.needs, asked);
  throw Error(narrowed_by_.empty()
                  ? fmt::format("{} needs {}, which runs on these systems only with {}.", asked,
                                other.name, as_option(other.choice))
                  : fmt::format("{} needs {}, which {} leaves out. Leave one of them out.", asked,
                                other.name, narrowed_by_));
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

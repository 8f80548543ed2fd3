#include "host/recorded/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/base/checks.hpp"
#include "host/base/hashing.hpp"
#include "host/base/limits.hpp"
#include "host/base/text.hpp"
#include "host/recorded/critic.hpp"
#include "host/recorded/growth.hpp"
#include "host/recorded/witness.hpp"

namespace tracegap::recorded {
namespace {

constexpr u64 kDefaultCriticSteps = 1'000'000;
/// On symbols the critic only adds to the tree, and would take far longer than it.
constexpr u64 kDefaultCriticStepsOnSymbols = 100'000;
constexpr double kCriticsShareOfAlpha = 0.2;
/// What the walk needs for an episode at worst: its span, its cell, its node and their indices.
constexpr u64 kBytesPerEpisode = 224;

constexpr std::string_view kIndependent = "Episodes are independent";

class Run {
 public:
  Run(const AnySystem& first, const AnySystem& second, const Given& given,
      const CompareOptions& options)
      : systems_{&first, &second},
        given_(given),
        options_(options),
        pulse_(options),
        most_episodes_(std::min(given.episodes.value_or(~u64{0}),
                                std::max<u64>(options.max_memory / 4 / kBytesPerEpisode, 1))),
        stocks_{stock_of(0), stock_of(1)},
        terms_(systems_, stocks_, options.matching) {
    for (u32 side = 0; side < 2; ++side) {
      if (stocks_[side]) continue;
      if (const auto* model = std::get_if<Model>(systems_[side])) {
        forecaster_.emplace(*model, terms_);
      } else {
        runner_.emplace(std::get<std::shared_ptr<Simulator>>(*systems_[side]), terms_,
                        hashed(options.seed, side));
      }
    }
  }

  Comparison run() && {
    const bool has_tree = !terms_.is_continuous && options_.method != Method::kTransitions;
    const bool has_critic = can_pair() && options_.method != Method::kConditioned;
    check_methods(has_tree, has_critic);
    result_.method = has_tree ? Method::kConditioned : Method::kTransitions;
    if (has_tree) run_tree(has_critic ? 1 - kCriticsShareOfAlpha : 1);
    if (has_critic && !growth_.failure() && (!has_tree || tree_needs_help()))
      run_critic_with(has_tree);
    return finished();
  }

 private:
  [[nodiscard]] std::optional<Stock> stock_of(u32 side) const {
    if (!logs::is_recorded(*systems_[side])) return std::nullopt;
    return Stock(*systems_[side], most_episodes_, hashed(options_.seed, side));
  }

  [[nodiscard]] bool can_pair() const {
    if (forecaster_) return false;
    return !terms_.has_actions || (runner_ ? options_.open_loop : options_.same_policy);
  }

  void check_methods(bool has_tree, bool has_critic) const {
    if (has_tree || has_critic) return;
    require(options_.method != Method::kConditioned,
            "`method=conditioned` cannot read real numbers. Leave it out.");
    require(!forecaster_, "a log is held against a model's exact chances. Leave `method` out.");
    throw Error(
        runner_ ? "the critic compares a log with a simulator by replaying the logged actions, "
                  "which is fair only if they did not react to observations. If they did not, give "
                  "`open_loop`. Otherwise record the simulator under the same policy, and compare "
                  "the two logs with `same_policy`."
                : "the critic compares two logs only if one policy chose the actions in both, or "
                  "it would take another policy for another system. If one did, give "
                  "`same_policy`.");
  }

  [[nodiscard]] u32 levels_of(u32 steps) const { return steps + (terms_.reset_step ? 1 : 0); }
  [[nodiscard]] u32 levels() const { return given_.horizon ? levels_of(*given_.horizon) : kStop; }

  [[nodiscard]] Sides sides() {
    const auto of = [&](u32 side) { return episodes_[side] ? &*episodes_[side] : nullptr; };
    return {terms_, {of(0), of(1)}, forecaster_ ? &*forecaster_ : nullptr};
  }

  Walked look(bool heeds_time) {
    CompareOptions untimed = options_;
    untimed.time_limit.reset();
    untimed.on_progress = nullptr;
    Pulse patient(untimed);
    const WalkPlan plan{levels(),      levels_of(options_.horizon), options_.gamma,
                        options_.seed, options_.max_memory / 4,     stocks_[0] && stocks_[1]};
    return walk(sides(), plan, heeds_time ? pulse_ : patient);
  }

  // Where a run stops may depend on what it saw, so it stops only at sizes that are fixed
  // beforehand. The full size has half of alpha, and the others share the rest.
  void run_tree(double of_alpha) {
    terms_.ends_by_a_step =
        !terms_.has_actions && std::ranges::all_of(stocks_, [](const std::optional<Stock>& stock) {
          return stock && stock->front().data().is_complete;
        });
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<Stock>& stock = stocks_[side];
      if (stock) episodes_[side].emplace(terms_, &*stock).catch_up();
      if (!stock && runner_) episodes_[side].emplace(terms_, nullptr);
    }
    if (!growth_.grows(0) && !growth_.grows(1)) {
      conclude(look(true), of_alpha);
      return;
    }
    const std::vector<u64> sizes = growth_.sizes();
    const double early_share = of_alpha / 2 / static_cast<double>(sizes.size());
    u64 reached = 0;
    for (const u64 size : sizes) {
      if (!growth_.grow_to(size, levels(), episodes_)) break;
      reached = size;
      if (!options_.early_stop || size == growth_.full_size()) continue;
      pulse_.progress.p_value = std::min(look(false).systems.p_value() / early_share, 1.0);
      if (pulse_.progress.p_value <= options_.alpha) break;
    }
    for (u32 side = 0; side < 2; ++side) {
      std::optional<Episodes>& episodes = episodes_[side];
      if (episodes && growth_.grows(side)) episodes->keep_first(static_cast<u32>(reached));
    }
    conclude(look(false), reached == growth_.full_size() ? of_alpha / 2 : early_share);
  }

  LogComparison::Habit habit_of(const Gamblers& gamblers,
                                Witness (*witness_of)(const Sides&, const Place&)) {
    LogComparison::Habit habit{gamblers.p_value()};
    const std::optional<Place> lead = gamblers.lead();
    if (habit.p_value <= options_.alpha && lead) habit.witness = witness_of(sides(), *lead);
    return habit;
  }

  void conclude(const Walked& walked, double of_alpha) {
    result_.p_value = std::min(walked.systems.p_value() / of_alpha, 1.0);
    if (result_.p_value <= options_.alpha) {
      result_.verdict = Verdict::kDifferent;
      if (const std::optional<Place> lead = walked.systems.lead())
        result_.witness = witness_of_systems(sides(), *lead, result_.details);
    }
    walked.support.conclude(terms_, options_, result_);
    result_.search = {walked.histories, walked.depth, 1,
                      growth_.is_memory_limited() || walked.systems.is_memory_limited()};
    logs_.steps_compared = walked.steps_compared;
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<Episodes>& episodes = episodes_[side];
      logs_.episodes[side] = episodes ? episodes->size() : 0;
      logs_.steps[side] = episodes ? episodes->steps(levels()) : 0;
    }
    if (stocks_[0] && stocks_[1]) {
      if (terms_.has_actions) logs_.actions = habit_of(walked.actions, witness_of_actions);
      logs_.stops = habit_of(walked.stops, witness_of_stops);
    }
    logs_.assumption =
        fmt::format("{}, and {} saw nothing that the comparison does not.", kIndependent,
                    terms_.has_actions ? "what chose their actions and stopped them"
                                       : "what stopped their recording");
    if (walked.is_cut_short && !pulse_.interrupted())
      result_.shortfall = "The `time_limit` came before all steps were read.";
  }

  [[nodiscard]] bool has_one_length(u32 side) const {
    const std::optional<Episodes>& episodes = episodes_[side];
    for (u32 i = 1; episodes && i < episodes->size(); ++i) {
      if (episodes->length(i) != episodes->length(0)) return false;
    }
    return true;
  }

  /// Histories soon part where episodes are long or observations many. The critic reads on.
  bool tree_needs_help() {
    const u32 side = stocks_[0] ? 0 : 1;
    if (result_.verdict == Verdict::kDifferent ||
        2 * logs_.steps_compared[side] >= logs_.steps[side])
      return false;
    const bool stop_apart =
        logs_.stops && logs_.stops->witness && !(has_one_length(0) && has_one_length(1));
    if (!stop_apart && !(logs_.actions && logs_.actions->witness)) return true;
    result_.notes.emplace_back(
        "The logs were not made in one way, so the critic could not read what the tree left.");
    return false;
  }

  void run_critic_with(bool after_tree) {
    u64 pairs = growth_.grows(0) || growth_.grows(1) ? growth_.full_size() : most_episodes_;
    for (const std::optional<Stock>& stock : stocks_) {
      if (stock && (after_tree || !stock->is_sampler()))
        pairs = std::min<u64>(pairs, stock->size());
    }
    const CriticPlan plan{
        options_.steps.value_or(after_tree ? kDefaultCriticStepsOnSymbols : kDefaultCriticSteps),
        pairs, given_.horizon.value_or(static_cast<u32>(limits::kHorizon)),
        after_tree ? kCriticsShareOfAlpha : 1};
    const u64 steps =
        run_critic(stocks_, runner_ ? &*runner_ : nullptr, terms_, plan, options_, pulse_, result_);
    logs_.assumption = fmt::format(
        "{}, and {}.", kIndependent,
        runner_ ? "neither the logged actions nor where the log stops depends on what was seen"
        : terms_.has_actions ? "one policy chose the actions and the stops on both sides"
                             : "both sides stop recording by one rule");
    if (after_tree || !result_.coverage) return;
    logs_.episodes.fill(result_.coverage->pairs);
    logs_.steps = logs_.steps_compared = {steps, steps};
  }

  void check_reach() {
    const u32 side = stocks_[0] ? 0 : 1;
    const bool has_critic = result_.coverage && result_.coverage->pairs > 2;
    require(has_critic || logs_.steps_compared[side] > 0 || result_.search.depth > 0 ||
                (terms_.reset_step && logs_.steps[side] == 0 && logs_.episodes[side] > 0),
            "no step could be compared, as the two sides have no history and action in common, or "
            "too few episodes. Check the `columns`.");
    if (!has_critic && result_.shortfall.empty() && !runner_ &&
        2 * logs_.steps_compared[side] < logs_.steps[side] && terms_.has_actions &&
        !options_.same_policy && !forecaster_) {
      result_.notes.emplace_back(
          "Most steps follow a history that only one log has. If one policy chose the actions in "
          "both, `same_policy` compares those too.");
    }
  }

  Comparison finished() {
    if (runner_ && options_.matching.observations.empty()) runner_->require_common_symbols();
    result_.interrupted = pulse_.interrupted() || growth_.failure();
    if (result_.interrupted) result_.estimate.reset();
    if (result_.verdict != Verdict::kDifferent && !result_.interrupted) check_reach();
    terms_.actions.add_notes(terms_.notes);
    terms_.observations.add_notes(terms_.notes);
    for (const std::optional<Stock>& stock : stocks_) {
      if (!stock || stock->is_sampler() || stock->size() == stock->front().episodes()) continue;
      const bool is_asked = given_.episodes == stock->size();
      result_.search.memory_limited = result_.search.memory_limited || !is_asked;
      terms_.notes.push_back(fmt::format(
          "Of the {} episodes of {}, a random {} were compared. A larger `{}` takes more.",
          grouped(stock->front().episodes()), stock->front().name(), grouped(stock->size()),
          is_asked ? "episodes" : "max_memory"));
    }
    result_.notes.insert(result_.notes.begin(), terms_.notes.begin(), terms_.notes.end());
    result_.episodes = logs_.episodes[0] + logs_.episodes[1];
    result_.steps = result_.process_steps = logs_.steps[0] + logs_.steps[1];
    result_.clipped = forecaster_ ? forecaster_->clipped() : 0;
    result_.live = true;
    result_.device_detail = "recorded episodes";
    result_.seconds = pulse_.seconds();
    result_.logs = std::move(logs_);
    if (const auto& failure = growth_.failure()) throw SimulatorError(*failure, std::move(result_));
    return std::move(result_);
  }

  std::array<const AnySystem*, 2> systems_;
  const Given& given_;
  const CompareOptions& options_;
  Pulse pulse_;
  u64 most_episodes_;
  std::array<std::optional<Stock>, 2> stocks_;
  Terms terms_;
  std::optional<Forecaster> forecaster_;
  std::optional<Runner> runner_;
  std::array<std::optional<Episodes>, 2> episodes_;
  Growth growth_{stocks_, runner_, given_.episodes, most_episodes_, options_, pulse_};
  LogComparison logs_;
  Comparison result_;
};

}  // namespace

Comparison compare(const AnySystem& first, const AnySystem& second, const Given& given,
                   const CompareOptions& options) {
  require(!options.within,
          "`within` must try every test, and a log holds only those that were made. Leave it out.");
  require(options.matching.moments == 1, "`moments` needs copies of a state, which a log lacks.");
  require(!options.agent, "`policy` cannot steer a log. Leave it out.");
  return Run(first, second, given, options).run();
}

}  // namespace tracegap::recorded

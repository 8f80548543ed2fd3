#include "host/tools/refine/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/api/timed_compare.hpp"
#include "host/core/checks.hpp"
#include "host/methods/recorded/episodes.hpp"
#include "host/systems/live/live_systems.hpp"
#include "host/tools/refine/run.hpp"

namespace tracegap::refining {
namespace {

class LiveSource final : public EpisodeSource {
 public:
  /// With no model the system stands in for one, and is not run in that place.
  LiveSource(const AnySystem& first, const AnySystem& system, const RefineOptions& options,
             std::function<bool()> keep_going)
      : system_(system), systems_(first, system, stepping(options), std::move(keep_going)) {
    const std::string obstacle = systems_.obstacle_to_tree(false);
    require(obstacle.empty(), obstacle + ", and a model has only listed ones. Discretise them.");
    actions = systems_.descriptions()[0].actions;
    shows_at_reset = systems_.alphabet().reset_step;
    setting = {systems_.side(0).own_actions(), options.horizon,
               [this](u32 symbol) { return ends_[vocabulary[symbol].observation]; }};
    const unsigned digits = is_model_ ? kDigitsOfModels : options.matching.reward_digits;
    const Model* model = first.model();
    vocabulary = {model != nullptr ? model->observations() : Symbols(),
                  options.matching.observe_rewards ? std::optional(digits) : std::nullopt};
    if (model == nullptr) return;
    for (const live::Observation& shown : live::observations_of(*model)) {
      live::TimeStep step;
      step.simulator = &systems_.side(0).simulator();
      step.own_symbol = ends_.size();
      if (!is_model_) {
        step.ending = shown.ending;
        step.mask = systems_.side(0).shared_mask(shown.mask);
      }
      vocabulary.add_key(systems_.encoder().encode(0, step), ends_.size());
      ends_.push_back(step.ending != Ending::kNone);
    }
  }

  void gather(u64 count, GatheringGuide& guide, EpisodeTraces& episodes) override {
    constexpr u64 kMostStepsAtOnce = 1 << 20;
    // A judge's own context has had it since.
    systems_.context().attend(systems_.side(1).shared_simulator());
    while (count > 0) {
      const auto lanes =
          static_cast<u32>(std::min<u64>({count, guide.most_at_once(episodes.size()),
                                          systems_.batch(1), kMostStepsAtOnce / setting.horizon}));
      try {
        play(lanes, guide, episodes);
      } catch (const std::exception& error) {
        systems_.fail(error);
      }
      if (const auto& failure = systems_.failure()) throw SourceFailure(*failure);
      if (systems_.stopped()) throw Interrupted();
      count -= lanes;
    }
  }

  Comparison judge(const Model& model, u64 episodes, CompareOptions options) override {
    // An episode of `compare` runs each system twice. Two models' rewards may get a run of their
    // own.
    const bool may_run_twice = is_model_ && !options.matching.observe_rewards &&
                               !options.matching.ignore_rewards && model.has_rewards() &&
                               systems_.descriptions()[1].has_rewards;
    options.episodes = episodes / (may_run_twice ? 4 : 2);
    options.black_box = is_model_;
    const auto count = [&](const Comparison& result) {
      episodes_spent += 2 * result.episodes;
      steps_spent += (result.live ? result.steps : result.process_steps) / 2;
    };
    try {
      const std::optional<double> seconds =
          is_model_ ? std::exchange(options.time_limit, {}) : std::nullopt;
      const PairJob job{{.options = options, .tests_whole_episodes = true}, model, system_};
      Comparison result = seconds ? compare_for(job, *seconds) : run_job(job);
      count(result);
      return result;
    } catch (const SimulatorError& error) {
      count(error.so_far());
      throw SourceFailure(error.what());
    }
  }

 private:
  /// Its seed is none that a judge gets. The vocabulary has the rewards, so the encoder need not.
  static live::StepSettings stepping(const RefineOptions& options) {
    live::StepSettings settings = Request{comparing_options(options)}.critic_settings();
    settings.seed = hashed(options.seed, 0);
    settings.matching.observe_rewards = false;
    return settings;
  }

  u32 symbol_of(live::TimeStep& step) {
    const u32 number = systems_.encoder().encode(1, step);
    return vocabulary.symbol_for(number, step.reward, [&] {
      ends_.push_back(step.ending != Ending::kNone);
      return is_model_ ? std::string(step.symbol) : systems_.alphabet().observations[number];
    });
  }

  void play(u32 lanes, GatheringGuide& guide, EpisodeTraces& episodes) {
    const auto reset = static_cast<u32>(actions.size());
    std::vector<std::vector<IndexedStep>> traces(lanes);
    const auto see = [&](live::TimeStep& step) {
      const u32 action = step.step == 0 ? reset : setting.actions[static_cast<u32>(step.action[0])];
      traces[step.episode].push_back({action, step.is_shown ? symbol_of(step) : 0});
      guide.see(step.episode, traces[step.episode].back());
      return step.step < setting.horizon;
    };
    const auto choose = [&](u32 episode, u32 step) {
      ++steps_spent;
      return guide.choose(episode, step - 1);
    };
    guide.begin(lanes);
    episodes_spent += lanes;
    if (!systems_.side(1).roll_out(lanes, {see, false, choose})) return;
    for (const std::vector<IndexedStep>& trace : traces) episodes.add_row(trace);
  }

  const AnySystem& system_;
  bool is_model_ = system_.can(&Abilities::tables);
  live::LiveSystems systems_;
  /// By the vocabulary's observation.
  std::vector<bool> ends_;
};

/// A log's episodes are dealt out in a random order, each to learning or to judging.
class RecordedSource final : public EpisodeSource {
 public:
  RecordedSource(const Model* model, const AnySystem& system, const RefineOptions& options,
                 std::function<bool()> keep_going)
      : first_(model != nullptr ? AnySystem(*model) : system),
        system_(system),
        keep_going_(std::move(keep_going)),
        store_(system, std::nullopt, hashed(options.seed, 0), keep_going_),
        encoding_({&first_, &system},
                  {model != nullptr ? std::nullopt : std::optional(store_), store_},
                  options.matching) {
    require(!encoding_.is_continuous,
            system.name() + " holds real numbers, and a model has symbols. Discretise them.");
    require(!encoding_.hides_last_observation || model == nullptr,
            system.name() +
                " lacks each episode's last observation, which mending a model needs. "
                "Log the next observation too.");
    episodes_.catch_up();
    const auto& names = encoding_.actions.names();
    actions = Symbols(std::vector(names.begin(), names.begin() + encoding_.actions.declared()));
    shows_at_reset = encoding_.reset_step;
    setting = {encoding_.own_actions, options.horizon, [](u32) { return false; }};
    vocabulary = {
        model != nullptr ? model->observations() : Symbols(),
        encoding_.reads_rewards ? std::optional(options.matching.reward_digits) : std::nullopt};
    const std::vector<recorded::Token>& tokens = encoding_.model_tokens;
    for (u32 own = 0; own < tokens.size(); ++own) vocabulary.add_key(tokens[own], own);
    // Where endings are not compared, a symbol that only ever ends an episode is still that one.
    for (u32 own = 0; own < tokens.size() && !encoding_.compares_endings; ++own)
      vocabulary.add_key(tokens[own] & ~recorded::TokenEncoding::kTerminated, own);
  }

  void gather(u64 count, GatheringGuide& /*guide*/, EpisodeTraces& episodes) override {
    for (; count > 0; --count, ++episodes_spent, ++dealt_) {
      if (!keep_going_()) throw Interrupted();
      try {
        if (store_.can_grow() && dealt_ == store_.size()) {
          store_.draw(count, keep_going_);
          episodes_.catch_up();
        }
        episodes.add_row(trace_of(store_.can_grow() ? dealt_ : order_[dealt_]));
      } catch (const Error& error) {
        throw SourceFailure(error.what());
      }
    }
  }

  Comparison judge(const Model& model, u64 episodes, CompareOptions options) override {
    options.episodes = episodes;
    AnySystem unseen = system_;
    if (!store_.can_grow()) {
      unseen = logs::part_of(store_.front(), std::span(order_).subspan(dealt_, episodes));
      dealt_ += static_cast<u32>(episodes);
    }
    Comparison result =
        run_job({{.options = options, .tests_whole_episodes = true}, model, unseen});
    episodes_spent += result.episodes;
    steps_spent += result.steps;
    if (was_cut_ && result.verdict == Verdict::kDifferent) {
      result.notes.push_back(fmt::format(
          "Only each episode's first {} steps were learned from. A larger `horizon` takes more.",
          setting.horizon));
    }
    return result;
  }

 private:
  std::vector<IndexedStep> trace_of(u32 episode) {
    const u32 reset = encoding_.actions.declared();
    const u32 levels = setting.horizon + (shows_at_reset ? 1 : 0);
    was_cut_ = was_cut_ || episodes_.length(episode) > levels;
    std::vector<IndexedStep> trace;
    if (!shows_at_reset) trace.push_back({reset, 0});
    for (u32 level = 0; level < std::min(episodes_.length(episode), levels); ++level) {
      const auto [action, token] = episodes_.at(episode, level);
      if (action >= reset) break;
      // The lower half of a token has its symbol and its ending.
      const auto shown = static_cast<u32>(token);
      const u32 symbol = vocabulary.symbol_for(
          shown, recorded::TokenEncoding::reward_in(token),
          [&] { return std::string(live::without_reward(encoding_.name(shown, level))); });
      trace.push_back({encoding_.is_reset(level) ? reset : action, symbol});
    }
    steps_spent += trace.size() - 1;
    return trace;
  }

  /// With no model, the system stands in for one.
  AnySystem first_;
  const AnySystem& system_;
  std::function<bool()> keep_going_;
  recorded::EpisodeStore store_;
  recorded::TokenEncoding encoding_;
  recorded::Episodes episodes_{encoding_, &store_};
  std::vector<u32> order_ = store_.shuffled();
  u32 dealt_ = 0;
  bool was_cut_ = false;
};

}  // namespace

std::unique_ptr<EpisodeSource> open_source(const Model* model, const AnySystem& system,
                                           const RefineOptions& options,
                                           std::function<bool()> keep_going) {
  if (!system.can(&Abilities::step))
    return std::make_unique<RecordedSource>(model, system, options, std::move(keep_going));
  return std::make_unique<LiveSource>(model != nullptr ? AnySystem(*model) : system, system,
                                      options, std::move(keep_going));
}

}  // namespace tracegap::refining

#include <utility>

#include "host/api/timed_compare.hpp"
#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/systems/live/live_systems.hpp"
#include "host/systems/live/model_simulator.hpp"
#include "host/systems/live/observation_text.hpp"
#include "host/systems/model/names.hpp"
#include "host/tools/refine/source.hpp"

namespace tracegap::refining {
namespace {

/// Two models' rewards are alike only up to rounding.
constexpr unsigned kDigitsOfModels = 12;
/// An episode of `compare` runs each system twice.
constexpr u64 kRunsInAnEpisode = 2;

class LiveSource final : public Source {
 public:
  LiveSource(const Model* model, const AnySystem& system, const RefineOptions& options,
             std::function<bool()> keep_going)
      : first_(model != nullptr ? AnySystem(*model) : system),
        system_(system),
        is_model_(system.can(&Abilities::tables)),
        options_(gathering_options(options)),
        systems_(first_, system, options_, std::move(keep_going)),
        vocabulary_(
            live::outline_of(first_).observations(),
            options.matching.observe_rewards
                ? std::optional(is_model_ ? kDigitsOfModels : options.matching.reward_digits)
                : std::nullopt),
        setting_{systems_.actions().own[0], options.horizon,
                 [this](u32 symbol) { return ends(symbol); }} {
    const std::string obstacle = systems_.obstacle_to_tree(false);
    require(obstacle.empty(), obstacle + ", and a model has only listed ones. Discretise them.");
    for (u32 shared = 0; shared < setting_.actions.size(); ++shared) {
      systems_own_.resize(setting_.actions[shared] + 1);
      systems_own_.back() = systems_.actions().own[1][shared];
    }
    if (is_model_) {
      match_models();
    } else if (model != nullptr) {
      encode_own(*model);
    }
  }

  [[nodiscard]] Symbols actions() const override { return systems_.descriptions()[0].actions; }
  [[nodiscard]] Vocabulary& vocabulary() override { return vocabulary_; }
  [[nodiscard]] bool shows_at_reset() const override { return systems_.alphabet().reset_step; }
  [[nodiscard]] const Guide::Setting& setting() const override { return setting_; }

  [[nodiscard]] std::vector<u32> actions_in(const Witness& witness) const override {
    const NameIndex names(systems_.actions().names);
    std::vector<u32> actions;
    for (const Step& step : witness.trace) {
      if (const auto shared = names.find_exactly(step.action))
        actions.push_back(setting_.actions[*shared]);
    }
    return actions;
  }

  void gather(u64 count, Guide& guide, Episodes& episodes) override {
    constexpr u64 kMostStepsAtOnce = 1 << 20;
    // A judge's own context has had it since.
    systems_.context().attend(systems_.side(1).shared_simulator());
    while (count > 0) {
      const auto lanes =
          static_cast<u32>(std::min<u64>({count, guide.most_at_once(episodes.size()),
                                          systems_.batch(1), kMostStepsAtOnce / setting_.horizon}));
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
    // Two models' rewards may get a run of their own.
    const bool may_run_twice = is_model_ && !options.matching.observe_rewards &&
                               !options.matching.ignore_rewards && model.has_rewards() &&
                               system_.model()->has_rewards();
    options.episodes = episodes / kRunsInAnEpisode / (may_run_twice ? 2 : 1);
    options.black_box = is_model_;
    const auto count = [&](const Comparison& result) {
      spent_.episodes += kRunsInAnEpisode * result.episodes;
      spent_.steps += (result.live ? result.steps : result.process_steps) / 2;
    };
    try {
      const std::optional<double> seconds =
          is_model_ ? std::exchange(options.time_limit, {}) : std::nullopt;
      const Job job{{.options = options, .tests_whole_episodes = true}, model, system_};
      Comparison result = seconds ? compare_for(job, *seconds) : run_job(job);
      count(result);
      return result;
    } catch (const SimulatorError& error) {
      count(error.so_far());
      throw SourceFailure(error.what());
    } catch (const Error& error) {
      spent_.episodes += episodes;
      throw SourceFailure(std::string("the result could not be judged: ") + error.what());
    }
  }

 private:
  /// Its seed is none that a judge gets.
  static live::StepSettings gathering_options(const RefineOptions& options) {
    live::StepSettings gathering = Request{comparing_options(options)}.critic_settings();
    gathering.seed = hashed(options.seed, 0);
    return gathering;
  }

  [[nodiscard]] bool ends(u32 symbol) const {
    const u32 observation = vocabulary_[symbol].observation;
    return observation < endings_.size() && endings_[observation];
  }

  void match_models() {
    std::vector<std::string> notes;
    const Model& model = *first_.model();
    matched_ = match_observations(model, *system_.model(), options_.matching, notes);
    own_.assign(matched_.names.size(), kNone);
    for (u32 own = 0; own < model.observations().size(); ++own) own_[matched_.shared[0][own]] = own;
  }

  void encode_own(const Model& model) {
    const std::vector<live::Observation> observations = live::observations_of(model, false);
    for (u32 own = 0; own < observations.size(); ++own) {
      const live::TimeStep step{own, 0, observations[own].ending, observations[own].mask};
      const u32 shared = systems_.encoder().encode(0, systems_.side(0).simulator(), step, true);
      if (shared == own_.size()) own_.push_back(own);
      endings_.push_back(step.ending != Ending::kNone);
    }
  }

  u32 symbol_of(const live::TimeStep& step, bool at_reset) {
    // The vocabulary has the rewards, so the encoder reads each step as it would a reset.
    const u32 shared = is_model_
                           ? matched_.shared[1][step.symbol]
                           : systems_.encoder().encode(1, systems_.side(1).simulator(), step, true);
    if (shared >= own_.size()) own_.resize(shared + 1, kNone);
    if (own_[shared] == kNone) {
      own_[shared] = vocabulary_.add_observation(
          (is_model_ ? matched_.names : systems_.alphabet().observations)[shared]);
      if (!is_model_) endings_.push_back(systems_.encoder().ends(shared));
    }
    return vocabulary_.symbol_for(own_[shared], at_reset ? 0 : step.reward);
  }

  void play(u32 lanes, Guide& guide, Episodes& episodes) {
    live::EpisodeBatch& batch = systems_.side(1);
    const auto reset = static_cast<u32>(actions().size());
    std::vector<std::vector<IndexedStep>> traces(lanes);
    std::vector<u32> chosen(lanes, reset);
    std::vector<u32> sent(lanes);
    guide.begin(lanes);
    spent_.episodes += lanes;
    batch.reset(lanes);
    for (u32 step = 0, running = lanes;; ++step) {
      for (u32 i = 0; i < lanes; ++i) {
        if (sent[i] == Simulator::kIdle) continue;
        const bool is_shown = step > 0 || shows_at_reset();
        const u32 symbol = is_shown ? symbol_of(batch.latest(i), step == 0) : 0;
        traces[i].push_back({chosen[i], symbol});
        guide.see(i, traces[i].back());
        if (step < setting_.horizon && !(is_shown && ends(symbol))) continue;
        sent[i] = Simulator::kIdle;
        --running;
      }
      if (!systems_.goes_on()) return;
      if (running == 0) break;
      guide.plan(step);
      for (u32 i = 0; i < lanes; ++i) {
        if (sent[i] != Simulator::kIdle) sent[i] = systems_own_[chosen[i] = guide.choose(i, step)];
      }
      spent_.steps += running;
      batch.step(sent);
    }
    for (const std::vector<IndexedStep>& trace : traces) episodes.add_row(trace);
  }

  /// With no model, the system stands in for one, and is not run in that place.
  AnySystem first_;
  const AnySystem& system_;
  bool is_model_;
  live::StepSettings options_;
  live::LiveSystems systems_;
  Vocabulary vocabulary_;
  Guide::Setting setting_;
  /// By the model's action, the system's.
  std::vector<u32> systems_own_;
  MatchedObservations matched_;
  /// By shared observation, the vocabulary's.
  std::vector<u32> own_;
  /// By the vocabulary's observation.
  std::vector<bool> endings_;
};

}  // namespace

std::unique_ptr<Source> live_source(const Model* model, const AnySystem& system,
                                    const RefineOptions& options,
                                    std::function<bool()> keep_going) {
  return std::make_unique<LiveSource>(model, system, options, std::move(keep_going));
}

}  // namespace tracegap::refining

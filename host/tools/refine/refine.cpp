// The rounds of gathering and mending, and the judgement.
#include "tracegap/refine.hpp"

#include <fmt/format.h>

#include <utility>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/limits.hpp"
#include "host/core/run_context.hpp"
#include "host/systems/logs/log_data.hpp"
#include "host/systems/model/names.hpp"
#include "host/tools/refine/conversion.hpp"
#include "host/tools/refine/mender.hpp"
#include "host/tools/refine/source.hpp"
#include "tracegap/systems.hpp"

namespace tracegap {
namespace refining {
namespace {

/// Judging gets one part in so many of the budget, and so does the wait for another difference.
constexpr u64 kPartsOfTheBudget = 4;
/// Fewer episodes that show nothing new are no reason to leave a budget unspent.
constexpr u64 kLeastPatience = 1000;
/// An arc is in the operators, in each part's counts, and in several copies of the tables.
constexpr double kBytesOfAnArc = 400;
/// Of a time limit, what learning may take.
constexpr double kLearningShareOfTime = 1 - 1.0 / kPartsOfTheBudget;
constexpr u64 kEpisodesForAPoint = 20'000;
constexpr std::size_t kMostPoints = 16;

/// Rounds begin small, since a few episodes may already say where to look.
u64 round_after(u64 episodes, bool has_model) {
  constexpr u64 kFewEpisodes = 1000;
  if (!has_model) return std::max<u64>(episodes, 128);
  return std::max<u64>(episodes < kFewEpisodes ? episodes / 4 : episodes / 2, 2);
}

double arcs_in(const ModelData& model) {
  double arcs = 0;
  for (std::size_t row = 0; row < model.dynamics.transitions.size(); ++row) {
    for (const Transition& transition : model.dynamics.transitions[row])
      arcs += static_cast<double>(model.dynamics.emissions[transition.emission].size());
  }
  return arcs;
}

bool differs_in_rewards(const Comparison& judgement) {
  if (judgement.verdict != Verdict::kDifferent) return false;
  return (judgement.finding && judgement.finding->rule.field == "reward") ||
         (judgement.witness &&
          judgement.witness->trace.back().observation.find(" (reward ") != std::string::npos);
}

class Run {
 public:
  Run(const Model* model, const AnySystem& system, const RefineOptions& options)
      : context_(options.time_limit, std::nullopt, [this] { return report(0, false); }),
        model_(model),
        options_(options),
        source_((system.can(&Abilities::step) ? live_source : recorded_source)(
            model, system, options, [this] { return keep_going(); })),
        given_model_(model != nullptr ? *model : outline_for(system)),
        given_(tables_of(given_model_.data(), source_->shows_at_reset(), source_->vocabulary())),
        workers_(options.threads),
        random_(hashed(options.seed, 1)),
        mender_(given_, options.states,
                {options.max_states.value_or(limits::kMendedStates), options.alpha,
                 options.max_memory / 4, hashed(options.seed, 2)},
                workers_,
                [this] {
                  if (!keep_going()) throw Interrupted();
                }),
        result_{given_model_} {
    has_begun_ = true;
  }

  Refinement run() && {
    unjudge();
    try {
      learn_and_judge();
    } catch (const Interrupted&) {
      result_.stopped = Refinement::Stop::kInterrupted;
    } catch (const SourceFailure& failure) {
      result_.stopped = Refinement::Stop::kFailed;
      result_.failure = failure.what();
    }
    require(mender_.tables().states() > 0,
            !result_.failure.empty() ? result_.failure
            : context_.interrupted() ? "interrupted before there was a model."
                                     : "the `time_limit` came before there was a model. Raise it.");
    describe();
    return std::move(result_);
  }

 private:
  struct Stage {
    u64 episodes;
    Tables tables;
  };

  [[nodiscard]] Model outline_for(const AnySystem& system) const {
    return Model(std::make_shared<ModelData>(
        ModelData{"a model of " + name_of(system), {}, source_->actions(), {}, {}, {}, {}}));
  }

  bool report(u64 judged_episodes, bool judging) {
    if (!has_begun_ || !options_.on_progress || context_.interrupted())
      return !context_.interrupted();
    const Tables& tables = mender_.tables();
    if (!options_.on_progress({source_->spent().episodes + judged_episodes, tables.states(),
                               tables.free_rows(), judging}))
      context_.interrupt();
    return !context_.interrupted();
  }

  bool keep_going() { return context_.goes_on(kLearningShareOfTime); }

  void unjudge() {
    result_.judgement = {};
    result_.judgement.verdict = Verdict::kUndecided;
    result_.judgement.shortfall = "The run ended before its result was judged.";
  }

  [[nodiscard]] Model model_from(const Tables& tables) const {
    if (model_ != nullptr && tables.free_rows() == 0) return *model_;
    return model_of(tables, given_model_.data(), source_->vocabulary());
  }

  void gather(u64 count) {
    const bool is_guided = options_.gather == Gather::kGuided && mender_.tables().states() > 0;
    Guide guide =
        is_guided ? Guide(source_->setting(), random_, mender_.tables(), mender_.leads(), witness_)
                  : Guide(source_->setting(), random_);
    source_->gather(count, guide, episodes_);
  }

  /// Of the episodes that are kept.
  [[nodiscard]] u64 room_left() const {
    // A vector that doubles holds its items three times over for a moment.
    const u64 bytes = 3 * sizeof(IndexedStep) * (options_.horizon + 2);
    const u64 fitting = options_.max_memory / 4 / bytes;
    return fitting - std::min<u64>(fitting, episodes_.size());
  }

  void check_room() const {
    const double symbols = source_->vocabulary().symbols();
    const double states = options_.states.value_or(0);
    const double matrices = (given_.actions + 1) * symbols;
    const double arcs = states * states * matrices + arcs_in(given_model_.data()) + matrices / 10;
    const double needed = 4 * arcs * kBytesOfAnArc;
    if (needed <= static_cast<double>(options_.max_memory)) return;
    throw Error(fmt::format("mending {} needs `max_memory` of {:.0f}M or more{}.",
                            given_model_.name(), std::ceil(needed / (1 << 20)),
                            options_.states ? ", or fewer `states`" : ""));
  }

  /// Until the system has been run `end` times, or a part of the budget has shown nothing new.
  Refinement::Stop learn(u64 end, bool in_earnest) {
    const u64 patience = std::max(options_.episodes / kPartsOfTheBudget, kLeastPatience);
    for (u64 quiet = 0; quiet < patience;) {
      const u64 left = end - std::min(end, source_->spent().episodes);
      if (left == 0) return Refinement::Stop::kBudget;
      if (room_left() == 0) return Refinement::Stop::kMemoryLimit;
      const u64 count = std::min(
          {round_after(episodes_.size(), model_ != nullptr), left, patience - quiet, room_left()});
      gather(count);
      if (model_ == nullptr) check_room();
      // A missing state can leave only a faint hint, so the last round tries the faint ones too.
      in_earnest = in_earnest || count == left || quiet + count == patience;
      const bool has_grown = mender_.mend(episodes_, source_->vocabulary().symbols(),
                                          std::exchange(in_earnest, false));
      quiet = has_grown ? 0 : quiet + count;
      stages_.push_back({source_->spent().episodes, mender_.tables()});
      if (stages_.size() > kMostPoints) thin_stages();
    }
    return Refinement::Stop::kNoDifference;
  }

  /// Drops the stage that is nearest its neighbours on a log scale.
  void thin_stages() {
    const auto gap = [&](std::size_t i) {
      return static_cast<double>(stages_[i + 1].episodes) /
             static_cast<double>(stages_[i - 1].episodes);
    };
    std::size_t nearest = 1;
    for (std::size_t i = 2; i + 1 < stages_.size(); ++i)
      nearest = gap(i) < gap(nearest) ? i : nearest;
    stages_.erase(stages_.begin() + static_cast<std::ptrdiff_t>(nearest));
  }

  void judge(u64 episodes, bool early_stop) {
    CompareOptions options = comparing_options(options_);
    options.seed = hashed(options_.seed, 3 + source_->spent().episodes);
    options.early_stop = early_stop;
    options.max_memory = std::max(options.max_memory / 2, u64{1} << 20);
    options.on_progress = [&](const Progress& progress) {
      return report(2 * progress.episodes, true);
    };
    if (options_.time_limit) {
      if (!context_.goes_on()) return;
      options.time_limit = context_.seconds_left();
    }
    result_.judgement = source_->judge(model_from(mender_.tables()), episodes, std::move(options));
    if (result_.judgement.interrupted) throw Interrupted();
  }

  void learn_and_judge() {
    check_room();
    if (!context_.report()) throw Interrupted();
    if (model_ != nullptr) stages_.push_back({1, given_});
    const u64 for_judging = options_.episodes / kPartsOfTheBudget;
    for (bool has_failed = false;; has_failed = true) {
      try {
        result_.stopped = learn(options_.episodes - for_judging, has_failed);
      } catch (const Interrupted&) {
        if (context_.interrupted() || mender_.tables().states() == 0) throw;
        result_.stopped = Refinement::Stop::kTimeLimit;
      }
      // A difference that the judge finds can still be mended, if a further judgement fits.
      const bool can_go_on = result_.stopped == Refinement::Stop::kNoDifference &&
                             source_->spent().episodes + 2 * for_judging < options_.episodes;
      judge(for_judging, can_go_on);
      if (result_.judgement.verdict != Verdict::kDifferent) return;
      if (result_.stopped == Refinement::Stop::kNoDifference)
        result_.stopped = Refinement::Stop::kBudget;
      if (!can_go_on) return;
      if (result_.judgement.witness) witness_ = source_->actions_in(*result_.judgement.witness);
      unjudge();
    }
  }

  /// It takes no episode of the system.
  void draw_curve() {
    CompareOptions options = comparing_options(options_);
    options.matching = {.observe_rewards = options_.matching.observe_rewards,
                        .ignore_rewards = !options_.matching.observe_rewards};
    options.episodes = kEpisodesForAPoint;
    options.on_progress = [&](const Progress&) { return report(0, true) && context_.goes_on(); };
    for (const auto& [episodes, tables] : stages_) {
      if (!context_.goes_on()) return;
      Estimate estimate{0, 0, 0};
      if (&tables != &stages_.back().tables && tables.free_rows() + result_.rows > 0) {
        const auto found = compare(model_from(tables), result_.model, options).estimate;
        if (!found) return;
        estimate = *found;
      }
      // Near enough a standard error, at the usual alpha.
      constexpr double kErrorsInAnInterval = 5;
      result_.curve.push_back({episodes, std::max(estimate.divergence, 0.0),
                               (estimate.high - estimate.low) / kErrorsInAnInterval});
    }
  }

  void describe() {
    const Tables& tables = mender_.tables();
    result_.model = model_from(tables);
    result_.rows = tables.free_rows();
    result_.changes = largest_changes(tables, given_, result_.model, source_->vocabulary());
    for (u32 state = 0; state < tables.states(); ++state) {
      if (tables.origins[state] != state)
        result_.added_states.push_back(result_.model.states().name(state));
    }
    if (model_ != nullptr && result_.rows > 0)
      result_.added_observations = source_->vocabulary().added();
    result_.episodes = source_->spent().episodes;
    result_.learning_episodes = episodes_.size();
    result_.steps = source_->spent().steps;
    result_.notes = result_.judgement.notes;
    if (differs_in_rewards(result_.judgement) && !options_.matching.observe_rewards)
      result_.notes.emplace_back(
          "The result pays otherwise than the system. `observe_rewards` mends the rewards too.");
    if (result_.stopped != Refinement::Stop::kInterrupted) draw_curve();
    result_.seconds = context_.elapsed();
  }

  bool has_begun_ = false;
  RunContext context_;
  const Model* model_;
  const RefineOptions& options_;
  std::unique_ptr<Source> source_;
  /// With no model, one that has only a name and actions.
  Model given_model_;
  Tables given_;
  kernels::Workers workers_;
  Random random_;
  Mender mender_;
  Episodes episodes_;
  std::vector<u32> witness_;
  std::vector<Stage> stages_;
  Refinement result_;
};

/// A recording cannot be steered, and a log has only so many episodes.
RefineOptions fitted_to(const AnySystem& system, RefineOptions options) {
  if (!system.can(&Abilities::step)) options.gather = Gather::kRandom;
  if (const Log* log = system.log()) {
    require(log->episodes() >= 2 * kPartsOfTheBudget,
            fmt::format("{} has under {} episodes, too few to learn from and to judge by.",
                        log->name(), 2 * kPartsOfTheBudget));
    options.episodes = std::min<u64>(options.episodes, log->episodes());
  }
  return options;
}

void check_refining(const RefineOptions& options, std::size_t states) {
  check_ranges(options);
  require(options.matching.observations.empty() && options.matching.moments == 1,
          "a model is mended in all that it shows. Leave out `observations` and `moments`.");
  require(options.max_states.value_or(limits::kMendedStates) >= states,
          fmt::format("`max_states` is less than the {} states to start from.", states));
}

}  // namespace

CompareOptions comparing_options(const RefineOptions& options) {
  CompareOptions comparing;
  comparing.horizon = options.horizon;
  comparing.gamma = options.gamma;
  comparing.alpha = options.alpha;
  comparing.seed = options.seed;
  comparing.matching = options.matching;
  comparing.device = Device::kCpu;
  comparing.threads = options.threads;
  comparing.max_memory = options.max_memory;
  return comparing;
}

}  // namespace refining

Refinement refine(const Model& model, const AnySystem& system, const RefineOptions& options) {
  require(!options.states,
          "`states` starts from nothing. Leave it out to mend the model, or give no model.");
  require_states(model, "refining");
  require_probabilities(model);
  require(model.states().size() <= limits::kMendedStates,
          fmt::format("{} has more than the limit of {} states for refining.", model.name(),
                      limits::kMendedStates));
  require(!options.matching.observe_rewards || model.data().reward_models.values.empty(),
          fmt::format("{} has several reward models. Choose the one to mend with `reward_model`.",
                      model.name()));
  refining::check_refining(options, model.states().size());
  return refining::Run(&model, system, refining::fitted_to(system, options)).run();
}

Refinement refine(const AnySystem& system, const RefineOptions& options) {
  require(options.states.has_value(), "give a model to mend, or `states` to start from nothing.");
  refining::check_refining(options, options.states.value_or(0));
  return refining::Run(nullptr, system, refining::fitted_to(system, options)).run();
}

}  // namespace tracegap

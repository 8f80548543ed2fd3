// The rounds of gathering and mending, and the judgement.
#include "tracegap/refine.hpp"

#include <fmt/format.h>

#include <utility>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/heuristic.hpp"
#include "host/core/limits.hpp"
#include "host/core/run_context.hpp"
#include "host/systems/logs/log_data.hpp"
#include "host/systems/model/names.hpp"
#include "host/tools/refine/conversion.hpp"
#include "host/tools/refine/mender.hpp"
#include "host/tools/refine/run.hpp"
#include "host/tools/refine/source.hpp"
#include "tracegap/systems.hpp"

namespace tracegap {
namespace refining {
namespace {

/// A few episodes may already say where to look.
Heuristic small_rounds{"refine", "small-rounds"};
/// Learning ends when a part of the budget has shown nothing new.
Heuristic early_end{"refine", "early-end"};

/// Judging gets one part in so many of the budget, and so does the wait for another difference.
constexpr u64 kPartsOfTheBudget = 4;

u64 round_after(u64 episodes, bool has_model) {
  constexpr u64 kFewEpisodes = 1000;
  if (!has_model || !small_rounds) return std::max<u64>(episodes, 128);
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

class RefineRun {
 public:
  RefineRun(const Model* model, const AnySystem& system, const RefineOptions& options)
      : context_(options.time_limit, std::nullopt, [this] { return report(0, false); }),
        has_model_(model != nullptr),
        options_(options),
        source_(open_source(model, system, options, keep_going_)),
        given_model_(
            has_model_
                ? *model
                : Model(std::make_shared<ModelData>(ModelData{
                      "a model of " + system.name(), {}, source_->actions, {}, {}, {}, {}}))),
        given_(tables_of(given_model_.data(), source_->shows_at_reset, source_->vocabulary)),
        random_(hashed(options.seed, 1)),
        passes_(episodes_, options.threads, keep_going_),
        mender_(given_, options, passes_),
        result_{given_model_} {
    has_begun_ = true;
  }

  RunResult run(bool with_curve) && {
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
    if (with_curve && result_.stopped != Refinement::Stop::kInterrupted) draw_curve();
    result_.seconds = context_.elapsed();
    return {std::move(result_), passes_.work()};
  }

 private:
  bool report(u64 judged_episodes, bool judging) {
    if (has_begun_ && options_.on_progress && !context_.interrupted() &&
        !options_.on_progress({source_->episodes_spent + judged_episodes, mender_.tables().states(),
                               mender_.tables().free_rows(), judging}))
      context_.interrupt();
    return !context_.interrupted();
  }

  [[nodiscard]] Model model_from(const Tables& tables) const {
    if (has_model_ && tables.free_rows() == 0) return given_model_;
    return model_of(tables, given_model_.data(), source_->vocabulary);
  }

  void check_room() const {
    // An arc is in the operators, in each part's counts, and in several copies of the tables.
    constexpr double kBytesOfAnArc = 400;
    const double states = options_.states.value_or(0);
    const double matrices = (given_.actions + 1.0) * source_->vocabulary.symbols();
    const double arcs = states * states * matrices + arcs_in(given_model_.data()) + matrices / 10;
    const double needed = 4 * arcs * kBytesOfAnArc;
    require(
        needed <= static_cast<double>(options_.max_memory),
        fmt::format("mending {} needs `max_memory` of {:.0f}M or more{}.", given_model_.name(),
                    std::ceil(needed / (1 << 20)), options_.states ? ", or fewer `states`" : ""));
  }

  /// Until the system has been run `end` times, or a part of the budget has shown nothing new.
  Refinement::Stop learn(u64 end, bool is_thorough) {
    // Fewer episodes that show nothing new are no reason to leave a budget unspent.
    constexpr u64 kLeastPatience = 1000;
    const u64 patience =
        early_end ? std::max(options_.episodes / kPartsOfTheBudget, kLeastPatience) : end + 1;
    // A vector that doubles holds its items three times over for a moment.
    const u64 room = options_.max_memory / 4 / (3 * sizeof(IndexedStep) * (options_.horizon + 2));
    for (u64 quiet = 0; quiet < patience;) {
      const u64 left = end - std::min(end, source_->episodes_spent);
      if (left == 0) return Refinement::Stop::kBudget;
      if (episodes_.size() >= room) return Refinement::Stop::kMemoryLimit;
      const u64 count = std::min({round_after(episodes_.size(), has_model_), left, patience - quiet,
                                  room - episodes_.size()});
      const bool is_guided = options_.gather == Gather::kGuided && mender_.tables().states() > 0;
      GatheringGuide guide(source_->setting, random_, is_guided ? &mender_.tables() : nullptr,
                           mender_.repairs());
      source_->gather(count, guide, episodes_);
      if (!has_model_) check_room();
      // A missing state can leave only a faint hint, so the last round is thorough too.
      is_thorough = is_thorough || count == left || quiet + count == patience;
      const bool has_grown =
          mender_.mend(source_->vocabulary.symbols(), std::exchange(is_thorough, false));
      quiet = has_grown ? 0 : quiet + count;
      // The curve has the latest stage, and earlier ones that are at least a doubling apart.
      if (stages_.size() > 1 && stages_.back().first < 2 * stages_.end()[-2].first)
        stages_.pop_back();
      stages_.emplace_back(source_->episodes_spent, mender_.tables());
    }
    return Refinement::Stop::kNoDifference;
  }

  void judge(u64 episodes, bool early_stop) {
    CompareOptions options = comparing_options(options_);
    options.seed = hashed(options_.seed, 3 + source_->episodes_spent);
    options.early_stop = early_stop;
    options.max_memory = std::max(options.max_memory / 2, u64{1} << 20);
    options.on_progress = [&](const Progress& progress) {
      return report(2 * progress.episodes, true);
    };
    if (options_.time_limit) {
      if (!context_.goes_on()) return;
      options.time_limit = context_.seconds_left();
    }
    try {
      result_.judgement =
          source_->judge(model_from(mender_.tables()), episodes, std::move(options));
    } catch (const Error& error) {
      source_->episodes_spent += episodes;
      throw SourceFailure(std::string("the result could not be judged: ") + error.what());
    }
    if (result_.judgement.interrupted) throw Interrupted();
  }

  void learn_and_judge() {
    check_room();
    if (has_model_) stages_.emplace_back(1, given_);
    const u64 for_judging = options_.episodes / kPartsOfTheBudget;
    for (bool has_failed = false;; has_failed = true) {
      result_.judgement = {};
      result_.judgement.verdict = Verdict::kUndecided;
      result_.judgement.shortfall = "The run ended before its result was judged.";
      if (!context_.report()) throw Interrupted();
      try {
        result_.stopped = learn(options_.episodes - for_judging, has_failed);
      } catch (const Interrupted&) {
        if (context_.interrupted() || mender_.tables().states() == 0) throw;
        result_.stopped = Refinement::Stop::kTimeLimit;
      }
      // A difference that the judge finds can still be mended, if a further judgement fits.
      const bool can_go_on = result_.stopped == Refinement::Stop::kNoDifference &&
                             source_->episodes_spent + 2 * for_judging < options_.episodes;
      judge(for_judging, can_go_on);
      if (result_.judgement.verdict != Verdict::kDifferent) return;
      if (result_.stopped == Refinement::Stop::kNoDifference)
        result_.stopped = Refinement::Stop::kBudget;
      if (!can_go_on) return;
    }
  }

  /// It takes no episode of the system.
  void draw_curve() {
    CompareOptions options = comparing_options(options_);
    options.matching = {.observe_rewards = options_.matching.observe_rewards,
                        .ignore_rewards = !options_.matching.observe_rewards};
    options.episodes = 20'000;
    options.on_progress = [&](const Progress&) { return report(0, true) && context_.goes_on(); };
    for (const auto& [episodes, tables] : stages_) {
      if (!context_.goes_on()) return;
      Estimate estimate{0, 0, 0};
      if (&tables != &stages_.back().second && tables.free_rows() + result_.rows > 0) {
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
    result_.changes = largest_changes(tables, given_, result_.model, source_->vocabulary);
    for (u32 state = 0; state < tables.states() && result_.rows > 0; ++state) {
      if (tables.origins[state] != state)
        result_.added_states.push_back(result_.model.states().name(state));
    }
    if (has_model_ && result_.rows > 0) result_.added_observations = source_->vocabulary.added();
    result_.episodes = source_->episodes_spent;
    result_.learning_episodes = episodes_.size();
    result_.steps = source_->steps_spent;
    result_.notes = result_.judgement.notes;
    if (differs_in_rewards(result_.judgement) && !options_.matching.observe_rewards)
      result_.notes.emplace_back(
          "The result pays otherwise than the system. `observe_rewards` mends the rewards too.");
  }

  bool has_begun_ = false;
  RunContext context_;
  /// Learning leaves the judge its part of a time limit too.
  std::function<bool()> keep_going_ = [this] {
    return context_.goes_on(1 - 1.0 / kPartsOfTheBudget);
  };
  bool has_model_;
  const RefineOptions& options_;
  std::unique_ptr<EpisodeSource> source_;
  /// With no model, one that has only a name and actions.
  Model given_model_;
  Tables given_;
  Random random_;
  EpisodeTraces episodes_;
  BaumWelch passes_;
  Mender mender_;
  /// The tables after so many episodes.
  std::vector<std::pair<u64, Tables>> stages_;
  Refinement result_;
};

}  // namespace

RunResult run(const Model* model, const AnySystem& system, RefineOptions options, bool with_curve) {
  check_ranges(options);
  require_ability(system, &Abilities::draw, "'refine'");
  refuse_choice_of_fields(options.matching, "needs two simulators");
  require(options.matching.observations.empty() && options.matching.moments == 1,
          "a model is mended in all that it shows. Leave out `observations` and `moments`.");
  const std::size_t states = model != nullptr ? model->states().size() : options.states.value_or(0);
  require(options.max_states.value_or(limits::kMendedStates) >= states,
          fmt::format("`max_states` is less than the {} states to start from.", states));
  if (!system.can(&Abilities::step)) options.gather = Gather::kRandom;
  if (const Log* log = system.log()) {
    require(log->episodes() >= 2 * kPartsOfTheBudget,
            fmt::format("{} has under {} episodes, too few to learn from and to judge by.",
                        log->name(), 2 * kPartsOfTheBudget));
    options.episodes = std::min<u64>(options.episodes, log->episodes());
  }
  return RefineRun(model, system, options).run(with_curve);
}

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
  return refining::run(&model, system, options, true).refinement;
}

Refinement refine(const AnySystem& system, const RefineOptions& options) {
  require(options.states.has_value(), "give a model to mend, or `states` to start from nothing.");
  return refining::run(nullptr, system, options, true).refinement;
}

}  // namespace tracegap

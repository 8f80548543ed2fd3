#include "host/methods/recorded/critic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "host/core/checks.hpp"
#include "host/methods/recorded/reacting_log.hpp"
#include "host/methods/refit/causes.hpp"
#include "host/methods/transitions/independence.hpp"
#include "host/methods/transitions/reaction.hpp"
#include "host/methods/transitions/transition_test.hpp"

namespace tracegap::recorded {
namespace {

/// A round is this part of the pairs so far, within these limits.
constexpr u64 kPairsPerRoundPair = 8;
constexpr u64 kLeastRoundPairs = 4;
constexpr u64 kMostRoundSteps = 50'000;
/// However long they are, it reads so many pairs unless it is given a budget.
constexpr u64 kPairsToLearnFrom = 64;
/// Where each logged step is predicted, which takes several of the simulator's.
constexpr u64 kUsualRestoredSteps = 20'000;
constexpr double kResetsShareOfAlpha = 0.2;
/// The most episodes of a side that are held against each other.
constexpr u64 kMostCheckedEpisodes = 8192;
/// The actions' ranges only scale features, so a log's first rows give them.
constexpr u64 kRowsForRanges = 100'000;

std::vector<ActionRange> ranges_in(const logs::LogSeries& actions) {
  std::vector<ActionRange> ranges;
  for (const logs::PackedColumn& column : actions.numbers) {
    ActionRange& range = ranges.emplace_back(ActionRange{0, 0});
    for (u64 row = 0; row < std::min(column.size(), kRowsForRanges); ++row) {
      if (!std::isfinite(column[row])) continue;
      range = {std::min(range.low, column[row]), std::max(range.high, column[row])};
    }
  }
  return ranges;
}

/// The numbers that a series' symbols spell, end to end. Throws `Error` unless each has `width`.
std::vector<double> spelled_numbers(const logs::LogSeries& series, std::size_t width,
                                    const std::string& whose) {
  std::vector<double> numbers(series.numbers.size());
  require(series.is_real() ||
              (series.names.size() > 0 && logs::read_numbers(series.names.name(0), numbers)),
          whose + " is a symbol, and the other parts are real numbers. Log numbers throughout.");
  require(numbers.size() == width,
          fmt::format("{} has {} number(s), and one on the other side has {}. Give both the same "
                      "`columns`.",
                      whose, numbers.size(), width));
  std::vector<double> all;
  for (const std::string& name : names_of(series.names)) {
    if (!logs::read_numbers(name, numbers) || numbers.size() != width)
      throw Error(fmt::format("{} is '{}', and not {} number(s).", whose, printable(name), width));
    all.insert(all.end(), numbers.begin(), numbers.end());
  }
  return all;
}

/// A log's actions or observations, as numbers. With a width of 0, they are the shared symbols'.
struct SeriesReader {
  const logs::LogSeries* series;
  std::vector<double> by_symbol;

  void read(u32 row, std::vector<double>& to) const {
    for (std::size_t i = 0; i < to.size(); ++i) {
      to[i] = series->is_real() ? series->numbers[i][row]
                                : by_symbol[series->symbol(row) * to.size() + i];
    }
  }
};

class CriticRun {
 public:
  CriticRun(const Recordings& recordings, const CriticPlan& plan, RecordedSettings settings)
      : stores_(recordings.stores),
        runner_(recordings.runner),
        collector_(recordings.collector),
        encoding_(recordings.encoding),
        time_limits_(recordings.time_limits),
        plan_(plan),
        settings_(std::move(settings)),
        read_(std::nullopt, settings_.steps, {}) {
    // Symbols come to the critic matched and pooled.
    settings_.matching = {
        .observe_rewards = encoding_.compares_rewards && settings_.matching.observe_rewards,
        .reward_digits = settings_.matching.reward_digits};
    settings_.atol = std::max(settings_.atol, encoding_.least_tolerance.absolute);
    settings_.rtol = std::max(settings_.rtol, encoding_.least_tolerance.relative);
    describe_both();
    // A restored simulator is never truncated, so it cannot judge a flag at the log's time limit.
    encoding_.done_means_terminated = plan_.may_react && encoding_.merges_endings;
    for (const std::optional<EpisodeStore>& store : stores_) {
      if (store && encoding_.done_means_terminated)
        before_limit_ = std::max(store->front().data().lengths().second, 1U) - 1;
    }
  }

  CriticReading run(RunContext& context, Comparison& result) && {
    const kernels::Workers workers(settings_.threads);
    const stats::Ledger alpha = plan_.alpha.take(plan_.may_react ? kResetsShareOfAlpha : 1);
    transitions::TransitionTest critic(make_recorder(), read_, settings_, {alpha}, workers);
    live::Recorder& recorder = *critic.recorder();
    const u32 in_memory =
        transitions::most_steps_in_memory(recorder.layout(), settings_.max_memory) / 2;
    const u32 longest = plan_.horizon.value_or(~u32{0});
    // A round has several pairs at once.
    most_steps_ = std::min<u32>(longest, in_memory / kLeastRoundPairs);

    const double p_value_before = result.p_value;
    const auto is_settled = [&] {
      return reacting_ ? reacting_->is_settled() : critic.is_settled();
    };
    try {
      if (runner_ != nullptr) find_reference(critic, context);
      while (has_more_to_read() && context.goes_on() && !is_settled()) {
        std::vector<live::EpisodePair> pairs = next_pairs(recorder);
        if (!pairs.empty() && !critic.is_settled()) critic.read(std::move(pairs));
        result.p_value = std::min(p_value_before, critic.p_value());
      }
      if (reacting_) {
        reacting_->conclude(settings_.alpha);
        seek_time_limit(reacting_->reference(), recorder);
      }
      if (critic.found_after() || !critic.doubt().empty()) look_into_win(critic, result);
    } catch (const Abandoned&) {
      if (!context.has_stopped()) throw;
    }
    result.p_value = p_value_before;
    critic.add_answer(result);
    reading_.could_have_found = critic.could_have_found();
    reading_.doubt = critic.doubt();
    if (reacting_) {
      reacting_->add_answer(result);
      reading_.could_have_found = reacting_->test().could_have_found();
      if (reading_.doubt.empty()) reading_.doubt = reacting_->doubt();
    }
    if (result.coverage) result.coverage->episode_limit = std::min(longest, in_memory);
    const bool has_read_all = pairs_ >= plan_.most_pairs && !has_left_steps_;
    reading_.stopped = context.why_stopped(is_settled()   ? Stop::kVerdict
                                           : has_read_all ? Stop::kEpisodes
                                                          : Stop::kSteps);
    // It holds the critic's recorder.
    reacting_.reset();
    return reading_;
  }

 private:
  void find_reference(transitions::TransitionTest& critic, RunContext& context) {
    live::Recorder& recorder = *critic.recorder();
    std::unique_ptr<transitions::Reference> reference;
    if (encoding_.reset_step) {
      reference = transitions::Reference::of(
          *runner_, stores_[0] ? 1 : 0,
          {recorder,
           context,
           {settings_.atol, settings_.rtol},
           settings_.seed,
           [this](const live::TimeStep& step) { return encoding_.as_logged(step); },
           encoding_.shows_terminations()});
    }
    reading_.can_restore = reference && reference->is_close(encoding_.is_rounded());
    if (!plan_.may_react) return critic.use(std::move(reference));
    require(
        reading_.can_restore,
        fmt::format("{}{}",
                    reference
                        ? "The simulator, put in the state that an observation shows, misses its "
                          "own steps: some of its state is hidden, or the log has too few digits. "
                        : "",
                    kReplayIsUnfair));
    reacting_.emplace(std::move(reference), *runner_, recorder, plan_.alpha.take_rest(),
                      plan_.most_pairs, encoding_.done_means_terminated);
    read_.most_steps = settings_.steps.value_or(kUsualRestoredSteps);
  }

  /// A replay may end long before the limit that the log's policy reaches.
  void seek_time_limit(transitions::Reference& reference, live::Recorder& recorder) {
    const u32 side = 1 - reference.side();
    const std::optional<EpisodeStore>& store = stores_[side];
    if (!store) return;
    // The log lacks the step at which it was truncated.
    const u32 lost = store->front().shows_last_observations() ? 0 : 1;
    for (const u32 number : time_limits_->episodes_to_follow()) {
      const live::Episode episode = read(side, *store, number, most_steps_, recorder);
      if (episode.transitions() == 0) return;
      const auto last = reference.follow(episode, episode.steps() + lost);
      if (!last || !time_limits_->add_followed(last->first, last->second)) return;
    }
  }

  void look_into_win(transitions::TransitionTest& critic, Comparison& result) {
    if (runner_ != nullptr && encoding_.has_actions && !reacting_) {
      reading_.actions_react = transitions::actions_follow_observations(
          critic.telling_pairs(), stores_[0] ? 0 : 1, critic.features().layout());
    }
    if (reading_.actions_react || !critic.found_after()) return;
    if (plan_.checks_independence && !(reacting_ && reacting_->test().is_won()))
      reading_.varies_within_both = varies_within_both();
    if (!reading_.varies_within_both) result.causes = refit::causes_of(critic, settings_.alpha);
  }

  /// Both sides are read in the simulator's form, or else in that of a log with real numbers.
  void describe_both() {
    Simulator::Description shared;
    if (runner_ != nullptr) shared = runner_->description();
    shared.observed_at_reset = encoding_.reset_step;
    bool shows_reals = !std::ranges::all_of(shared.fields, &Field::is_whole);
    for (const std::optional<EpisodeStore>& store : stores_) {
      if (!store) continue;
      const auto real = std::ranges::find_if(store->parts(), &Log::is_continuous);
      const LogData& log = (real != store->parts().end() ? *real : store->front()).data();
      shows_reals = shows_reals || log.observations.is_real();
      if (runner_ != nullptr) continue;
      if (log.actions.is_real()) shared.action_ranges = ranges_in(log.actions);
      const std::size_t width = log.observations.numbers.size();
      if (width > 0)
        shared.fields = {{.shape = std::vector<std::size_t>(width > 1 ? 1 : 0, width)}};
    }
    if (!shows_reals) shared.fields.clear();
    action_width_ = shared.action_ranges.size();
    observation_width_ = live::numbers_in(shared.fields);
    for (u32 side = 0; side < 2; ++side) {
      if (const std::optional<EpisodeStore>& store = stores_[side]) columns_of(side, *store, 0);
    }
    // The critic reads an action as a number, and a log's own numbers tell which side has it.
    std::vector<std::string> names = encoding_.actions.names();
    if (runner_ == nullptr) std::ranges::sort(names);
    const NameIndex places(names);
    for (const std::string& name : encoding_.actions.names())
      action_places_.push_back(places.find_exactly(name).value_or(0));
    shared.actions = Symbols(std::move(names));
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& store = stores_[side];
      both_[side] = shared;
      if (store) both_[side].name = store->front().name();
    }
  }

  live::Recorder make_recorder() {
    std::vector<std::string> notes;
    live::Recorder recorder{
        both_,
        {names_of(both_[0].actions), live::matched_ranges(both_, {}, notes)},
        settings_,
        [this] {
          return settings_.matching.observe_rewards ||
                 (encoding_.compares_rewards && (runner_ == nullptr || runner_->states_rewards()));
        }};
    for (const std::optional<EpisodeStore>& store : stores_) {
      if (store && store->holds_codes()) recorder.read_names_alone();
    }
    return recorder;
  }

  /// The actions and the observations of one of a store's parts.
  const std::array<SeriesReader, 2>& columns_of(u32 side, const EpisodeStore& store, u32 part) {
    const auto as_numbers = [](const std::vector<u32>& symbols) {
      return std::vector<double>(symbols.begin(), symbols.end());
    };
    while (columns_[side].size() <= part) {
      const Log& log = store.parts()[columns_[side].size()];
      const logs::LogSeries& actions = log.data().actions;
      const logs::LogSeries& shown = log.data().observations;
      require(action_width_ > 0 || !actions.is_real(),
              log.name() + " has real numbers for actions, and the other side lists its actions.");
      require(observation_width_ > 0 || !shown.is_real(),
              log.name() + " has real numbers for observations, and the other side has symbols.");
      auto& columns = columns_[side].emplace_back();
      columns[0] = {&actions, action_width_ > 0 ? spelled_numbers(actions, action_width_,
                                                                  "an action of " + log.name())
                                                : as_numbers(encoding_.actions_of(log))};
      columns[1] = {&shown, observation_width_ > 0
                                ? spelled_numbers(shown, observation_width_,
                                                  "an observation of " + log.name())
                                : as_numbers(encoding_.observations.translate(log.observations()))};
    }
    return columns_[side][part];
  }

  /// Up to so many steps, or the first action that the simulator lacks. One with nothing to show is
  /// left unplayed.
  live::Episode read(u32 side, const EpisodeStore& store, u32 number, u32 most_steps,
                     live::Recorder& recorder) {
    const auto [part, index] = store[number];
    const auto& [actions, observations] = columns_of(side, store, part);
    const LogData& log = store.parts()[part].data();
    const u32 end = log.starts[index + 1];
    u32 row = log.starts[index] + (encoding_.skips_reset(store.front()) ? 1 : 0);
    std::vector<double> action(std::max<std::size_t>(action_width_, 1));
    std::vector<double> shown(std::max<std::size_t>(observation_width_, 1));
    std::vector<double> earlier = shown;
    live::Episode episode;
    live::TimeStep step{{}, 0, encoding_.reset_step, Ending::kNone, action};
    for (; row < end && step.step <= most_steps; ++step.step, step.is_shown = true) {
      if (step.step > 0 && encoding_.has_actions) actions.read(row, action);
      if (step.step > 0 && encoding_.has_actions && action_width_ == 0) {
        const auto listed = static_cast<u32>(action[0]);
        if (!encoding_.is_offered(listed)) break;
        if (listed >= action_places_.size())
          throw Error("a sampler took an action that none of its first episodes had.");
        action[0] = action_places_[listed];
      }
      if (step.is_shown) {
        shown.swap(earlier);
        observations.read(row, shown);
        step.earlier_numbers = std::exchange(step.numbers, shown);
        if (observation_width_ == 0)
          step.show(encoding_.observations.name(static_cast<u32>(shown[0])));
        if (step.step > 0) step.reward = log.reward(row);
        if (++row == end && encoding_.ends(log, index)) step.ending = Ending::kTerminated;
      }
      recorder.record(encoding_.as_logged(step), episode);
    }
    return step.step > (encoding_.reset_step ? 0 : 1) ? std::move(episode) : live::Episode();
  }

  /// A side without a store replays the other's episodes.
  std::vector<live::EpisodePair> pairs_of(const std::array<std::span<const u32>, 2>& episodes,
                                          u32 most_steps, live::Recorder& recorder) {
    std::vector<live::EpisodePair> pairs(std::max(episodes[0].size(), episodes[1].size()));
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& store = stores_[side];
      for (std::size_t i = 0; store && i < episodes[side].size(); ++i)
        pairs[i].sides[side] = read(side, *store, episodes[side][i], most_steps, recorder);
    }
    if (runner_ != nullptr) runner_->replay(pairs, stores_[0] ? 1 : 0, recorder);
    return pairs;
  }

  [[nodiscard]] bool has_more_to_read() const {
    return pairs_ < plan_.most_pairs && read_.steps_left() > 0 &&
           (settings_.steps || read_.steps < plan_.usual_steps || pairs_ < kPairsToLearnFrom);
  }

  /// Draws what a sampler lacks for so many more pairs, and returns how many there are.
  u32 make_ready(u32 count) {
    for (u32 side = 0; side < 2; ++side) {
      std::optional<EpisodeStore>& store = stores_[side];
      if (!store) continue;
      if (store->can_grow() && store->size() < pairs_ + count)
        collector_.draw(*store, pairs_ + count - store->size());
      std::vector<u32>& order = orders_[side];
      std::ranges::copy(store->shuffled(static_cast<u32>(order.size())), std::back_inserter(order));
      count = std::min(count, static_cast<u32>(order.size() - pairs_));
    }
    return count;
  }

  /// It leaves only the resets, which no policy has touched.
  void read_whole(ReactingLog& reacting, live::EpisodePair& pair) {
    const u32 steps = pair.sides[stores_[0] ? 0 : 1].steps();
    if (steps == most_steps_ && plan_.horizon != steps) reading_.cut_at = steps;
    const auto room = static_cast<u32>(std::min<u64>(steps, read_.steps_left()));
    for (live::Episode& episode : pair.sides) episode.cut(std::min(room, before_limit_));
    has_left_steps_ = has_left_steps_ || room < steps;
    reacting.read(pair);
    read_.steps += room;
    for (u64& read : reading_.steps) read += room;
    for (live::Episode& episode : pair.sides) episode.cut(0);
  }

  std::vector<live::EpisodePair> next_pairs(live::Recorder& recorder) {
    const u64 mean_steps = read_.steps / std::max<u64>(pairs_, 1) + 1;
    const u64 fitting = std::min(kMostRoundSteps, read_.steps_left()) / mean_steps + 1;
    const u32 count = make_ready(
        static_cast<u32>(std::min({std::max(pairs_ / kPairsPerRoundPair, kLeastRoundPairs), fitting,
                                   plan_.most_pairs - pairs_})));
    const auto next_of = [&](u32 side) {
      return stores_[side] ? std::span<const u32>(orders_[side]).subspan(pairs_, count)
                           : std::span<const u32>();
    };
    std::vector<live::EpisodePair> pairs =
        pairs_of({next_of(0), next_of(1)}, most_steps_, recorder);
    pairs_ += count;
    std::erase_if(pairs, [](const live::EpisodePair& pair) {
      return pair.sides[0].transitions() == 0 || pair.sides[1].transitions() == 0;
    });
    recorder.complete(pairs);
    for (live::EpisodePair& pair : pairs) {
      if (reacting_) {
        read_whole(*reacting_, pair);
        continue;
      }
      // Cutting both to the shorter keeps them exchangeable where one was recorded for longer.
      const u32 steps = std::min(pair.sides[0].steps(), pair.sides[1].steps());
      if (steps == most_steps_ && plan_.horizon != steps) reading_.cut_at = steps;
      for (u32 side = 0; side < 2; ++side) {
        const std::optional<EpisodeStore>& store = stores_[side];
        const bool counts_reset =
            encoding_.reset_step && store && !store->front().observed_at_reset();
        pair.sides[side].cut(steps);
        reading_.steps[side] += steps + (counts_reset ? 1 : 0);
        read_.steps += steps;
      }
    }
    return pairs;
  }

  /// It takes a random part of each side's episodes, with those that were read, in their own order.
  bool varies_within_both() {
    live::Recorder recorder = make_recorder();
    const u64 room =
        transitions::most_transitions_to_sum_up(recorder.layout(), settings_.max_memory) / 2;
    const u64 mean_rows = read_.steps / 2 / pairs_ + 1;
    const u64 wanted = std::clamp(room / mean_rows, kPairsToLearnFrom, kMostCheckedEpisodes);
    for (std::vector<u32>& order : orders_) {
      order.resize(std::min<u64>(wanted, order.size()));
      std::ranges::sort(order);
    }
    std::vector<live::EpisodePair> pairs =
        pairs_of({orders_[0], orders_[1]}, static_cast<u32>(2 * room / wanted + 1), recorder);
    recorder.complete(pairs);
    std::vector<stats::Contrast> contrasts =
        transitions::episode_statistics(recorder.layout(), {settings_.atol, settings_.rtol},
                                        transitions::shared(std::move(pairs)), settings_.seed);
    const auto tries = static_cast<double>(contrasts.size());
    return stats::is_explained_by_dependence(std::move(contrasts), tries, settings_.alpha,
                                             settings_.seed);
  }

  std::array<std::optional<EpisodeStore>, 2>& stores_;
  Runner* runner_;
  Collector& collector_;
  TokenEncoding& encoding_;
  TimeLimitTest* time_limits_;
  CriticPlan plan_;
  RecordedSettings settings_;
  /// Counts the steps that the critic has read against its budget.
  RunContext read_;
  live::Descriptions both_;
  /// The numbers in an action and in an observation. A symbol has 0.
  std::size_t action_width_ = 0;
  std::size_t observation_width_ = 0;
  std::vector<double> action_places_;
  std::array<std::vector<std::array<SeriesReader, 2>>, 2> columns_;
  std::array<std::vector<u32>, 2> orders_;
  u64 pairs_ = 0;
  u32 most_steps_ = 0;
  u32 before_limit_ = ~u32{0};
  bool has_left_steps_ = false;
  std::optional<ReactingLog> reacting_;
  CriticReading reading_;
};

}  // namespace

CriticReading run_critic(const Recordings& recordings, const CriticPlan& plan,
                         const RecordedSettings& settings, RunContext& context,
                         Comparison& result) {
  return CriticRun(recordings, plan, settings).run(context, result);
}

}  // namespace tracegap::recorded

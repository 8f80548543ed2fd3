#include "host/methods/recorded/critic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "host/core/text.hpp"
#include "host/methods/recorded/takes.hpp"
#include "host/methods/transitions/episode_statistics.hpp"
#include "host/methods/transitions/transition_test.hpp"

namespace tracegap::recorded {
namespace {

/// A round is this part of the pairs so far, within these limits.
constexpr u64 kPairsPerRoundPair = 8;
constexpr u64 kLeastRoundPairs = 4;
constexpr u64 kMostRoundSteps = 50'000;
/// However long they are, it reads so many pairs unless it is given a budget.
constexpr u64 kPairsToLearnFrom = 64;
/// The most episodes of a side that are held against each other.
constexpr u64 kMostCheckedEpisodes = 8192;
/// The actions' ranges only scale features, so a log's first rows give them.
constexpr u64 kRowsForRanges = 100'000;

/// Shows a take, row by row, whatever action it is given.
class Playback final : public Simulator {
 public:
  Playback(Description description, const TokenEncoding& terms, std::size_t width)
      : description_(std::move(description)), terms_(terms), width_(width) {}

  void load(const Take& take) { take_ = &take; }

  [[nodiscard]] Description describe() const override { return description_; }
  void seed(std::uint64_t /*seed*/) override {}
  void reset(std::span<Sighting> shown) override {
    rows_shown_ = 0;
    if (terms_.reset_step) show(shown[0]);
  }
  void step(std::span<const std::uint32_t> /*actions*/, std::span<Sighting> shown) override {
    show(shown[0]);
  }
  std::string observation_name(std::uint64_t observation) override {
    return terms_.observations.name(static_cast<u32>(observation));
  }
  std::span<const double> observed_numbers(std::size_t /*episode*/) override {
    return std::span(take_->shown).subspan((rows_shown_ - 1) * width_, width_);
  }

 private:
  void show(Sighting& sighting) {
    const u32 row = rows_shown_++;
    const bool ends = take_->terminated && rows_shown_ == take_->rows();
    sighting = {width_ == 0 ? static_cast<u64>(take_->shown[row]) : 0, take_->rewards[row],
                ends ? Ending::kTerminated : Ending::kNone};
  }

  Description description_;
  const TokenEncoding& terms_;
  std::size_t width_;
  const Take* take_ = nullptr;
  u32 rows_shown_ = 0;
};

std::vector<ActionRange> ranges_in(const logs::Series& actions) {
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

class CriticRun {
 public:
  CriticRun(const Recordings& recordings, const CriticPlan& plan, Settings settings)
      : stocks_(recordings.stocks),
        runner_(recordings.runner),
        growth_(recordings.growth),
        terms_(recordings.terms),
        plan_(plan),
        settings_(std::move(settings)) {
    Simulator::Description shared = shared_description();
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& stock = stocks_[side];
      shared.name = stock ? stock->front().name() : runner_->description().name;
      playbacks_[side] = std::make_shared<Playback>(shared, terms_, widths_.observation);
      if (stock) readers_[side].emplace(terms_, *stock, widths_);
    }
    settings_.matching = {
        .observe_rewards = terms_.compares_rewards && settings_.matching.observe_rewards,
        .reward_digits = settings_.matching.reward_digits};
    settings_.time_limit.reset();
  }

  CriticReading run(RunContext& context, Comparison& result) && {
    const kernels::Workers workers(settings_.threads);
    const std::array<AnySystem, 2> played{playbacks_[0], playbacks_[1]};
    live::LiveSystems systems(played[0], played[1], settings_, {});
    const u32 longest = plan_.horizon.value_or(~u32{0});
    transitions::TransitionTest critic(
        systems, settings_,
        {{longest, {}, false, settings_.seed, settings_.max_memory}, plan_.alpha}, workers);
    // A round has several pairs at once.
    const u32 fitting =
        transitions::most_steps_in_memory(critic.recorder()->layout(), settings_.max_memory) / 2 /
        kLeastRoundPairs;
    most_rows_ = std::min(longest, fitting) + (terms_.reset_step ? 1 : 0);

    const double p_value_before = result.p_value;
    try {
      while (has_more_to_read(systems.context()) && context.goes_on()) {
        live::Recorder* recorder = critic.recorder();
        if (recorder == nullptr) break;
        std::vector<live::EpisodePair> pairs = next_pairs(systems, *recorder);
        if (pairs.empty()) continue;
        recorder->complete(pairs);
        critic.read(std::move(pairs));
        result.p_value = std::min(p_value_before, critic.p_value());
      }
      if (critic.found_after() && plan_.checks_independence)
        reading_.varies_within_both = varies_within_both(systems);
    } catch (const Abandoned&) {
      if (!context.has_stopped()) throw;
    }
    result.p_value = p_value_before;
    critic.add_answer(result);
    reading_.could_have_found = critic.could_have_found();
    reading_.stopped = context.why_stopped(critic.is_settled()         ? Stop::kVerdict
                                           : pairs_ < plan_.most_pairs ? Stop::kSteps
                                                                       : Stop::kEpisodes);
    return reading_;
  }

 private:
  /// Also settles the widths.
  Simulator::Description shared_description() {
    Simulator::Description shared;
    if (runner_ != nullptr) shared = runner_->description();
    shared.batch = 1;
    shared.observed_at_reset = terms_.reset_step;
    shared.has_rewards =
        terms_.compares_rewards && (runner_ == nullptr || runner_->states_rewards());
    bool shows_reals = !std::ranges::all_of(shared.fields, &Field::is_whole);
    for (const std::optional<EpisodeStore>& stock : stocks_) {
      if (!stock) continue;
      const auto real = std::ranges::find_if(stock->parts(), &Log::is_continuous);
      const LogData& log = (real != stock->parts().end() ? *real : stock->front()).data();
      shows_reals = shows_reals || log.observations.is_real();
      if (runner_ != nullptr) continue;
      if (log.actions.is_real()) shared.action_ranges = ranges_in(log.actions);
      const std::size_t width = log.observations.numbers.size();
      if (width > 0)
        shared.fields = {{.shape = std::vector<std::size_t>(width > 1 ? 1 : 0, width)}};
    }
    if (!shows_reals) shared.fields.clear();
    for (const Field& field : shared.fields) {
      std::size_t size = 1;
      for (const std::size_t length : field.shape) size *= length;
      widths_.observation += size;
    }
    widths_.action = shared.action_ranges.size();
    for (const std::optional<EpisodeStore>& stock : stocks_) {
      if (stock && widths_.action == 0 && !stock->front().data().actions.is_real())
        terms_.actions_of(stock->front());
    }
    // The critic reads an action as a number, and a log's own numbers tell which side has it.
    std::vector<std::string> names = terms_.actions.names();
    if (runner_ == nullptr) std::ranges::sort(names);
    const NameIndex places(names);
    for (const std::string& name : terms_.actions.names())
      action_places_.push_back(places.find_exactly(name).value_or(0));
    shared.actions = Symbols(std::move(names));
    return shared;
  }

  [[nodiscard]] bool has_more_to_read(const RunContext& own) const {
    return pairs_ < plan_.most_pairs && own.steps_left() > 0 &&
           (settings_.steps || own.steps < plan_.usual_steps || pairs_ < kPairsToLearnFrom);
  }

  /// Draws what a sampler lacks for so many more pairs, and returns how many there are.
  u32 make_ready(u32 count) {
    for (u32 side = 0; side < 2; ++side) {
      std::optional<EpisodeStore>& stock = stocks_[side];
      if (!stock) continue;
      if (stock->can_grow() && stock->size() < pairs_ + count)
        growth_.draw(*stock, pairs_ + count - stock->size());
      std::vector<u32>& order = orders_[side];
      std::ranges::copy(stock->shuffled(static_cast<u32>(order.size())), std::back_inserter(order));
      count = std::min(count, static_cast<u32>(order.size() - pairs_));
    }
    return count;
  }

  /// Those of a side without a stock are replays of the other's.
  std::array<std::vector<Take>, 2> takes_of(const std::array<std::span<const u32>, 2>& episodes,
                                            u32 most_rows) {
    std::array<std::vector<Take>, 2> takes;
    for (u32 side = 0; side < 2; ++side) {
      std::optional<TakeReader>& reader = readers_[side];
      for (std::size_t i = 0; reader && i < episodes[side].size(); ++i)
        takes[side].push_back(reader->read(episodes[side][i], most_rows));
    }
    if (runner_ == nullptr) return takes;
    const u32 side = stocks_[0] ? 1 : 0;
    const std::span<const Take> logged = takes[1 - side];
    const std::size_t batch = runner_->description().batch;
    for (std::size_t i = 0; i < logged.size(); i += batch) {
      std::ranges::move(replay_on(*runner_, logged.subspan(i, std::min(batch, logged.size() - i)),
                                  terms_, widths_),
                        std::back_inserter(takes[side]));
    }
    return takes;
  }

  live::Episode episode_of(const Take& take, u32 rows, u32 side, live::LiveSystems& systems,
                           live::Recorder& recorder) {
    const std::size_t width = std::max<std::size_t>(widths_.action, 1);
    const u32 any_action = 0;
    live::Recorder::Lane lane;
    playbacks_[side]->load(take);
    systems.side(side).reset(1);
    recorder.record(side, 0, {}, lane);
    for (u32 row = terms_.reset_step ? 1 : 0; row < rows; ++row) {
      auto action = std::span(take.actions).subspan(row * width, width);
      if (widths_.action == 0) {
        const auto listed = static_cast<std::size_t>(action[0]);
        if (listed >= action_places_.size())
          throw Error("a sampler took an action that none of its first episodes had.");
        action = std::span(action_places_).subspan(listed, 1);
      }
      systems.side(side).step(std::span(&any_action, 1));
      recorder.record(side, 0, action, lane);
      ++systems.context().steps;
    }
    return std::move(lane.episode);
  }

  std::vector<live::EpisodePair> next_pairs(live::LiveSystems& systems, live::Recorder& recorder) {
    const u64 mean_steps = systems.context().steps / std::max<u64>(pairs_, 1) + 1;
    const u64 fitting = std::min(kMostRoundSteps, systems.context().steps_left()) / mean_steps + 1;
    const u32 count = make_ready(
        static_cast<u32>(std::min({std::max(pairs_ / kPairsPerRoundPair, kLeastRoundPairs), fitting,
                                   plan_.most_pairs - pairs_})));
    const auto next_of = [&](u32 side) {
      return stocks_[side] ? std::span<const u32>(orders_[side]).subspan(pairs_, count)
                           : std::span<const u32>();
    };
    const std::array takes = takes_of({next_of(0), next_of(1)}, most_rows_);
    pairs_ += count;

    std::vector<live::EpisodePair> pairs;
    for (u32 i = 0; i < count; ++i) {
      // Cutting both to the shorter keeps them exchangeable where one was recorded for longer.
      const u32 rows = std::min(takes[0][i].rows(), takes[1][i].rows());
      if (rows == 0) continue;
      pairs.push_back({{episode_of(takes[0][i], rows, 0, systems, recorder),
                        episode_of(takes[1][i], rows, 1, systems, recorder)}});
      const u32 steps = rows - (terms_.reset_step ? 1 : 0);
      if (rows == most_rows_ && plan_.horizon != steps) reading_.cut_at = steps;
      for (u32 side = 0; side < 2; ++side) {
        const std::optional<EpisodeStore>& stock = stocks_[side];
        reading_.steps[side] += stock && !stock->front().observed_at_reset() ? rows : steps;
      }
    }
    return pairs;
  }

  /// It takes a random part of each side's episodes, with those that were read, in their own order.
  bool varies_within_both(live::LiveSystems& systems) {
    live::Recorder recorder(systems, settings_);
    const u64 room =
        transitions::most_transitions_to_sum_up(recorder.layout(), settings_.max_memory) / 2;
    const u64 mean_rows = systems.context().steps / 2 / pairs_ + 1;
    const u64 wanted = std::clamp(room / mean_rows, kPairsToLearnFrom, kMostCheckedEpisodes);
    std::array<std::vector<u32>, 2> episodes;
    for (u32 side = 0; side < 2; ++side) {
      episodes[side] = orders_[side];
      episodes[side].resize(std::min<u64>(wanted, episodes[side].size()));
      std::ranges::sort(episodes[side]);
    }
    const std::array takes =
        takes_of({episodes[0], episodes[1]}, static_cast<u32>(2 * room / wanted + 2));
    std::vector<live::EpisodePair> pairs(std::max(takes[0].size(), takes[1].size()));
    for (u32 side = 0; side < 2; ++side) {
      for (std::size_t i = 0; i < takes[side].size(); ++i) {
        const Take& take = takes[side][i];
        if (take.rows() > 0)
          pairs[i].sides[side] = episode_of(take, take.rows(), side, systems, recorder);
      }
    }
    recorder.complete(pairs);
    std::vector<transitions::SharedPair> shared;
    shared.reserve(pairs.size());
    for (live::EpisodePair& pair : pairs)
      shared.push_back(std::make_shared<const live::EpisodePair>(std::move(pair)));
    std::vector<stats::Contrast> contrasts = transitions::episode_statistics(
        recorder.layout(), {settings_.atol, settings_.rtol}, std::move(shared), settings_.seed);
    const auto tries = static_cast<double>(contrasts.size());
    return stats::is_explained_by_dependence(std::move(contrasts), tries, settings_.alpha,
                                             settings_.seed);
  }

  std::array<std::optional<EpisodeStore>, 2>& stocks_;
  Runner* runner_;
  Collector& growth_;
  TokenEncoding& terms_;
  CriticPlan plan_;
  Settings settings_;
  Widths widths_;
  std::vector<double> action_places_;
  std::array<std::shared_ptr<Playback>, 2> playbacks_;
  std::array<std::optional<TakeReader>, 2> readers_;
  std::array<std::vector<u32>, 2> orders_;
  u64 pairs_ = 0;
  u32 most_rows_ = 0;
  CriticReading reading_;
};

}  // namespace

CriticReading run_critic(const Recordings& recordings, const CriticPlan& plan,
                         const Settings& settings, RunContext& context, Comparison& result) {
  return CriticRun(recordings, plan, settings).run(context, result);
}

}  // namespace tracegap::recorded

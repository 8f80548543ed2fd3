#include "host/recorded/critic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "host/base/text.hpp"
#include "host/recorded/takes.hpp"
#include "host/transitions/transition_test.hpp"

namespace tracegap::recorded {
namespace {

/// A round is this part of the pairs so far, within these limits.
constexpr u64 kPairsPerRoundPair = 8;
constexpr u64 kLeastRoundPairs = 4;
constexpr u64 kMostRoundSteps = 50'000;
/// The actions' ranges only scale features, so a log's first rows give them.
constexpr u64 kRowsForRanges = 100'000;

/// Shows a take, row by row, whatever action it is given.
class Playback final : public Simulator {
 public:
  Playback(Description description, const Terms& terms, std::size_t width)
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
  const Terms& terms_;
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
  CriticRun(std::array<std::optional<Stock>, 2>& stocks, Runner* runner, Terms& terms,
            const CriticPlan& plan, CompareOptions options)
      : stocks_(stocks), runner_(runner), terms_(terms), plan_(plan), options_(std::move(options)) {
    Simulator::Description shared = shared_description();
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<Stock>& stock = stocks_[side];
      shared.name = stock ? stock->front().name() : runner_->description().name;
      playbacks_[side] = std::make_shared<Playback>(shared, terms_, widths_.observation);
      systems_[side] = playbacks_[side];
      if (!stock) continue;
      readers_[side].emplace(terms_, *stock, widths_);
      if (!stock->is_sampler()) orders_[side] = stock->shuffled();
    }
    options_.matching = {.observe_rewards = terms.compares_rewards,
                         .reward_digits = options_.matching.reward_digits};
    options_.steps = plan.most_steps;
    options_.time_limit.reset();
  }

  u64 run(Pulse& pulse, Comparison& result) {
    const kernels::Workers workers(options_.threads);
    live::LiveSystems systems(systems_[0], systems_[1], options_, [] { return true; });
    transitions::TransitionTest critic(
        systems, options_,
        {{plan_.episode_limit, {}, false, options_.seed, options_.max_memory}, plan_.of_alpha},
        workers);
    while (pairs_ < plan_.most_pairs && systems.budget().steps_left() > 0 && pulse.goes_on()) {
      live::Recorder* recorder = critic.recorder();
      if (recorder == nullptr) break;
      std::vector<live::EpisodePair> pairs = next_pairs(systems, *recorder);
      if (pairs.empty()) continue;
      recorder->complete(pairs);
      critic.read(std::move(pairs));
      pulse.progress = {pairs_, critic.p_value(), false, systems.budget().steps,
                        systems.budget().spent_share()};
    }
    result.coverage = critic.coverage();
    result.p_value = std::min(result.p_value, critic.p_value());
    std::ranges::move(critic.notes(), std::back_inserter(result.notes));
    if (critic.found_after()) {
      result.verdict = Verdict::kDifferent;
      result.found_after = critic.found_after();
      result.finding = critic.finding();
    } else if (pairs_ < plan_.most_pairs && systems.budget().steps_left() == 0) {
      result.notes.push_back(fmt::format("The critic read {} steps. A larger `steps` reads more.",
                                         grouped(systems.budget().steps)));
    }
    return systems.budget().steps / 2;
  }

 private:
  /// Also settles the widths.
  Simulator::Description shared_description() {
    Simulator::Description shared;
    if (runner_ != nullptr) shared = runner_->description();
    shared.batch = 1;
    shared.observed_at_reset = terms_.reset_step;
    bool shows_reals = !std::ranges::all_of(shared.fields, &Field::is_whole);
    for (const std::optional<Stock>& stock : stocks_) {
      if (!stock) continue;
      const LogData& log = stock->front().data();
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
    for (const std::optional<Stock>& stock : stocks_) {
      if (stock && widths_.action == 0 && !stock->front().data().actions.is_real())
        terms_.actions_of(stock->front());
    }
    shared.actions = Symbols(terms_.actions.names());
    listed_actions_ = shared.actions.size();
    return shared;
  }

  std::vector<Take> takes_of(u32 side, u32 count) {
    std::optional<Stock>& stock = stocks_[side];
    std::optional<TakeReader>& reader = readers_[side];
    if (!stock || !reader) return {};
    if (stock->is_sampler() && stock->size() < pairs_ + count)
      stock->draw(static_cast<u32>(pairs_ + count - stock->size()));
    const u32 most_rows = plan_.episode_limit + (terms_.reset_step ? 1 : 0);
    std::vector<Take> takes;
    for (auto i = static_cast<u32>(pairs_); i < pairs_ + count; ++i)
      takes.push_back(reader->read(stock->is_sampler() ? i : orders_[side][i], most_rows));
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
      const auto action = std::span(take.actions).subspan(row * width, width);
      if (widths_.action == 0 && action[0] >= static_cast<double>(listed_actions_))
        throw Error("a sampler took an action that none of its first episodes had.");
      systems.side(side).step(std::span(&any_action, 1));
      recorder.record(side, 0, action, lane);
      ++systems.budget().steps;
    }
    return std::move(lane.episode);
  }

  std::vector<live::EpisodePair> next_pairs(live::LiveSystems& systems, live::Recorder& recorder) {
    const u64 mean_steps = systems.budget().steps / std::max<u64>(pairs_, 1) + 1;
    const u64 fitting = std::min(kMostRoundSteps, systems.budget().steps_left()) / mean_steps + 1;
    const auto count =
        static_cast<u32>(std::min({std::max(pairs_ / kPairsPerRoundPair, kLeastRoundPairs), fitting,
                                   plan_.most_pairs - pairs_}));
    std::array takes{takes_of(0, count), takes_of(1, count)};
    pairs_ += count;
    if (runner_ != nullptr) {
      const u32 side = stocks_[0] ? 1 : 0;
      const std::span<const Take> logged = takes[1 - side];
      const u32 batch = runner_->description().batch;
      for (u32 i = 0; i < count; i += batch) {
        std::ranges::move(
            replay_on(*runner_, logged.subspan(i, std::min(batch, count - i)), terms_, widths_),
            std::back_inserter(takes[side]));
      }
    }
    std::vector<live::EpisodePair> pairs;
    for (u32 i = 0; i < count; ++i) {
      // Cutting both to the shorter keeps them exchangeable where one was recorded for longer.
      const u32 rows = std::min(takes[0][i].rows(), takes[1][i].rows());
      if (rows == 0) continue;
      pairs.push_back({{episode_of(takes[0][i], rows, 0, systems, recorder),
                        episode_of(takes[1][i], rows, 1, systems, recorder)}});
    }
    return pairs;
  }

  std::array<std::optional<Stock>, 2>& stocks_;
  Runner* runner_;
  Terms& terms_;
  CriticPlan plan_;
  CompareOptions options_;
  Widths widths_;
  std::size_t listed_actions_ = 0;
  std::array<std::shared_ptr<Playback>, 2> playbacks_;
  std::array<AnySystem, 2> systems_{nullptr, nullptr};
  std::array<std::optional<TakeReader>, 2> readers_;
  std::array<std::vector<u32>, 2> orders_;
  u64 pairs_ = 0;
};

}  // namespace

u64 run_critic(std::array<std::optional<Stock>, 2>& stocks, Runner* runner, Terms& terms,
               const CriticPlan& plan, const CompareOptions& options, Pulse& pulse,
               Comparison& result) {
  return CriticRun(stocks, runner, terms, plan, options).run(pulse, result);
}

}  // namespace tracegap::recorded

#include "host/methods/transitions/reference.hpp"

#include <algorithm>
#include <cmath>

#include "host/methods/transitions/statistics.hpp"
#include "host/systems/live/tester.hpp"

namespace tracegap::transitions {
namespace {

using Eigen::Index;
using live::Episode;
using live::RowLayout;
using live::TransitionView;

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kOwnSteps = 128;
constexpr Index kOwnEpisodeLength = 24;
/// A usual miss is this many times what this share of its own steps stay within.
constexpr double kMarginOnOwnMisses = 1.5;
constexpr double kShareOfOwnMisses = 0.9;
/// A miss is excused up to so many tolerances, and so many times what a draw within the tolerance
/// does. Some draws come first, and the rest only if those do not excuse it.
constexpr double kTolerances = 2;
constexpr double kSensitivities = 4;
constexpr std::array kSensitivityDraws{2, 6};
/// An iterative solver in single precision scatters by more than the exact step moves. So up to
/// this many times what is excused, the other side's draws count too.
constexpr double kMostScatter = 16;
constexpr int kOthersDraws = 8;
/// Once so many of an episode's misses have stood that test, the rest are spared it.
constexpr int kMissesToTrust = 2;
/// The mean of so many draws adds little to the noise of the one that was recorded.
constexpr int kNoisyDraws = 3;
/// A wrong ending counts as a gap of a thousand usual misses, and no gap as more than this many.
constexpr double kUsualMissOfEnding = 1e-3;
constexpr double kMostMisses = 1e8;

Row root_mean_square(const Rows& rows) {
  return (rows.isFinite().select(rows.square(), 0).colwise().sum() /
          (static_cast<double>(rows.rows()) + 1e-9))
      .sqrt();
}

/// What is not a number on one side alone is infinitely far off. An unknown prediction misses none.
Rows gaps_between(const Rows& outcomes, const Rows& predicted) {
  const Rows gaps = outcomes - predicted;
  return predicted.isFinite().select(gaps.isNaN().select(INFINITY, gaps), 0);
}

}  // namespace

StepRows::StepRows(std::span<const TransitionView> steps, const RowLayout& layout)
    : states(steps.size(), layout.quantities.size()),
      actions(steps.size(), layout.action_width()),
      outcomes(steps.size(), layout.quantities.size() + 2) {
  const Index width = states.cols();
  for (Index i = 0; const TransitionView& step : steps) {
    states.row(i) = Row::Map(step.before + layout.first_quantity(), width);
    actions.row(i) = Row::Map(step.after + RowLayout::kAction, actions.cols());
    outcomes.row(i++) << Row::Map(step.after + layout.first_quantity(), width),
        step.after[RowLayout::kReward], step.ending() == Ending::kTerminated ? 1 : 0;
  }
}

std::vector<TransitionView> steps_in(std::span<const Episode> episodes) {
  std::vector<TransitionView> steps;
  for (const Episode& episode : episodes) {
    for (std::size_t step = 1; step < episode.transitions(); ++step) steps.push_back(episode[step]);
  }
  return steps;
}

Reference::Reference(std::shared_ptr<Simulator> copy, u32 side, const std::vector<u32>& own_actions,
                     ReferenceSetting setting)
    : setting_(std::move(setting)),
      copy_(std::move(copy), setting_.context, hashed(setting_.seed, 2), true, own_actions),
      side_(side),
      random_(setting_.seed) {
  calibrate();
}

std::unique_ptr<Reference> Reference::of(const live::SteppedSystem& system, u32 side,
                                         const ReferenceSetting& setting) {
  const RowLayout& layout = setting.recorder.layout();
  if (!layout.takes_feedback || layout.has_identities) return nullptr;
  std::shared_ptr<Simulator> copy = system.simulator().reference();
  if (!copy) return nullptr;
  return std::make_unique<Reference>(std::move(copy), side, system.own_actions(), setting);
}

void Reference::roll_out(std::size_t episodes, const Rows& states, live::Sink sink) {
  sink.reads_numbers = true;
  sink.starts = {states.data(), static_cast<std::size_t>(states.size())};
  sink.is_charged = false;
  if (!copy_.roll_out(static_cast<u32>(episodes), sink)) throw Abandoned("the run has stopped.");
}

Rows Reference::predict(const Rows& states, const Rows& actions, u32 hold,
                        std::optional<u64> seed) {
  const Index width = states.cols();
  Rows outcomes = Rows::Constant(states.rows(), width + 2, kUnknown);
  const auto see = [&](live::TimeStep& step) {
    auto outcome = outcomes.row(step.episode);
    Row::Map(step.action.data(), actions.cols()) = actions.row(step.episode);
    if (step.step == 0) return true;
    const double earlier = step.step > 1 ? outcome(width) : 0;
    // A log may lack the last observation.
    const bool has_ended = step.ending == Ending::kTerminated;
    outcome << Row::Map((has_ended ? setting_.as_recorded(step) : step).numbers.data(), width),
        setting_.recorder.compares_rewards() ? earlier + step.reward : kUnknown,
        setting_.reads_endings ? static_cast<double>(has_ended) : kUnknown;
    if (outcome.head(width).isNaN().all()) outcome = kUnknown;
    return step.step < hold;
  };
  // 31 bits, which every simulator takes.
  if (seed && is_noisy_) simulator().seed(hashed(setting_.seed, *seed) >> 33);
  predictions_ += states.rows();
  roll_out(states.rows(), states, {see});
  return outcomes;
}

std::vector<Episode> Reference::play(const std::vector<Rows>& actions, const Rows& states) {
  std::vector<Episode> episodes(actions.size());
  const auto see = [&](live::TimeStep& step) {
    const Rows& own = actions[step.episode];
    setting_.recorder.record(setting_.as_recorded(step), episodes[step.episode]);
    if (step.step == own.rows()) return false;
    Row::Map(step.action.data(), own.cols()) = own.row(step.step);
    return true;
  };
  roll_out(actions.size(), states, {see});
  return episodes;
}

void Reference::calibrate() {
  std::vector<Episode> own(setting_.own_episodes.begin(), setting_.own_episodes.end());
  for (std::size_t steps = 0; setting_.own_episodes.empty() && steps < kOwnSteps;) {
    std::vector<Rows> actions(4, Rows(kOwnEpisodeLength, layout().action_width()));
    for (Rows& list : actions) {
      const Tester tester{kOwnEpisodeLength, {{.seed = static_cast<u32>(random_())}}};
      const Actor actor = live::actor_for(tester, layout());
      for (u32 step = 0; step < tester.length; ++step)
        actor({.step = step}, {&list(step, 0), layout().action_width()});
    }
    for (Episode& episode : play(actions))
      steps += own.emplace_back(std::move(episode)).transitions();
  }
  const StepRows steps(steps_in(own), layout());
  const Index width = steps.states.cols();
  Rows changes = steps.outcomes;
  changes.leftCols(width) -= steps.states;
  usual_step_ = root_mean_square(changes);
  usual_size_ = root_mean_square(steps.outcomes);
  usual_size_(width + 1) = 0;
  const Row tolerances =
      kTolerances * (setting_.tolerance.absolute + setting_.tolerance.relative * usual_size_);

  Rows predicted = predict(steps.states, steps.actions);
  const Rows redrawn = gaps_between(predict(steps.states, steps.actions), predicted);
  is_noisy_ = (root_mean_square(redrawn) > tolerances).any();
  if (is_noisy_) predicted = expected(steps);
  const Rows misses = gaps_between(steps.outcomes, predicted).abs();
  usual_miss_ = Row::NullaryExpr(width + 2, [&](Index field) {
    const auto column = misses.col(field);
    return kMarginOnOwnMisses * quantile({column.begin(), column.end()}, kShareOfOwnMisses);
  });
  const Eigen::Array<bool, 1, Eigen::Dynamic> moves = usual_step_.head(width) > 0;
  exact_share_ = static_cast<double>((moves && (usual_miss_ <= tolerances).head(width)).count()) /
                 static_cast<double>(std::max<Index>(moves.count(), 1));
  predicts_any_ = predicted.isFinite().any();
  if (!predicts_any_) exact_share_ = 0;
  // With no tolerance, the last digits of a double would still differ by the order of a sum.
  usual_miss_ += tolerances + 1e-12 * usual_size_ + kLeastSpread;
  usual_miss_(width + 1) = kUsualMissOfEnding;

  largest_gaps_.fill(Row::Zero(width + 2));
  largest_at_.setZero(width + 2, width + steps.actions.cols());
  mark_misses(own);
  for (const Episode& episode : own)
    usual_surprise_ += surprise(episode) / static_cast<double>(own.size());
}

std::optional<bool> Reference::rests_on_hidden_state(const Episode& episode) {
  const StepRows steps(steps_in({&episode, 1}), layout());
  std::array<Rows, 2> predicted{steps.outcomes, steps.outcomes};
  Index count = steps.states.rows();
  for (const bool keeps : {false, true}) {
    for (Index i = 0; i < count; ++i) {
      if (keeps && i == 1 && !simulator().keep_hidden_state(true)) return std::nullopt;
      predicted[keeps ? 1 : 0].row(i) = predict(steps.states.row(i), steps.actions.row(i), 1, i);
      // What it keeps after an ending is no part of any episode.
      if (predicted[keeps ? 1 : 0].rightCols(1)(i, 0) == 1) count = i + 1;
    }
  }
  simulator().keep_hidden_state(false);
  // Under one seed, noise is no excuse.
  const Row slack = usual_miss_ * (is_noisy_ ? 0.1 : 1);
  return (((predicted[0] - predicted[1]).topRows(count).abs().rowwise() - slack) > 0).any();
}

std::optional<std::pair<u32, Ending>> Reference::follow(const Episode& episode, u32 most_steps) {
  const StepRows steps(steps_in({&episode, 1}), layout());
  std::pair last{u32{0}, Ending::kNone};
  auto& [taken, ending] = last;
  const auto takes = [&](Index row) {
    const auto see = [&](live::TimeStep& step) {
      Row::Map(step.action.data(), steps.actions.cols()) = steps.actions.row(row);
      if (step.step > 0) last = {last.first + 1, step.ending};
      return step.step == 0;
    };
    const u32 before = last.first;
    roll_out(1, steps.states.row(row), {see});
    return last.first > before;
  };
  // The last step that could be restored stands in for one that cannot, so that the count goes on.
  for (Index good = 0;
       good < steps.states.rows() && taken < most_steps && ending == Ending::kNone;) {
    if (taken == 1 && !simulator().keep_hidden_state(true)) return std::nullopt;
    const Index row = std::min<Index>(taken, steps.states.rows() - 1);
    if (takes(row)) {
      good = row;
    } else if (!takes(good)) {
      break;
    }
  }
  simulator().keep_hidden_state(false);
  return last;
}

bool Reference::is_close(bool is_rounded) const {
  constexpr double kShareOfAStep = 0.25;
  const Index width = std::ssize(layout().quantities);
  const auto moves = usual_step_.head(width) > 0;
  const auto is_near = (usual_miss_ <= kShareOfAStep * usual_step_).head(width);
  return predicts_any_ && (is_noisy_ || is_exact() ||
                           (is_rounded && 2 * (moves && is_near).count() > moves.count()));
}

Rows Reference::expected(const StepRows& steps) {
  Rows sum = predict(steps.states, steps.actions);
  for (int draw = 1; is_noisy_ && draw < kNoisyDraws; ++draw)
    sum += predict(steps.states, steps.actions);
  return sum / (is_noisy_ ? kNoisyDraws : 1);
}

Rows Reference::sensitivity(const Rows& states, const Rows& actions, const Rows& predicted,
                            live::Tolerance tolerance, int draws) {
  const auto moved = [&](double value) {
    const double share = static_cast<double>(random_() >> 11) * 0x1p-52 - 1;
    return value + share * (tolerance.absolute + tolerance.relative * std::abs(value));
  };
  const Rows near_states = states.replicate(draws, 1).unaryExpr(moved);
  Rows near_actions = actions.replicate(draws, 1);
  for (Index i = 0; const ActionRange& range : layout().action_ranges) {
    auto column = near_actions.col(i++);
    if (!range.is_whole) column = column.unaryExpr(moved).max(range.low).min(range.high);
  }
  const Rows outcomes = predict(near_states, near_actions);
  Rows most = Rows::Zero(predicted.rows(), predicted.cols());
  for (Index first = 0; first < outcomes.rows(); first += most.rows())
    most = most.max(gaps_between(predicted, outcomes.middleRows(first, most.rows())).abs());
  return most;
}

Row Reference::others_sensitivity(const Rows& state, const Rows& action) {
  if (const live::SteppedSystem* system = std::exchange(other_system_, nullptr))
    other_ = of(*system, 1 - side_, setting_);
  const Rows twice =
      other_ ? other_->predict(state.replicate(2, 1), action.replicate(2, 1)) : Rows();
  if (!other_ || (gaps_between(twice.row(0), twice.row(1)) != 0).any())
    return Row::Zero(usual_miss_.size());
  const Row moves =
      other_->sensitivity(state, action, twice.row(0), setting_.tolerance, kOthersDraws);
  return moves.isFinite().select(moves, 0);
}

void Reference::excuse(const StepRows& steps, const Rows& predicted, Index begin, Index end,
                       Rows& misses) {
  const auto [absolute, relative] = setting_.tolerance;
  for (Index i = begin, upheld = 0; i < end; ++i) {
    auto miss = misses.row(i);
    const Row slack = kTolerances * (absolute + relative * usual_size_.max(predicted.row(i).abs()));
    miss = (miss.abs() <= slack).select(0, miss);
    const auto is_open = [&] {
      return !is_noisy_ && upheld < kMissesToTrust && (miss.abs() > usual_miss_).any();
    };
    Row excused = slack;
    const auto allow_for = [&](const Row& moves) {
      excused = excused.max(slack + kSensitivities * moves);
      miss = (miss.abs() <= excused).select(0, miss);
    };
    for (const int draws : kSensitivityDraws) {
      if (!is_open()) break;
      allow_for(sensitivity(steps.states.row(i), steps.actions.row(i), predicted.row(i),
                            setting_.tolerance, draws));
    }
    if (is_open() && settings_.empty() && !(miss.abs() > kMostScatter * excused).any())
      allow_for(others_sensitivity(steps.states.row(i), steps.actions.row(i)));
    if ((miss.abs() > usual_miss_).any()) ++upheld;
  }
}

void Reference::note_gaps(const StepRows& steps, const Rows& misses, Index row, u32 side) {
  if (side != side_) ++gaps_noted_;
  for (Index field = 0; field < misses.cols(); ++field) {
    if (std::abs(misses(row, field)) <= largest_gaps_[side](field)) continue;
    largest_gaps_[side](field) = std::abs(misses(row, field));
    if (side != side_) largest_at_.row(field) << steps.states.row(row), steps.actions.row(row);
  }
}

void Reference::mark_misses(std::span<const Marking> markings) {
  std::vector<TransitionView> views;
  for (const auto& [episode, side, first_step] : markings) {
    for (u32 step = first_step; step < episode->transitions(); ++step)
      views.push_back((*episode)[step]);
  }
  const StepRows steps(views, layout());
  const Rows predicted = expected(steps);
  Rows misses = gaps_between(steps.outcomes, predicted);
  for (Index begin = 0; const auto& [episode, side, first_step] : markings) {
    const Index count = std::max<Index>(static_cast<Index>(episode->transitions()) - first_step, 0);
    const u32 whose = side.value_or(side_);
    for (Index row = begin; side && row < begin + count; ++row) {
      if (predicted.row(row).isFinite().any()) note_gaps(steps, misses, row, whose);
    }
    excuse(steps, predicted, begin, begin + count, misses);
    const auto own = misses.middleRows(begin, count).reshaped<Eigen::RowMajor>().cast<float>();
    episode->set_misses(first_step, {own.begin(), own.end()});
    begin += count;
  }
}

void Reference::mark_misses(std::span<Episode> own_episodes) {
  std::vector<Marking> markings;
  for (Episode& episode : own_episodes) markings.push_back({&episode});
  mark_misses(markings);
}

double Reference::surprise(const TransitionView& step, Index field) const {
  const double misses =
      step.misses != nullptr ? std::abs(step.misses[field]) / usual_miss_(field) : 0;
  return misses > 1 ? std::log(std::min(misses, kMostMisses)) : 0;
}

double Reference::surprise(const TransitionView& step) const {
  double sum = 0;
  for (Index field = 0; step.misses != nullptr && field < usual_miss_.size(); ++field)
    sum += surprise(step, field);
  return sum;
}

double Reference::surprise(const Episode& episode) const {
  Spread all;
  for (std::size_t step = 1; step < episode.transitions(); ++step) {
    if (episode[step].misses != nullptr) all.add(surprise(episode[step]));
  }
  return all.mean();
}

std::optional<StepGap> Reference::step_gap() {
  const Index width = std::ssize(layout().quantities);
  const Row& largest = largest_gaps_[1 - side_];
  // Where it misses its own steps as widely, a gap says little of the other side.
  const Row beyond_own = (largest - largest_gaps_[side_] / 2) / usual_step_;
  Index field = 0;
  (usual_step_ > 0).select(beyond_own, -HUGE_VAL).head(width).maxCoeff(&field);
  if (gaps_noted_ == 0 || usual_step_(field) == 0) return std::nullopt;
  constexpr double kFloatRounding = 0x1p-24;
  const Rows state = largest_at_.row(field).head(width);
  const Rows action = largest_at_.row(field).tail(largest_at_.cols() - width);
  double rounding = kFloatRounding * usual_size_(field);
  try {
    if (largest(field) > 0 && !is_noisy_ && !setting_.context.has_stopped()) {
      rounding += sensitivity(state, action, predict(state, action), {0, kFloatRounding},
                              kSensitivityDraws.back())(0, field);
    }
  } catch (const Abandoned&) {
    return std::nullopt;
  }
  return StepGap{side_,
                 gaps_noted_,
                 layout().quantities[field].name,
                 largest(field),
                 largest_gaps_[side_](field),
                 usual_step_(field),
                 rounding};
}

std::unique_ptr<Reference> best_reference(live::LiveSystems& systems,
                                          const ReferenceSetting& setting) {
  std::unique_ptr<Reference> first = Reference::of(systems.side(0), 0, setting);
  if (first && first->is_exact()) {
    first->consult(systems.side(1));
    return first;
  }
  std::unique_ptr<Reference> second = Reference::of(systems.side(1), 1, setting);
  if (!second || (first && !second->is_exact())) return first;
  if (first) second->consult(systems.side(0));
  return second;
}

}  // namespace tracegap::transitions

#include "host/exact/narrower.hpp"

#include <utility>

namespace tracegap {
namespace {

/// Enough for the graph to settle most small models.
constexpr double kFirstTurnSeconds = 0.02;
/// The search that gains less gets this part of a turn.
constexpr double kLesserTurn = 0.25;
/// Trials whose last passes added less than this share have found what they will.
constexpr double kStalledGain = 1e-4;
/// A lead of less than this share is rounding.
constexpr double kLeastLead = 1e-9;

}  // namespace

Narrower::Narrower(const Predictors& systems, const BeliefGraph::Setting& setting,
                   double longest_turn, const kernels::Workers& workers,
                   std::function<bool()> keep_going)
    : systems_(systems),
      setting_(setting),
      scoring_(systems.pair(), setting.measure, setting.gamma),
      longest_turn_(longest_turn),
      workers_(workers),
      keep_going_(std::move(keep_going)),
      trials_(systems, scoring_, setting.steps, setting.max_bytes / 2, workers),
      turn_(std::min(kFirstTurnSeconds, longest_turn)) {
  setting_.max_bytes /= 2;
}

std::function<bool()> Narrower::for_seconds(double seconds) const {
  return [this, seconds, turn = Stopwatch()] { return keep_going_() && turn.seconds() < seconds; };
}

void Narrower::take_turns() {
  const bool favours_trials = trials_.can_go_on() && trials_.recent_gain() > kStalledGain &&
                              (trials_lead() || trial_seconds_ == 0);
  if (!graph_) graph_.emplace(systems_, setting_, workers_, for_seconds(longest_turn_));
  const auto graphs_turn =
      for_seconds(turn_ * (favours_trials && trial_seconds_ > 0 ? kLesserTurn : 1));
  while (graph_can_go_on() && graphs_turn() && graph_->refine(threshold_, graphs_turn))
    threshold_ /= 2;
  const Stopwatch stopwatch;
  trials_.run(for_seconds(turn_ * (favours_trials ? 1 : kLesserTurn)));
  trial_seconds_ += stopwatch.seconds();
  turn_ = std::min(2 * turn_, longest_turn_);
}

bool Narrower::graph_can_go_on() const {
  return !graph_ || (!graph_->out_of_memory() && threshold_ > BeliefGraph::kLeastThreshold);
}

bool Narrower::out_of_memory() const {
  return graph_ && graph_->out_of_memory();
}

bool Narrower::trials_lead() const {
  return !graph_ || trials_.lower() > graph_->root().lower * (1 + kLeastLead);
}

double Narrower::lower() const {
  return graph_ && !trials_lead() ? graph_->root().lower : trials_.lower();
}

double Narrower::upper() const {
  return graph_ ? std::max(graph_->root().upper, lower()) : scoring_.most();
}

Estimate Narrower::bounds() const {
  return scoring_.widened(lower(), upper(), setting_.steps);
}

double Narrower::trial_rate() const {
  return static_cast<double>(trials_.histories()) / trial_seconds_;
}

BestTests Narrower::best_tests() {
  if (graph_ && !trials_lead()) {
    graph_->settle();
    return tracegap::best_tests(*graph_, systems_);
  }
  return trials_.best_tests();
}

}  // namespace tracegap

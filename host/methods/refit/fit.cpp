#include "host/methods/refit/fit.hpp"

#include <Eigen/Cholesky>
#include <ranges>

#include "host/methods/transitions/table.hpp"

namespace tracegap::refit {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using enum Change::Kind;

/// Also that of a step which the changed reference fails to predict.
constexpr double kWorstResidual = 1e8;
/// In units. It is large enough for single precision.
constexpr double kDifferenceStep = 0.01;
/// The reward and the ending each count as this share of a whole observation.
constexpr double kWeightOfReward = 0.25;
constexpr int kReweightings = 12;
constexpr int kHalvings = 3;

double number_of(const Changes& changes, Change::Kind kind, double otherwise) {
  const auto found = std::ranges::find(changes, kind, &Change::kind);
  return found == changes.end() ? otherwise : found->number;
}

}  // namespace

Eigen::ArrayXd losses_of(const Rows& residuals) {
  const Rows each = (1 + residuals.square()).log() / 2;
  return each.leftCols(each.cols() - 2).rowwise().mean() +
         kWeightOfReward * each.rightCols(2).rowwise().sum();
}

VectorXd robust_move(const MatrixXd& slopes, const Rows& residuals) {
  const Eigen::ArrayXd sizes = slopes.rowwise().norm();
  std::vector<Index> moving;
  for (Index i = 0; i < sizes.size(); ++i) {
    if (sizes(i) > kDifferenceStep) moving.push_back(i);
  }
  // Each residual has one vote, unless it hardly moves.
  const VectorXd votes = 1 / (sizes(moving) + 1 / kDifferenceStep);
  const MatrixXd terms = votes.asDiagonal() * slopes(moving, Eigen::all);
  const VectorXd targets =
      -votes.cwiseProduct(residuals.reshaped<Eigen::RowMajor>()(moving).matrix());
  VectorXd move = VectorXd::Zero(slopes.cols());
  VectorXd weights = 1 / (targets.array().abs() + kDifferenceStep);
  for (int pass = 0; pass < kReweightings && !moving.empty(); ++pass) {
    MatrixXd gram = terms.transpose() * weights.asDiagonal() * terms;
    gram.diagonal().array() = gram.diagonal().array() * (1 + 1e-9) + 1e-30;
    move = gram.ldlt().solve(terms.transpose() * weights.cwiseProduct(targets));
    weights = 1 / ((targets - terms * move).array().abs() + votes.array() / 2);
  }
  return move.allFinite() ? move : VectorXd::Zero(slopes.cols());
}

Fit::Fit(Reference& reference, std::vector<RecordedStep> steps)
    : reference_(&reference), steps_(std::move(steps)), rows_(rows_back(0)) {}

transitions::StepRows Fit::rows_back(u32 steps) const {
  std::vector<live::TransitionView> views;
  views.reserve(steps_.size());
  for (const RecordedStep& each : steps_) views.push_back(each.back(steps));
  return {views, reference_->layout()};
}

Rows Fit::wired_actions(const Changes& changes) const {
  const auto delay = static_cast<u32>(number_of(changes, kDelay, 0));
  Rows actions = delay > 0 ? rows_back(delay).actions : rows_.actions;
  for (const Change& change : changes) {
    if (change.is_of_actions) change.wire(actions, reference_->layout().action_ranges.empty());
  }
  return actions;
}

Rows Fit::residuals(const Changes& changes, const Rows& wired) const {
  std::vector<ParameterSetting> settings;
  for (const Change& change : changes) {
    if (change.kind == kParameter) settings.push_back({change.places[0], change.number});
  }
  reference_->set_parameters(settings);
  const auto predict = [&](Rows states, const Rows& actions) {
    for (const Change& change : std::views::reverse(changes)) {
      if (!change.is_of_actions) change.wire(states, false, true);
    }
    return reference_->predict(states, actions, static_cast<u32>(number_of(changes, kHold, 1)), 0);
  };
  Rows predicted = predict(rows_.states, wired);
  const Index reward = rows_.states.cols();
  Rows charged = wired;
  if (number_of(changes, kEarlyReward, 0) > 0) {
    // The step before ended in that state. A first step has none.
    const transitions::StepRows before = rows_back(1);
    const Rows earlier = predict(before.states, charged = before.actions);
    for (Index i = 0; i < earlier.rows(); ++i)
      predicted(i, reward) = steps_[i].step > 1 ? earlier(i, reward) : NAN;
  }
  predicted.col(reward) += number_of(changes, kActionCost, 0) *
                           (charged.square() - rows_.actions.square()).rowwise().sum();
  for (const Change& change : changes) {
    if (!change.is_of_actions) change.wire(predicted, false);
  }
  Rows all = (rows_.outcomes - predicted).rowwise() / reference_->usual_miss();
  all = all.isNaN().select(kWorstResidual, all.min(kWorstResidual).max(-kWorstResidual));
  // Rewards and endings that are not compared have no prediction.
  all.rightCols(2) = predicted.rightCols(2).isNaN().select(0, all.rightCols(2));
  return all;
}

double Fit::loss(const Changes& changes) const {
  return losses_of(residuals(changes)).mean();
}

MatrixXd Fit::slopes(const Changes& changes, const Rows& here, std::size_t first) const {
  MatrixXd all = MatrixXd::Zero(here.size(), static_cast<Index>(changes.size() - first));
  for (std::size_t i = first; i < changes.size(); ++i) {
    if (changes[i].unit == 0) continue;
    Changes moved = changes;
    moved[i].number += kDifferenceStep * moved[i].unit;
    const Rows there = residuals(moved);
    Rows slope = (here.abs().max(there.abs()) < kWorstResidual).select(there - here, 0);
    // An ending jumps.
    slope.rightCols(1) = 0;
    all.col(static_cast<Index>(i - first)) = slope.reshaped<Eigen::RowMajor>() / kDifferenceStep;
  }
  return all;
}

Changes Fit::refined(Changes changes, int iterations) const {
  constexpr double kSettled = 1e-7;
  Rows here = residuals(changes);
  for (bool improves = true; improves && iterations > 0; --iterations) {
    VectorXd move = robust_move(slopes(changes, here), here);
    improves = false;
    for (int i = 0; i <= kHalvings && !improves && move.norm() > kSettled; ++i, move /= 2) {
      Changes moved = changes;
      for (Index k = 0; Change & change : moved) change.number += move(k++) * change.unit;
      Rows there = residuals(moved);
      improves = losses_of(there).sum() < losses_of(here).sum();
      if (!improves) continue;
      changes = std::move(moved);
      here = std::move(there);
    }
  }
  return changes;
}

Interval Fit::best_range(Changes changes, std::size_t which) const {
  constexpr Index kPoints = 13;
  constexpr int kZooms = 3;
  double& number = changes[which].number;
  Interval range{number - changes[which].unit, number + changes[which].unit};
  for (int zoom = 0; zoom < kZooms; ++zoom) {
    const Eigen::ArrayXd points = Eigen::ArrayXd::LinSpaced(kPoints, range.low, range.high);
    const Eigen::ArrayXd losses = points.unaryExpr([&](double point) {
      number = point;
      return loss(changes);
    });
    const double best = losses.minCoeff() * (1 + 1e-6);
    Index low = 0;
    Index high = kPoints - 1;
    while (losses(low) > best) ++low;
    while (losses(high) > best) --high;
    range = {points(std::max<Index>(low - 1, 0)), points(std::min(high + 1, kPoints - 1))};
  }
  return range;
}

Fit Fit::predictable() const {
  reference_->set_parameters({});
  const Rows predicted = reference_->predict(rows_.states, rows_.actions);
  std::vector<RecordedStep> chosen;
  for (Index i = 0; i < predicted.rows(); ++i) {
    if (predicted.row(i).isFinite().any()) chosen.push_back(steps_[i]);
  }
  return {*reference_, std::move(chosen)};
}

Fit Fit::worst(const Changes& changes, std::size_t count) const {
  const Eigen::ArrayXd losses = losses_of(residuals(changes));
  transitions::RowList order = transitions::indices_below(steps_.size());
  // Under noise the worst steps are only the unlucky ones.
  if (reference_->is_exact()) {
    std::ranges::stable_sort(order, std::greater(), [&](u32 i) { return losses(i); });
    const auto is_bad = [&](u32 i) { return losses(i) >= losses.mean(); };
    order.resize(
        std::min(order.size(), std::max<std::size_t>(std::ranges::count_if(order, is_bad), count)));
  }
  std::vector<RecordedStep> chosen;
  for (const u32 i : transitions::thinned(order, count)) chosen.push_back(steps_[i]);
  return {*reference_, std::move(chosen)};
}

}  // namespace tracegap::refit

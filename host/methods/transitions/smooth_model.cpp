#include "host/methods/transitions/smooth_model.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <functional>

#include "host/core/heuristic.hpp"
#include "host/methods/transitions/statistics.hpp"
#include "host/methods/transitions/table.hpp"
#include "kernels/cpu/dense_rows.hpp"

namespace tracegap::transitions {
namespace {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Steps = std::span<const TransitionView>;

Heuristic smooth_model{"critic", "smooth-model"};
Heuristic robust_fit{"critic", "robust-fit"};
Heuristic hidden_state{"critic", "hidden-state"};
Heuristic angles{"critic", "angles"};
Heuristic action_indicators{"critic", "action-indicators"};

/// Each term costs time at every step. These reach degree 4 or 5 in five variables.
constexpr std::size_t kUsualTerms = 160;
/// Wide observations get more, so that each has its linear term.
constexpr std::size_t kMostTerms = 512;
constexpr std::size_t kRowsPerTerm = 5;
constexpr Index kMostDegree = 10;
/// More listed actions than these are taken for points on a line.
constexpr std::size_t kMostIndicators = 32;
/// Variables are scaled to about -1 to 1, and cut off here, since polynomials soon run wild.
constexpr double kFurthestVariable = 2;
constexpr double kOutlyingShare = 0.002;
constexpr double kOffTheCircle = 1e-4;
/// Just enough to solve the normal equations in double precision.
constexpr double kRidge = 1e-13;
/// A residual of so many median residuals halves its row's weight.
constexpr double kHalvingResidual = 5;
constexpr int kReweightings = 2;
/// The last change is read only where it explains this much of what the observation leaves, and
/// that is this much of the change: where velocities are hidden. Elsewhere it would hide a drift.
constexpr double kHiddenShare = 0.2;
constexpr std::size_t kTermsInATrial = 40;
constexpr std::size_t kMostQuantitiesWithHistory = 12;
/// Small enough that a block's terms stay in the cache.
constexpr Index kBlockRows = 64;

}  // namespace

struct Polynomial {
  struct Variable {
    std::function<double(const TransitionView&)> read;
    double centre = 0;
    double scale = 1;
  };

  std::vector<Variable> variables;
  /// Each is an earlier term times a variable. The constant is first, and then each variable alone.
  std::vector<std::array<Index, 2>> terms{{0, 0}};
  /// For each number that it predicts, the weights of the terms.
  std::vector<std::vector<Weighted>> coefficients;

  /// Writes a row for each step, and a column for each term.
  void write_basis(Steps steps, Eigen::Ref<Matrix> values) const {
    values.col(0).setOnes();
    for (Index i = 1; i < values.cols(); ++i) {
      const auto [parent, index] = terms[i];
      const auto& [read, centre, scale] = variables[index];
      if (parent > 0) values.col(i) = values.col(parent).cwiseProduct(values.col(index + 1));
      for (Index row = 0; parent == 0 && row < values.rows(); ++row) {
        const double value = (read(steps[row]) - centre) * scale;
        values(row, i) =
            std::isnan(value) ? 0 : std::clamp(value, -kFurthestVariable, kFurthestVariable);
      }
    }
  }

  /// The targets less what it predicts.
  [[nodiscard]] Matrix errors(Steps steps, Matrix targets) const {
    kernels::DenseRows basis(terms.size(), kBlockRows);
    Eigen::Vector<double, kBlockRows> predicted;
    for (Index first = 0; first < targets.rows(); first += kBlockRows) {
      const Index rows = std::min(kBlockRows, targets.rows() - first);
      write_basis(steps.subspan(first, rows),
                  Matrix::Map(&basis.at(0, 0), kBlockRows, std::ssize(terms)).topRows(rows));
      for (Index j = 0; j < targets.cols(); ++j) {
        basis.add_up(coefficients[j], 0, rows, predicted.data());
        targets.col(j).segment(first, rows) -= predicted.head(rows);
      }
    }
    return targets;
  }
};

namespace {

double target_at(const TransitionView& step, std::size_t place) {
  return step.after[place] - (place == RowLayout::kReward ? 0 : step.before[place]);
}

Matrix targets_of(Steps steps, const std::vector<std::size_t>& places) {
  return Matrix::NullaryExpr(std::ssize(steps), std::ssize(places),
                             [&](Index i, Index j) { return target_at(steps[i], places[j]); });
}

/// Of the sizes in each column, but never less than `floors`.
Eigen::ArrayXd medians_of(const Matrix& numbers, Eigen::ArrayXd floors) {
  for (Index j = 0; j < numbers.cols(); ++j) {
    const Eigen::VectorXd sizes = numbers.col(j).cwiseAbs();
    floors(j) = std::max(floors(j), quantile({sizes.begin(), sizes.end()}, 0.5));
  }
  return floors;
}

/// Iteratively reweighted least squares, on the steps whose targets are finite.
class Regression {
 public:
  Regression(const RowLayout& layout, live::Tolerance tolerance,
             const std::vector<std::size_t>& places, Steps steps)
      : layout_(layout), floors_(std::ssize(places)) {
    std::ranges::copy_if(steps, std::back_inserter(steps_), [&](const TransitionView& step) {
      return std::ranges::all_of(places, [&](auto at) { return is_ordinary(target_at(step, at)); });
    });
    targets_ = targets_of(steps_, places);
    const Matrix values =
        Matrix::NullaryExpr(targets_.rows(), targets_.cols(),
                            [&](Index i, Index j) { return steps_[i].after[places[j]]; });
    floors_ = (tolerance.absolute + tolerance.relative * medians_of(values, floors_.setZero()))
                  .max(kLeastSpread);
  }

  [[nodiscard]] bool can_fit() const { return steps_.size() >= 2 * kRowsPerTerm; }

  [[nodiscard]] bool hides_state() const {
    if (!can_fit() || layout_.quantities.size() > kMostQuantitiesWithHistory) return false;
    const auto left_by = [&](bool with_history) {
      const Polynomial trial = fit(with_history, kTermsInATrial, nullptr, kReweightings);
      return medians_of(trial.errors(steps_, targets_), floors_);
    };
    const Eigen::ArrayXd left = left_by(false);
    const Eigen::ArrayX<bool> is_unexplained =
        left > kHiddenShare * medians_of(targets_, floors_) && left > floors_;
    return is_unexplained.any() && (is_unexplained && left_by(true) < kHiddenShare * left).any();
  }

  /// The first weights come from the errors of `earlier`, unless it is null.
  [[nodiscard]] Polynomial fit(bool with_history, std::size_t terms, const Polynomial* earlier,
                               int reweightings) const {
    Polynomial model = monomials(with_history, terms);
    Matrix basis(std::ssize(steps_), std::ssize(model.terms));
    model.write_basis(steps_, basis);
    for (int pass = 0; pass <= reweightings; ++pass, earlier = &model) {
      const Matrix errors =
          earlier != nullptr ? earlier->errors(steps_, targets_) : Matrix(0 * targets_);
      // One weight serves a row's targets, so that they share one set of normal equations.
      const Eigen::ArrayXXd sizes =
          errors.array().rowwise() / (kHalvingResidual * medians_of(errors, floors_)).transpose();
      const Eigen::VectorXd roots =
          (1 + (robust_fit ? 1 : 0) * sizes.square().rowwise().mean()).rsqrt();
      const Matrix weighted = roots.asDiagonal() * basis;
      Matrix gram = Matrix::Zero(basis.cols(), basis.cols());
      gram.selfadjointView<Eigen::Lower>().rankUpdate(weighted.transpose());
      gram.diagonal().array() += kRidge * gram(0, 0);
      const Matrix moments = weighted.transpose() * (roots.asDiagonal() * targets_).eval();
      const Matrix solved = gram.ldlt().solve(moments);
      model.coefficients.assign(solved.cols(), {});
      if (!solved.allFinite()) continue;
      for (Index j = 0; j < solved.cols(); ++j) {
        for (u32 i = 0; i < solved.rows(); ++i) model.coefficients[j].push_back({i, solved(i, j)});
      }
    }
    return model;
  }

 private:
  /// In order of degree, as many as the rows can bear.
  [[nodiscard]] Polynomial monomials(bool with_history, std::size_t wanted) const {
    Polynomial model;
    const auto add = [&](const std::function<double(const TransitionView&)>& read) {
      std::vector<double> values;
      for (const TransitionView& step : steps_) {
        if (is_ordinary(read(step))) values.push_back(read(step));
      }
      const double low = quantile(values, kOutlyingShare);
      const double high = quantile(values, 1 - kOutlyingShare);
      if (high - low > kLeastSpread)
        model.variables.push_back({read, (low + high) / 2, 2 / (high - low)});
    };
    const std::size_t listed = layout_.listed_actions.size();
    const bool has_indicators = action_indicators && listed > 0 && listed <= kMostIndicators;
    for (double action = 1; has_indicators && action < static_cast<double>(listed); ++action)
      add([=](auto& step) { return step.after[RowLayout::kAction] == action ? 1.0 : 0.0; });
    const Index indicators = std::ssize(model.variables);
    for (std::size_t place = RowLayout::kAction; place < layout_.width(); ++place) {
      const bool is_action = place < layout_.first_quantity();
      if (is_action && !has_indicators) add([=](auto& step) { return step.after[place]; });
      if (!is_action || with_history) add([=](auto& step) { return step.before[place]; });
      if (is_action) continue;
      if (angles && is_cosine_before_sine(place))
        add([=](auto& step) { return std::atan2(step.before[place + 1], step.before[place]); });
      if (with_history)
        add([=](auto& step) {
          return step.step() > 1 ? step.before[place] - step.earlier[place] : 0;
        });
    }

    const std::size_t most = std::min(std::clamp(model.variables.size() + 1, wanted, kMostTerms),
                                      steps_.size() / kRowsPerTerm);
    for (Index degree = 1, begin = 0; degree <= kMostDegree; ++degree) {
      const Index end = std::ssize(model.terms);
      for (Index parent = std::exchange(begin, end); parent < end; ++parent) {
        // The product of two indicators is no new term.
        const Index first = parent == 0 ? 0 : std::max(model.terms[parent][1], indicators);
        for (Index i = first; i < std::ssize(model.variables) && model.terms.size() < most; ++i)
          model.terms.push_back({parent, i});
      }
    }
    return model;
  }

  /// An angle is often shown so, and rewarded by its square, which no polynomial in the two fits.
  [[nodiscard]] bool is_cosine_before_sine(std::size_t place) const {
    return place + 1 < layout_.width() &&
           std::ranges::all_of(steps_, [&](const TransitionView& step) {
             return std::abs(std::hypot(step.after[place], step.after[place + 1]) - 1) <
                    kOffTheCircle;
           });
  }

  const RowLayout& layout_;
  std::vector<TransitionView> steps_;
  Matrix targets_;
  /// For each target, the least error that is worth telling from none.
  Eigen::ArrayXd floors_;
};

}  // namespace

SmoothModel::SmoothModel(const RowLayout& layout) {
  for (std::size_t i = 0; i < layout.quantities.size(); ++i) {
    if (layout.quantities[i].is_smooth) places_.push_back(layout.first_quantity() + i);
  }
  if (!places_.empty()) places_.push_back(RowLayout::kReward);
}

SmoothModel SmoothModel::refitted(const RowLayout& layout, live::Tolerance tolerance, Steps steps,
                                  Steps of_one_side) const {
  const Regression regression(layout, tolerance, places_, steps);
  if (!smooth_model || places_.empty() || !regression.can_fit()) return *this;
  const bool with_history = hidden_state && !of_one_side.empty() &&
                            Regression(layout, tolerance, places_, of_one_side).hides_state();
  SmoothModel next = *this;
  // With no earlier fit to point out the outliers, it takes as many passes as two fits.
  next.polynomial_ = std::make_shared<Polynomial>(
      regression.fit(with_history, kUsualTerms, polynomial_.get(),
                     polynomial_ ? kReweightings : 2 * kReweightings + 1));
  return next;
}

std::vector<double> SmoothModel::residuals(Steps transitions) const {
  std::vector<double> all(transitions.size() * size());
  if (size() == 0) return all;
  Matrix errors = targets_of(transitions, places_);
  if (polynomial_) errors = polynomial_->errors(transitions, std::move(errors));
  for (Index i = 0; i < errors.rows(); ++i) {
    if (transitions[i].step() > 0)
      Eigen::RowVectorXd::Map(&all[i * size()], errors.cols()) = errors.row(i);
  }
  return all;
}

}  // namespace tracegap::transitions

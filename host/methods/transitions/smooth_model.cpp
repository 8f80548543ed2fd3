#include "host/methods/transitions/smooth_model.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "host/methods/transitions/statistics.hpp"
#include "host/methods/transitions/table.hpp"

namespace tracegap::transitions {
namespace {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;

/// Each term costs time at every step. These reach degree 4 or 5 in five variables.
constexpr std::size_t kUsualTerms = 160;
/// Wide observations get more, so that each has its linear term.
constexpr std::size_t kMostTerms = 512;
constexpr std::size_t kRowsPerTerm = 5;
constexpr std::size_t kMostDegree = 10;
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
constexpr std::size_t kBlockRows = 64;

Index as_index(std::size_t size) {
  return static_cast<Index>(size);
}

}  // namespace

class SmoothModel::Fitter {
 public:
  Fitter(const RowLayout& layout, live::Tolerance tolerance, std::span<const Transition> sample,
         const SmoothModel& earlier)
      : layout_(layout), earlier_(earlier) {
    const std::size_t targets = earlier.targets_.size();
    for (const Transition& transition : sample) {
      bool usable = transition.step() > 0;
      for (std::size_t j = 0; j < targets; ++j)
        usable = usable && is_ordinary(earlier.target(transition, j));
      if (usable) rows_.push_back(transition);
    }
    targets_.resize(as_index(rows_.size()), as_index(targets));
    floors_.resize(as_index(targets));
    for (std::size_t j = 0; j < targets; ++j) {
      std::vector<double> sizes;
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        targets_(as_index(i), as_index(j)) = earlier.target(rows_[i], j);
        sizes.push_back(std::abs(rows_[i].after[earlier.targets_[j]]));
      }
      floors_(as_index(j)) =
          std::max(tolerance.absolute + tolerance.relative * quantile(sizes, 0.5), kLeastSpread);
    }
  }

  [[nodiscard]] bool can_fit() const {
    return rows_.size() >= 2 * kRowsPerTerm && targets_.cols() > 0;
  }

  [[nodiscard]] SmoothModel fit(bool with_history) const {
    if (!can_fit()) return SmoothModel(layout_);
    SmoothModel model = outline(with_history, kUsualTerms);
    solve(model, earlier_.terms_.empty() ? Eigen::VectorXd::Ones(targets_.rows())
                                         : weights_for(errors_of(earlier_)));
    return model;
  }

  [[nodiscard]] bool hides_state() const {
    if (!can_fit() || layout_.quantities.size() > kMostQuantitiesWithHistory) return false;
    const auto left_by = [&](bool with_history) {
      SmoothModel model = outline(with_history, kTermsInATrial);
      return scales_of(solve(model, Eigen::VectorXd::Ones(targets_.rows())));
    };
    const Eigen::ArrayXd left = left_by(false);
    const Eigen::ArrayX<bool> is_unexplained =
        left > kHiddenShare * scales_of(targets_) && left > floors_;
    return is_unexplained.any() && (is_unexplained && left_by(true) < kHiddenShare * left).any();
  }

 private:
  [[nodiscard]] Matrix errors_of(const SmoothModel& model) const {
    return Eigen::Map<const Matrix>(model.residuals(rows_).data(), targets_.cols(), targets_.rows())
        .transpose();
  }

  [[nodiscard]] Eigen::ArrayXd scales_of(const Matrix& errors) const {
    Eigen::ArrayXd scales = floors_;
    for (Index j = 0; j < errors.cols(); ++j) {
      const Eigen::VectorXd sizes = errors.col(j).cwiseAbs();
      scales(j) = std::max(scales(j), quantile({sizes.begin(), sizes.end()}, 0.5));
    }
    return scales;
  }

  /// One weight serves a row's targets, so that they share one set of normal equations.
  [[nodiscard]] Eigen::VectorXd weights_for(const Matrix& errors) const {
    const Eigen::ArrayXXd sizes =
        errors.array().rowwise() / (kHalvingResidual * scales_of(errors)).transpose();
    return (1 + sizes.square().rowwise().mean()).inverse();
  }

  void add_variable(SmoothModel& model, Variable variable) const {
    std::vector<double> values;
    for (const Transition& transition : rows_) {
      if (is_ordinary(variable.raw(transition))) values.push_back(variable.raw(transition));
    }
    const double low = quantile(values, kOutlyingShare);
    const double high = quantile(values, 1 - kOutlyingShare);
    if (high - low <= kLeastSpread) return;
    if (variable.source != Variable::Source::kIsAction) {
      variable.centre = (low + high) / 2;
      variable.scale = 2 / (high - low);
    }
    model.variables_.push_back(variable);
  }

  /// An angle is often shown so, and rewarded by its square, which no polynomial in the two fits.
  [[nodiscard]] bool is_cosine_before_sine(std::size_t place) const {
    return place + 1 < layout_.width() && std::ranges::all_of(rows_, [&](const Transition& row) {
             return std::abs(std::hypot(row.after[place], row.after[place + 1]) - 1) <
                    kOffTheCircle;
           });
  }

  /// The monomials in order of degree, as far as the rows can bear.
  [[nodiscard]] SmoothModel outline(bool with_history, std::size_t wanted) const {
    using Source = Variable::Source;
    SmoothModel model(layout_);
    const std::size_t listed = layout_.listed_actions.size();
    for (std::size_t action = 1; action < listed && listed <= kMostIndicators; ++action)
      add_variable(model, {Source::kIsAction, action});
    const std::size_t indicators = model.variables_.size();
    for (std::size_t i = 0; i < layout_.action_width() && (listed == 0 || listed > kMostIndicators);
         ++i)
      add_variable(model, {Source::kAction, RowLayout::kAction + i});
    for (std::size_t place = layout_.first_quantity(); place < layout_.width(); ++place) {
      add_variable(model, {Source::kBefore, place});
      if (is_cosine_before_sine(place)) add_variable(model, {Source::kAngle, place});
      if (with_history) add_variable(model, {Source::kLastChange, place});
    }

    for (std::size_t i = 0; i < layout_.action_width() && with_history; ++i)
      add_variable(model, {Source::kBefore, RowLayout::kAction + i});

    const std::size_t variables = model.variables_.size();
    const std::size_t most =
        std::min(std::clamp(variables + 1, wanted, kMostTerms), rows_.size() / kRowsPerTerm);
    std::vector<Term>& terms = model.terms_ = {{0, 0}};
    for (std::size_t degree = 1, begin = 0; degree <= kMostDegree; ++degree) {
      const std::size_t end = terms.size();
      for (std::size_t parent = std::exchange(begin, end); parent < end; ++parent) {
        // Two indicators multiply to one of them or to nothing.
        const std::size_t first = parent == 0 ? 0 : std::max(terms[parent].variable, indicators);
        for (std::size_t i = first; i < variables && terms.size() < most; ++i)
          terms.push_back({parent, i});
      }
    }
    return model;
  }

  /// Returns the errors.
  Matrix solve(SmoothModel& model, Eigen::VectorXd weights) const {
    std::vector<double> values;
    model.evaluate_terms(rows_, values);
    const Index terms = as_index(model.terms_.size());
    const Eigen::Map<const Matrix> basis(values.data(), targets_.rows(), terms);
    model.coefficients_.resize(model.terms_.size() * model.targets_.size());
    Eigen::Map<Matrix> coefficients(model.coefficients_.data(), terms, targets_.cols());
    Matrix errors;
    for (int pass = 0; pass <= kReweightings; ++pass) {
      if (pass > 0) weights = weights_for(errors);
      const Eigen::VectorXd roots = weights.cwiseSqrt();
      const Matrix weighted = roots.asDiagonal() * basis;
      Matrix gram = Matrix::Zero(terms, terms);
      gram.selfadjointView<Eigen::Lower>().rankUpdate(weighted.transpose());
      gram.diagonal().array() += kRidge * gram(0, 0);
      const Matrix moments = weighted.transpose() * (roots.asDiagonal() * targets_).eval();
      coefficients = gram.ldlt().solve(moments);
      if (!coefficients.allFinite()) coefficients.setZero();
      errors = targets_ - basis * coefficients;
    }
    return errors;
  }

  const RowLayout& layout_;
  const SmoothModel& earlier_;
  std::vector<Transition> rows_;
  Matrix targets_;
  /// For each target, the least error that is worth telling from none.
  Eigen::ArrayXd floors_;
};

std::vector<std::size_t> SmoothModel::targets_in(const RowLayout& layout) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < layout.quantities.size(); ++i) {
    if (layout.quantities[i].is_smooth) places.push_back(layout.first_quantity() + i);
  }
  if (!places.empty()) places.push_back(RowLayout::kReward);
  return places;
}

SmoothModel::SmoothModel(const RowLayout& layout) : targets_(targets_in(layout)) {}

SmoothModel::SmoothModel(const RowLayout& layout, live::Tolerance tolerance,
                         std::span<const Transition> sample,
                         std::span<const Transition> of_one_side, const SmoothModel& earlier)
    : SmoothModel(Fitter(layout, tolerance, sample, earlier)
                      .fit(Fitter(layout, tolerance, of_one_side, earlier).hides_state())) {}

double SmoothModel::Variable::raw(const Transition& transition) const {
  switch (source) {
    case Source::kBefore:
      return transition.before[place];
    case Source::kAction:
      return transition.after[place];
    case Source::kIsAction:
      return transition.after[RowLayout::kAction] == static_cast<double>(place) ? 1 : 0;
    case Source::kAngle:
      return std::atan2(transition.before[place + 1], transition.before[place]);
    default:
      return transition.step() > 1 ? transition.before[place] - transition.earlier[place] : 0;
  }
}

double SmoothModel::target(const Transition& transition, std::size_t index) const {
  const std::size_t place = targets_[index];
  return transition.after[place] - (place == RowLayout::kReward ? 0 : transition.before[place]);
}

void SmoothModel::evaluate_terms(std::span<const Transition> transitions,
                                 std::vector<double>& values) const {
  const Index rows = as_index(transitions.size());
  values.resize(transitions.size() * terms_.size());
  Eigen::Map<Eigen::ArrayXXd> basis(values.data(), rows, as_index(terms_.size()));
  basis.col(0).setOnes();
  // The terms of degree 1 follow the constant, in the variables' order.
  for (std::size_t i = 1; i < terms_.size(); ++i) {
    const auto [parent, index] = terms_[i];
    if (parent > 0) {
      basis.col(as_index(i)) = basis.col(as_index(parent)) * basis.col(as_index(index + 1));
      continue;
    }
    const Variable& variable = variables_[index];
    for (Index row = 0; row < rows; ++row) {
      const double value = (variable.raw(transitions[row]) - variable.centre) * variable.scale;
      basis(row, as_index(i)) =
          std::isnan(value) ? 0 : std::clamp(value, -kFurthestVariable, kFurthestVariable);
    }
  }
}

std::vector<double> SmoothModel::residuals(std::span<const Transition> transitions) const {
  const std::size_t targets = targets_.size();
  std::vector<double> all(transitions.size() * targets);
  const Eigen::Map<const Matrix> coefficients(coefficients_.data(), as_index(terms_.size()),
                                              as_index(targets));
  std::vector<double> values;
  Matrix expected = Matrix::Zero(kBlockRows, as_index(targets));
  for (std::size_t first = 0; first < transitions.size() && targets > 0; first += kBlockRows) {
    const auto block = transitions.subspan(first, std::min(kBlockRows, transitions.size() - first));
    if (!terms_.empty()) {
      evaluate_terms(block, values);
      expected.noalias() =
          Eigen::Map<const Matrix>(values.data(), as_index(block.size()), coefficients.rows()) *
          coefficients;
    }
    for (std::size_t i = 0; i < block.size(); ++i) {
      for (std::size_t j = 0; j < targets && block[i].step() > 0; ++j)
        all[(first + i) * targets + j] = target(block[i], j) - expected(as_index(i), as_index(j));
    }
  }
  return all;
}

}  // namespace tracegap::transitions

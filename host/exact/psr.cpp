#include "tracegap/psr.hpp"

#include <fmt/format.h>

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <utility>

#include "host/base/checks.hpp"
#include "host/base/limits.hpp"
#include "host/equivalence/test_basis.hpp"
#include "host/model/align.hpp"
#include "host/model/model_data.hpp"

namespace tracegap {
namespace {

/// Writes prediction vectors in terms of the core tests', as closely as can be done.
class Fit {
 public:
  Fit(std::span<const BasisTest> core, u32 states) : core_(core) {
    Eigen::MatrixXd tests = Eigen::MatrixXd::Zero(states, static_cast<Eigen::Index>(core.size()));
    for (Eigen::Index i = 0; i < tests.cols(); ++i) {
      for (const auto& [state, weight] : core[i].predictions) tests(state, i) = weight;
    }
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(tests);
    inverse_ = (qr.householderQ() * Eigen::MatrixXd::Identity(states, tests.cols())).transpose();
    qr.matrixQR().topRows(tests.cols()).triangularView<Eigen::Upper>().solveInPlace(inverse_);
  }

  [[nodiscard]] std::vector<Weighted> coefficients(std::span<const Weighted> predictions) const {
    std::vector<Weighted> entries;
    if (predictions.empty()) return entries;
    Eigen::VectorXd sum = Eigen::VectorXd::Zero(inverse_.rows());
    for (const auto& [state, weight] : predictions) sum += weight * inverse_.col(state);
    const double rounding = 1e-14 * sum.cwiseAbs().maxCoeff();
    for (u32 i = 0; i < core_.size(); ++i) {
      if (std::abs(sum[i]) > rounding) entries.push_back({i, sum[i]});
    }
    return entries;
  }

  /// The core tests' predictions from a belief.
  [[nodiscard]] std::vector<Weighted> state(std::span<const Weighted> belief) const {
    const std::vector<double> weights = to_dense(belief, static_cast<u32>(inverse_.cols()));
    std::vector<Weighted> entries;
    for (u32 i = 0; i < core_.size(); ++i) {
      double sum = 0;
      for (const auto& [state, weight] : core_[i].predictions) sum += weights[state] * weight;
      if (sum != 0) entries.push_back({i, sum});
    }
    return entries;
  }

 private:
  std::span<const BasisTest> core_;
  Eigen::MatrixXd inverse_;
};

LinearDynamics refit(const LinearDynamics& system, std::span<const BasisTest> core, const Fit& fit,
                     const OwnSystem& own, const PsrOptions& options) {
  LinearDynamics psr{static_cast<u32>(core.size()), fit.state(system.start), {}};
  std::vector<std::vector<double>> predictions;
  for (const BasisTest& test : core)
    predictions.push_back(to_dense(test.predictions, system.states));
  std::size_t entries = 0;
  for (const std::vector<Update>& updates : system.updates) {
    std::vector<Update>& fitted = psr.updates.emplace_back();
    for (const Update& update : updates) {
      if (options.on_progress) options.on_progress();
      const auto [observation, reward] = own.parts[update.observation];
      fitted.push_back({observation, reward, fit.coefficients(update.weights), {}});
      for (u32 column = 0; column < core.size(); ++column) {
        for (const auto& [row, value] : fit.coefficients(prepend(update, predictions[column]))) {
          fitted.back().matrix.push_back({row, column, value});
        }
      }
      entries += fitted.back().matrix.size();
      require(
          entries <= limits::kTableEntries,
          fmt::format("this PSR's matrices pass the limit of {} nonzero entries. Use `drop`, or "
                      "a smaller model.",
                      limits::kTableEntries));
    }
    consolidate(fitted);
  }
  return psr;
}

}  // namespace

Psr psr(const Model& model, const PsrOptions& options) {
  check_ranges(options);
  require_probabilities(model);
  const OwnSystem own = own_system(model, options.observe_rewards);
  const LinearDynamics system = model.is_psr() ? std::get<LinearDynamics>(own.system)
                                               : as_linear(std::get<Dynamics>(own.system));
  const std::vector<BasisTest> basis =
      test_basis(system, options.max_memory / 4, options.on_progress);
  require(options.drop < basis.size(),
          fmt::format("`drop={}` would leave nothing of {}'s {} core tests. Drop fewer.",
                      options.drop, model.name(), basis.size()));
  const auto core = std::span(basis).first(basis.size() - options.drop);
  const Fit fit(core, system.states);

  PsrData psr{refit(system, core, fit, own, options), {}, options.observe_rewards};
  std::vector<std::vector<Step>> spelled;
  for (u32 i = 0; i < core.size(); ++i) {
    require(
        core[i].exponent > -200,
        fmt::format("{} needs a core test whose probability is below 1e-60, too small to store.",
                    model.name()));
    CoreTest& test = psr.core_tests.emplace_back(
        CoreTest{steps_of(basis, i), {}, std::ldexp(1, core[i].exponent)});
    spelled.push_back(own.spell(test.steps));
    for (IndexedStep& step : test.steps) {
      if (options.observe_rewards) test.rewards.push_back(own.parts[step.observation].second);
      step.observation = own.parts[step.observation].first;
    }
  }
  ModelData data{"the PSR of " + model.name(),
                 Symbols(core.size()),
                 model.actions(),
                 model.observations(),
                 {},
                 {},
                 {},
                 std::move(psr),
                 model.data().openings};
  for (Opening& opening : data.openings) opening.state = fit.state(opening.state);
  return {Model(std::make_shared<ModelData>(std::move(data))), std::move(spelled), basis.size()};
}

}  // namespace tracegap

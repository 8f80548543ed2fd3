#include "tracegap/psr.hpp"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/test_basis.hpp"
#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {
namespace {

/// A coefficient this far below the largest is what rounding left of 0.
constexpr double kZeroCoefficient = 4e-16;
/// What a nonzero entry takes, and a 0 in a column that has others, from being fitted until its
/// text, of which there are three copies, is in the file.
constexpr u64 kEntryBytes = 2 * sizeof(MatrixEntry) + 3 * 24;
constexpr u64 kZeroBytes = 3 * 2;

/// Writes prediction vectors in terms of the core tests', as closely as can be done. It solves for
/// each by substitution, which leaves a small residual even where the tests are nearly dependent.
/// Multiplying by an inverse would not.
class CoreTestFit {
 public:
  /// Only the tests that have a direction get a coefficient.
  CoreTestFit(std::span<const BasisTest> core, std::span<const std::vector<double>> directions,
              WorkBudget& budget)
      : budget_(budget), memory_(budget) {
    const Eigen::Index states = std::ssize(directions[0]);
    const Eigen::Index size = std::min(std::ssize(core), std::ssize(directions));
    memory_.add((states + size) * size * sizeof(double));
    directions_.resize(size, states);
    triangle_.resize(size, size);
    for (Eigen::Index i = 0; i < size; ++i)
      directions_.row(i) = Eigen::RowVectorXd::Map(directions[i].data(), states);
    for (Eigen::Index i = 0; i < size; ++i)
      triangle_.col(i) = along_directions(core[i].predictions);
  }

  [[nodiscard]] std::vector<Weighted> coefficients(std::span<const Weighted> predictions) const {
    std::vector<Weighted> entries;
    if (predictions.empty()) return entries;
    Eigen::VectorXd left = along_directions(predictions);
    const double largest = left.cwiseAbs().maxCoeff();
    for (auto i = static_cast<u32>(left.size()); i-- > 0;) {
      if (std::abs(left[i]) <= kZeroCoefficient * largest) continue;
      entries.push_back({i, left[i] / triangle_(i, i)});
      budget_.spend(i / 4 + 1);
      left.head(i) -= entries.back().weight * triangle_.col(i).head(i);
    }
    std::ranges::reverse(entries);
    return entries;
  }

 private:
  [[nodiscard]] Eigen::VectorXd along_directions(std::span<const Weighted> predictions) const {
    Eigen::VectorXd along = Eigen::VectorXd::Zero(directions_.rows());
    budget_.spend(predictions.size() * along.size() / 4 + 1);
    for (const auto& [state, weight] : predictions) along += weight * directions_.col(state);
    return along;
  }

  WorkBudget& budget_;
  WorkBudget::Claim memory_;
  Eigen::MatrixXd directions_;  ///< One in each row.
  Eigen::MatrixXd triangle_;    ///< In each column, a test along the directions.
};

/// The core tests' predictions from a belief.
std::vector<Weighted> psr_state(std::span<const BasisTest> core, BeliefView belief) {
  std::vector<Weighted> entries;
  for (u32 i = 0; i < core.size(); ++i) {
    double sum = 0;
    for (const auto& [state, weight] : core[i].predictions)
      sum += weight_of(belief, state) * weight;
    if (sum != 0) entries.push_back({i, sum});
  }
  return entries;
}

LinearDynamics refit(const LinearDynamics& system, std::span<const BasisTest> core,
                     const CoreTestFit& fit, const OwnSystem& own, WorkBudget& budget) {
  WorkBudget::Claim memory(budget);
  memory.add(core.size() * system.states * sizeof(double));
  LinearDynamics psr{static_cast<u32>(core.size()), psr_state(core, system.start), {}};
  std::vector<std::vector<double>> predictions;
  for (const BasisTest& test : core)
    predictions.push_back(to_dense(test.predictions, system.states));
  std::size_t entries = 0;
  for (const std::vector<Update>& updates : system.updates) {
    std::vector<Update>& fitted = psr.updates.emplace_back();
    for (const Update& update : updates) {
      const auto [observation, reward] = own.parts[update.observation];
      fitted.push_back({observation, reward, fit.coefficients(update.weights), {}});
      for (u32 column = 0; column < core.size(); ++column) {
        budget.spend(update.matrix.size() + 1);
        const std::vector<Weighted> rows = fit.coefficients(prepend(update, predictions[column]));
        memory.add(rows.size() * kEntryBytes + (rows.empty() ? 1 : core.size()) * kZeroBytes);
        for (const auto& [row, value] : rows) fitted.back().matrix.push_back({row, column, value});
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
  WorkBudget budget(memory_left(options.max_memory, resident_bytes(model)),
                    reporting_to(options.on_progress));
  const OwnSystem own = own_system(model, options.observe_rewards, Keep::kWritten);
  WorkBudget::Claim memory(budget);
  const LinearDynamics system = matrices_of(own, memory);
  const auto [basis, directions] = test_basis(own, system, budget, memory);
  require(options.drop < basis.size(),
          fmt::format("`drop={}` would leave nothing of {}'s {} core tests. Drop fewer.",
                      options.drop, model.name(), basis.size()));
  const auto core = std::span(basis).first(basis.size() - options.drop);
  const CoreTestFit fit(core, directions, budget);
  require(std::ranges::min(core, {}, &BasisTest::exponent).exponent > kLeastTestExponent,
          fmt::format("{} needs a core test whose probability is below 1e-60, too small to store.",
                      model.name()));

  PsrData psr{refit(system, core, fit, own, budget), {}, options.observe_rewards};
  std::vector<std::vector<Step>> spelled;
  for (u32 i = 0; i < core.size(); ++i) {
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
  for (Opening& opening : data.openings) opening.state = psr_state(core, opening.state);
  return {Model(std::make_shared<ModelData>(std::move(data))), std::move(spelled), basis.size()};
}

}  // namespace tracegap

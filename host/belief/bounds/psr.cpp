#include "tracegap/psr.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/test_basis.hpp"
#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/systems/model/align.hpp"
#include "host/systems/model/model_data.hpp"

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
class Fit {
 public:
  Fit(std::span<const BasisTest> core, std::span<const std::vector<double>> directions,
      Budget& budget)
      : core_(core),
        states_(static_cast<u32>(directions[0].size())),
        size_(std::min(core.size(), directions.size())),
        budget_(budget),
        memory_(budget) {
    memory_.add((states_ + size_) * size_ * sizeof(double));
    by_state_.resize(states_ * size_);
    for (std::size_t i = 0; i < size_; ++i) {
      for (u32 state = 0; state < states_; ++state)
        by_state_[state * size_ + i] = directions[i][state];
    }
    for (const BasisTest& test : core.first(size_))
      triangle_.push_back(along_directions(test.predictions));
  }

  [[nodiscard]] std::vector<Weighted> coefficients(std::span<const Weighted> predictions) const {
    std::vector<Weighted> entries;
    if (predictions.empty()) return entries;
    std::vector<double> left = along_directions(predictions);
    double largest = 0;
    for (const double along : left) largest = std::max(largest, std::abs(along));
    for (auto i = static_cast<u32>(size_); i-- > 0;) {
      if (std::abs(left[i]) <= kZeroCoefficient * largest) continue;
      const double coefficient = left[i] / triangle_[i][i];
      budget_.spend(i / 4 + 1);
      for (u32 j = 0; j < i; ++j) left[j] -= coefficient * triangle_[i][j];
      entries.push_back({i, coefficient});
    }
    std::ranges::reverse(entries);
    return entries;
  }

  /// The core tests' predictions from a belief.
  [[nodiscard]] std::vector<Weighted> state(std::span<const Weighted> belief) const {
    const std::vector<double> weights = to_dense(belief, states_);
    std::vector<Weighted> entries;
    for (u32 i = 0; i < core_.size(); ++i) {
      double sum = 0;
      for (const auto& [state, weight] : core_[i].predictions) sum += weights[state] * weight;
      if (sum != 0) entries.push_back({i, sum});
    }
    return entries;
  }

 private:
  [[nodiscard]] std::vector<double> along_directions(std::span<const Weighted> predictions) const {
    std::vector<double> along(size_);
    budget_.spend(predictions.size() * size_ / 4 + 1);
    for (const auto& [state, weight] : predictions) {
      for (std::size_t i = 0; i < size_; ++i) along[i] += weight * by_state_[state * size_ + i];
    }
    return along;
  }

  std::span<const BasisTest> core_;
  u32 states_;
  std::size_t size_;  ///< The tests that have a direction. The others get no coefficient.
  Budget& budget_;
  Budget::Claim memory_;
  std::vector<double> by_state_;               ///< The directions' entries.
  std::vector<std::vector<double>> triangle_;  ///< Each test along the directions.
};

LinearDynamics refit(const LinearDynamics& system, std::span<const BasisTest> core, const Fit& fit,
                     const OwnSystem& own, Budget& budget) {
  Budget::Claim memory(budget);
  memory.add(core.size() * system.states * sizeof(double));
  LinearDynamics psr{static_cast<u32>(core.size()), fit.state(system.start), {}};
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
  Budget budget(memory_left(options.max_memory, resident_bytes(model)),
                reporting_to(options.on_progress));
  const OwnSystem own = own_system(model, options.observe_rewards, Keep::kWritten);
  Budget::Claim memory(budget);
  const LinearDynamics system = matrices_of(own, memory);
  const auto [basis, directions] = test_basis(own, system, budget, memory);
  require(options.drop < basis.size(),
          fmt::format("`drop={}` would leave nothing of {}'s {} core tests. Drop fewer.",
                      options.drop, model.name(), basis.size()));
  const auto core = std::span(basis).first(basis.size() - options.drop);
  const Fit fit(core, directions, budget);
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
  for (Opening& opening : data.openings) opening.state = fit.state(opening.state);
  return {Model(std::make_shared<ModelData>(std::move(data))), std::move(spelled), basis.size()};
}

}  // namespace tracegap

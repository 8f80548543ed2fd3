#include "host/belief/proof/test_basis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "host/belief/proof/exact_tests.hpp"
#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {
namespace {

using Dense = std::vector<double>;

/// A vector of length 1 that is further than this from the span is surely independent.
constexpr double kIndependent = 1e-9;
/// One that is closer than this may owe its distance to the rounding of the model's entries.
constexpr double kRoundingDistance = 5e-14;
/// A PSR's terms may cancel, and what rounding leaves of 0 is no new direction.
constexpr double kCancelled = 1e-12;
/// A candidate must be further by more than rounding, so that the first of equals is taken.
constexpr double kFurther = 1 + 1e-9;
/// The chance that this many random vectors all miss a direction is negligible.
constexpr std::size_t kProbes = 4;
/// Below this, squared distances that were kept up by subtraction are mostly rounding.
constexpr double kTrustedDistanceSquared = 1e-10;

double dot(std::span<const Weighted> sparse, const Dense& dense) {
  double sum = 0;
  for (const auto& [index, weight] : sparse) sum += weight * dense[index];
  return sum;
}

double dot(const Dense& a, const Dense& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class BasisSearch {
 public:
  BasisSearch(const OwnSystem& own, const LinearDynamics& system, Budget& budget,
              Budget::Claim& kept)
      : own_(own), system_(system), budget_(budget), kept_(kept), memory_(budget) {}

  TestBasis run() && {
    extend(BasisTest::kNoRest);
    take_furthest();
    candidates_.insert(candidates_.end(), std::move_iterator(unlikely_.begin()),
                       std::move_iterator(unlikely_.end()));
    takes_unlikely_ = true;
    if (!unlikely_.empty()) take_furthest();
    if (!is_full() && !has_rounded_numbers(own_.written)) take_faint();
    return {std::move(basis_), std::move(directions_)};
  }

 private:
  struct Candidate {
    BasisTest test;
    double length_squared;
    double distance_squared = 1;  ///< From the span, if it had length 1.

    void come_closer(const Dense& direction, Budget& budget) {
      if (distance_squared < kTrustedDistanceSquared) return;
      budget.spend(test.predictions.size());
      const double along = dot(test.predictions, direction);
      distance_squared -= along * along / length_squared;
    }
  };

  [[nodiscard]] bool is_full() const { return basis_.size() == system_.states; }

  void take_furthest() {
    while (!is_full() && !candidates_.empty()) {
      const std::size_t chosen = furthest();
      const BasisTest& test = candidates_[chosen].test;
      Dense direction = to_dense(test.predictions, system_.states);
      const double length = std::sqrt(dot(direction, direction));
      const double distance = take_off_span(direction);
      if (distance <= kRoundingDistance * length) return;
      if (distance <= kIndependent * length && !is_exactly_independent(test)) return;
      for (double& entry : direction) entry /= distance;
      take(std::move(candidates_[chosen].test));
      candidates_.erase(candidates_.begin() + static_cast<std::ptrdiff_t>(chosen));
      for (Candidate& candidate : candidates_) candidate.come_closer(direction, budget_);
      kept_.add(system_.states * sizeof(double));
      directions_.push_back(std::move(direction));
      extend(static_cast<u32>(basis_.size() - 1));
    }
  }

  /// Where no entry is rounded, whatever is exactly independent belongs to the model.
  void take_faint() {
    for (std::size_t i = 0; i < candidates_.size() && !is_full(); ++i) {
      BasisTest& test = candidates_[i].test;
      if (test.exponent <= kLeastTestExponent || !is_exactly_independent(test)) continue;
      take(std::move(test));
      extend(static_cast<u32>(basis_.size() - 1));
    }
  }

  void take(BasisTest test) {
    kept_.add(sizeof(test) + test.predictions.capacity() * sizeof(Weighted));
    basis_.push_back(std::move(test));
  }

  /// If so, the test must be taken next.
  bool is_exactly_independent(const BasisTest& test) {
    static_assert(ExactTests::kNoRest == BasisTest::kNoRest);
    if (!exact_) exact_.emplace(own_, budget_);
    for (; exact_tests_ < basis_.size(); ++exact_tests_)
      exact_->add(basis_[exact_tests_].first, basis_[exact_tests_].rest, true);
    const bool is_independent = exact_->add(test.first, test.rest);
    if (is_independent) ++exact_tests_;
    return is_independent;
  }

  void extend(u32 rest) {
    const bool is_first = rest == BasisTest::kNoRest;
    const Dense after = is_first ? Dense() : to_dense(basis_[rest].predictions, system_.states);
    for (u32 action = 0; action < system_.updates.size(); ++action) {
      for (const Update& update : system_.updates[action]) {
        std::vector<Weighted> predictions = is_first ? update.weights : prepend(update, after);
        budget_.spend(update.matrix.size() + 1);
        double largest = 0;
        for (const Weighted& entry : predictions)
          largest = std::max(largest, std::abs(entry.weight));
        if (largest == 0) continue;
        const int exponent = std::ilogb(largest);
        double length_squared = 0;
        for (Weighted& entry : predictions) {
          entry.weight = std::ldexp(entry.weight, -exponent);
          length_squared += entry.weight * entry.weight;
        }
        predictions.shrink_to_fit();
        memory_.add(2 * sizeof(Candidate) + predictions.size() * sizeof(Weighted));
        Candidate candidate{{{action, update.observation},
                             rest,
                             std::move(predictions),
                             exponent + (is_first ? 0 : basis_[rest].exponent)},
                            length_squared};
        if (candidate.test.exponent <= kLeastTestExponent && !takes_unlikely_) {
          candidate.distance_squared = 0;
          unlikely_.push_back(std::move(candidate));
          continue;
        }
        for (const Dense& direction : directions_) candidate.come_closer(direction, budget_);
        candidates_.push_back(std::move(candidate));
      }
    }
  }

  /// Returns the length of what is left. The second pass removes the rounding of the first.
  double take_off_span(Dense& vector) const {
    for (int pass = 0; pass < 2; ++pass) {
      for (const Dense& direction : directions_) {
        budget_.spend(vector.size());
        const double along = dot(vector, direction);
        for (std::size_t i = 0; i < vector.size(); ++i) vector[i] -= along * direction[i];
      }
    }
    return std::sqrt(dot(vector, vector));
  }

  /// Of nearly equal ones, the first, which is the shortest test.
  std::size_t furthest() {
    const auto first_of_largest = [&](auto size_of) {
      std::pair<std::size_t, double> best{0, -1};
      for (std::size_t i = 0; i < candidates_.size(); ++i) {
        if (const double size = size_of(candidates_[i]); size > best.second * kFurther)
          best = {i, size};
      }
      return best;
    };
    const auto [index, distance_squared] =
        first_of_largest([](const Candidate& candidate) { return candidate.distance_squared; });
    if (distance_squared >= kTrustedDistanceSquared) return index;

    // Random vectors at right angles to the span measure small distances without cancellation.
    std::array<Dense, kProbes> probes;
    for (Dense& probe : probes) {
      probe.resize(system_.states);
      for (double& entry : probe) entry = static_cast<double>(random_()) * 0x1p-31 - 1;
      take_off_span(probe);
    }
    return first_of_largest([&](const Candidate& candidate) {
             budget_.spend(kProbes * candidate.test.predictions.size());
             double sum = 0;
             for (const Dense& probe : probes)
               sum += std::pow(dot(candidate.test.predictions, probe), 2);
             return sum / candidate.length_squared;
           })
        .first;
  }

  const OwnSystem& own_;
  const LinearDynamics& system_;
  Budget& budget_;
  Budget::Claim& kept_;
  Budget::Claim memory_;
  std::vector<BasisTest> basis_;
  std::vector<Dense> directions_;  ///< Orthonormal, with the span of the basis.
  std::vector<Candidate> candidates_;
  /// Those that a PSR could not store. They wait until no other is left.
  std::vector<Candidate> unlikely_;
  bool takes_unlikely_ = false;
  std::optional<ExactTests> exact_;
  std::size_t exact_tests_ = 0;  ///< How much of the basis it has.
  std::mt19937 random_{1};
};

}  // namespace

std::vector<double> to_dense(std::span<const Weighted> entries, u32 size) {
  Dense dense(size);
  for (const auto& [index, weight] : entries) dense[index] = weight;
  return dense;
}

std::vector<Weighted> prepend(const Update& update, const std::vector<double>& predictions) {
  std::vector<Weighted> before;
  for (auto entry = update.matrix.begin(); entry != update.matrix.end();) {
    const u32 row = entry->row;
    double sum = 0;
    double size = 0;
    for (; entry != update.matrix.end() && entry->row == row; ++entry) {
      sum += entry->value * predictions[entry->column];
      size += std::abs(entry->value * predictions[entry->column]);
    }
    if (std::abs(sum) > kCancelled * size) before.push_back({row, sum});
  }
  return before;
}

std::vector<IndexedStep> steps_of(const std::vector<BasisTest>& basis, u32 test) {
  std::vector<IndexedStep> steps;
  for (; test != BasisTest::kNoRest; test = basis[test].rest) steps.push_back(basis[test].first);
  return steps;
}

LinearDynamics matrices_of(const OwnSystem& own, Budget::Claim& memory) {
  const auto* tables = std::get_if<Dynamics>(&own.system);
  if (tables == nullptr) {
    memory.add(entries_of(own.system) * sizeof(MatrixEntry));
    return std::get<LinearDynamics>(own.system);
  }
  u64 entries = 0;
  for (std::size_t row = 0; row < tables->transitions.size(); ++row) {
    for (const Transition& transition : tables->transitions[row])
      entries += tables->emissions[transition.emission].size();
  }
  // Growing leaves room for as many again, and there is up to a weight for each.
  memory.add(entries * (2 * sizeof(MatrixEntry) + sizeof(Weighted)));
  return as_linear(*tables);
}

TestBasis test_basis(const OwnSystem& own, const LinearDynamics& matrices, Budget& budget,
                     Budget::Claim& memory) {
  return BasisSearch(own, matrices, budget, memory).run();
}

}  // namespace tracegap

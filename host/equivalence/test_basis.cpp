#include "host/equivalence/test_basis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "host/base/checks.hpp"
#include "host/model/accumulator.hpp"

namespace tracegap {
namespace {

using Dense = std::vector<double>;

/// A vector of length 1 that is closer than this to the span is in it.
constexpr double kIndependent = 1e-9;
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
  BasisSearch(const LinearDynamics& system, u64 max_bytes)
      : system_(system), max_bytes_(max_bytes) {}

  std::vector<BasisTest> run(const std::function<void()>& on_progress) && {
    extend(BasisTest::kNoRest);
    while (basis_.size() < system_.states && !candidates_.empty()) {
      if (on_progress) on_progress();
      const std::size_t chosen = furthest();
      Dense direction = to_dense(candidates_[chosen].test.predictions, system_.states);
      const double length = std::sqrt(dot(direction, direction));
      const double distance = take_off_span(direction);
      if (distance <= kIndependent * length) break;
      for (double& entry : direction) entry /= distance;
      basis_.push_back(std::move(candidates_[chosen].test));
      candidates_.erase(candidates_.begin() + static_cast<std::ptrdiff_t>(chosen));
      for (Candidate& candidate : candidates_) candidate.come_closer(direction);
      directions_.push_back(std::move(direction));
      spend(system_.states * sizeof(double));
      extend(static_cast<u32>(basis_.size() - 1));
    }
    return std::move(basis_);
  }

 private:
  struct Candidate {
    BasisTest test;
    double length_squared;
    double distance_squared = 1;  ///< From the span, if it had length 1.

    void come_closer(const Dense& direction) {
      if (distance_squared < kTrustedDistanceSquared) return;
      const double along = dot(test.predictions, direction);
      distance_squared -= along * along / length_squared;
    }
  };

  void spend(u64 bytes) {
    bytes_ += bytes;
    require(bytes_ <= max_bytes_,
            "finding this model's core tests needs more memory than `max_memory` allows. Raise it, "
            "or use a smaller model.");
  }

  void extend(u32 rest) {
    const bool is_first = rest == BasisTest::kNoRest;
    const Dense after = is_first ? Dense() : to_dense(basis_[rest].predictions, system_.states);
    for (u32 action = 0; action < system_.updates.size(); ++action) {
      for (const Update& update : system_.updates[action]) {
        std::vector<Weighted> predictions = is_first ? update.weights : prepend(update, after);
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
        spend(sizeof(Candidate) + predictions.size() * sizeof(Weighted));
        Candidate& candidate =
            candidates_.emplace_back(Candidate{{{action, update.observation},
                                                rest,
                                                std::move(predictions),
                                                exponent + (is_first ? 0 : basis_[rest].exponent)},
                                               length_squared});
        for (const Dense& direction : directions_) candidate.come_closer(direction);
      }
    }
  }

  /// Returns the length of what is left. The second pass removes the rounding of the first.
  double take_off_span(Dense& vector) const {
    for (int pass = 0; pass < 2; ++pass) {
      for (const Dense& direction : directions_) {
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
        if (const double size = size_of(candidates_[i]); size > best.second * (1 + 1e-9))
          best = {i, size};
      }
      return best;
    };
    const auto [index, distance_squared] =
        first_of_largest([](const Candidate& candidate) { return candidate.distance_squared; });
    if (distance_squared >= kTrustedDistanceSquared) return index;

    // Random vectors at right angles to the span measure small distances without cancellation.
    std::array<Dense, 4> probes;
    for (Dense& probe : probes) {
      probe.resize(system_.states);
      for (double& entry : probe) entry = static_cast<double>(random_()) * 0x1p-31 - 1;
      take_off_span(probe);
    }
    return first_of_largest([&](const Candidate& candidate) {
             double sum = 0;
             for (const Dense& probe : probes)
               sum += std::pow(dot(candidate.test.predictions, probe), 2);
             return sum / candidate.length_squared;
           })
        .first;
  }

  const LinearDynamics& system_;
  u64 max_bytes_;
  u64 bytes_ = 0;
  std::vector<BasisTest> basis_;
  std::vector<Dense> directions_;  ///< Orthonormal, with the span of the basis.
  std::vector<Candidate> candidates_;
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
    // A PSR's terms may cancel, and what rounding leaves of 0 is no new direction.
    if (std::abs(sum) > 1e-12 * size) before.push_back({row, sum});
  }
  return before;
}

std::vector<IndexedStep> steps_of(const std::vector<BasisTest>& basis, u32 test) {
  std::vector<IndexedStep> steps;
  for (; test != BasisTest::kNoRest; test = basis[test].rest) steps.push_back(basis[test].first);
  return steps;
}

std::vector<BasisTest> test_basis(const LinearDynamics& system, u64 max_bytes,
                                  const std::function<void()>& on_progress) {
  return BasisSearch(system, max_bytes).run(on_progress);
}

}  // namespace tracegap

#include "host/belief/proof/test_basis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>

#include "host/belief/proof/echelon.hpp"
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

/// Whether any number has so many digits that it was probably rounded to a double.
bool has_rounded_numbers(const Written& written) {
  // Most doubles take 16 or 17 digits, and nine in ten of the rest take 15.
  constexpr u64 kFifteenDigits = 100'000'000'000'000;
  const auto any_is_rounded = [](const auto& rows, auto number) {
    const auto is_rounded = [](double value) {
      return rational_of(value).numerator >= kFifteenDigits;
    };
    return std::ranges::any_of(std::views::iota(std::size_t{0}, rows.size()), [&](std::size_t row) {
      return std::ranges::any_of(rows[row], is_rounded, number);
    });
  };
  return written.is_psr || any_is_rounded(written.tables->transitions, &Transition::probability) ||
         any_is_rounded(written.tables->emissions, &Weighted::weight);
}

/// The search backwards without rounding, on a system's written numbers.
class ExactTests {
 public:
  ExactTests(const OwnSystem& own, WorkBudget& budget)
      : budget_(budget),
        memory_(budget),
        span_(own.written.states, budget),
        actions_(own.actions.size()) {
    ExactSystem<Residue> system(own.system, own.written);
    memory_.add(system.states() * actions_ * sizeof(std::vector<Source>));
    sources_.resize(system.states() * actions_);
    for (u32 state = 0; state < system.states(); ++state) {
      if (system.counts(state)) empty_test_.push_back({state, Residue(1)});
      for (u32 action = 0; action < actions_; ++action) {
        for (const auto& [next, emission, weight] : system.arcs(state, action)) {
          budget.spend(1);
          memory_.add(2 * sizeof(Source));
          sources_[next * actions_ + action].push_back({state, emission, weight});
        }
      }
    }
    for (u32 row = 0; row < system.emissions(); ++row) {
      const auto emission = system.emission(row);
      budget.spend(emission.size());
      memory_.add(sizeof(Residues) + emission.size_bytes());
      std::ranges::sort(emissions_.emplace_back(emission.begin(), emission.end()), {},
                        &SparseEntry<Residue>::index);
    }
  }

  /// Whether the test's predictions are linearly independent of those of the basis. If so, the test
  /// must join the basis before the next call.
  bool is_independent(const BasisTest& test, std::span<const BasisTest> basis) {
    while (tests_.size() < basis.size()) add(basis[tests_.size()], true);
    return add(test, false);
  }

 private:
  struct Source {
    u32 state;
    u32 emission;
    Residue weight;
  };

  bool add(const BasisTest& test, bool anyway) {
    for (const auto& [next, prediction] :
         test.rest == BasisTest::kNoRest ? empty_test_ : tests_[test.rest]) {
      for (const auto& [state, emission, weight] : sources_[next * actions_ + test.first.action]) {
        budget_.spend(1);
        for (const SparseEntry<Residue>& seen : std::ranges::equal_range(
                 emissions_[emission], test.first.observation, {}, &SparseEntry<Residue>::index))
          sums_.add(state, weight * seen.weight * prediction);
      }
    }
    Residues predictions;
    sums_.drain(predictions);
    if (!span_.insert(predictions) && !anyway) return false;
    memory_.add(predictions.capacity() * sizeof(SparseEntry<Residue>));
    tests_.push_back(std::move(predictions));
    return true;
  }

  WorkBudget& budget_;
  WorkBudget::Claim memory_;
  Echelon span_;
  std::size_t actions_;
  std::vector<std::vector<Source>> sources_;  ///< By next state, then action.
  std::vector<Residues> emissions_;           ///< Each is sorted.
  Residues empty_test_;
  std::vector<Residues> tests_;
  SparseSums<SparseEntry<Residue>> sums_;
};

class BasisSearch {
 public:
  BasisSearch(const OwnSystem& own, const LinearDynamics& system, WorkBudget& budget,
              WorkBudget::Claim& kept)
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

    void come_closer(const Dense& direction, WorkBudget& budget) {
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
    if (!exact_) exact_.emplace(own_, budget_);
    return exact_->is_independent(test, basis_);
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
  WorkBudget& budget_;
  WorkBudget::Claim& kept_;
  WorkBudget::Claim memory_;
  std::vector<BasisTest> basis_;
  std::vector<Dense> directions_;  ///< Orthonormal, with the span of the basis.
  std::vector<Candidate> candidates_;
  /// Those that a PSR could not store. They wait until no other is left.
  std::vector<Candidate> unlikely_;
  bool takes_unlikely_ = false;
  std::optional<ExactTests> exact_;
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

LinearDynamics matrices_of(const OwnSystem& own, WorkBudget::Claim& memory) {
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

TestBasis test_basis(const OwnSystem& own, const LinearDynamics& matrices, WorkBudget& budget,
                     WorkBudget::Claim& memory) {
  return BasisSearch(own, matrices, budget, memory).run();
}

}  // namespace tracegap

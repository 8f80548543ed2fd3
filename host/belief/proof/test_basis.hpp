// The search backwards: tests whose prediction vectors span those of all tests.
#pragma once

#include <vector>

#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/align.hpp"

namespace tracegap {

/// A test, as its first step and the rest.
struct BasisTest {
  static constexpr u32 kNoRest = ~u32{0};

  IndexedStep first;
  u32 rest;  ///< An earlier test of the basis.
  /// The test's probability from each state is 2^exponent times this, whose length is near 1.
  std::vector<Weighted> predictions;
  int exponent;
};

/// A PSR's file cannot hold a core test whose probability is below 2 to this power.
inline constexpr int kLeastTestExponent = -200;

struct TestBasis {
  std::vector<BasisTest> tests;
  /// Orthonormal, and each with the span of the tests up to its own. The last tests have none where
  /// they are independent by less than a double can show.
  std::vector<std::vector<double>> directions;
};

/// The system as matrices. Throws as the claim does.
LinearDynamics matrices_of(const OwnSystem& own, WorkBudget::Claim& memory);

/// Always takes the one-step extension that is furthest from those it has, which keeps the basis
/// well conditioned. Where that is too close to call, it asks the system's written numbers. The
/// claim takes on the result's memory.
TestBasis test_basis(const OwnSystem& own, const LinearDynamics& matrices, WorkBudget& budget,
                     WorkBudget::Claim& memory);

std::vector<IndexedStep> steps_of(const std::vector<BasisTest>& basis, u32 test);

/// The predictions of the update's step followed by a test, from those of the test.
std::vector<Weighted> prepend(const Update& update, const std::vector<double>& predictions);

std::vector<double> to_dense(std::span<const Weighted> entries, u32 size);

}  // namespace tracegap

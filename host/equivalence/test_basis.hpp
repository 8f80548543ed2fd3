// The search backwards: tests whose prediction vectors span those of all tests.
#pragma once

#include <functional>
#include <vector>

#include "host/model/linear.hpp"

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

/// Always takes the one-step extension that is furthest from those it has, which keeps the basis
/// well conditioned. Throws `Error` if it would pass `max_bytes`.
std::vector<BasisTest> test_basis(const LinearDynamics& system, u64 max_bytes,
                                  const std::function<void()>& on_progress = {});

std::vector<IndexedStep> steps_of(const std::vector<BasisTest>& basis, u32 test);

/// The predictions of the update's step followed by a test, from those of the test.
std::vector<Weighted> prepend(const Update& update, const std::vector<double>& predictions);

std::vector<double> to_dense(std::span<const Weighted> entries, u32 size);

}  // namespace tracegap

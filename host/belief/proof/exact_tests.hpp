#pragma once

#include <vector>

#include "host/belief/proof/echelon.hpp"

namespace tracegap {

/// The search backwards without rounding: whether a test's predictions from the states are linearly
/// independent of those of the tests so far.
class ExactTests {
 public:
  static constexpr u32 kNoRest = ~u32{0};

  /// The system must have kept its written numbers.
  ExactTests(const OwnSystem& own, Budget& budget);

  /// Takes the test that is `first` followed by an earlier one. It is kept, and numbered, if it is
  /// independent or `anyway`. Returns whether it is independent.
  bool add(const IndexedStep& first, u32 rest, bool anyway = false);

 private:
  struct Source {
    u32 state;
    u32 emission;
    Residue weight;
  };

  Budget& budget_;
  Budget::Claim memory_;
  ExactSystem<Residue> system_;
  Echelon span_;
  std::vector<std::vector<Source>> sources_;  ///< By next state, then action.
  std::vector<Residues> emissions_;           ///< Each is sorted.
  Residues empty_test_;
  std::vector<Residues> tests_;
  TermSums<Residue> sums_;
};

/// Whether any number has so many digits that it was probably rounded to a double.
bool has_rounded_numbers(const Written& written);

}  // namespace tracegap

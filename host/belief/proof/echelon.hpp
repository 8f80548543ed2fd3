#pragma once

#include <span>
#include <vector>

#include "host/belief/proof/exact_system.hpp"
#include "host/belief/proof/residue.hpp"
#include "host/belief/proof/work_budget.hpp"

namespace tracegap {

using Residues = std::vector<SparseEntry<Residue>>;

/// The span of sparse vectors, decided without rounding.
class Echelon {
 public:
  Echelon(u32 dimension, WorkBudget& budget);

  /// Adds the vector unless it is in the span already, and returns whether it did. Its terms may be
  /// in any order, and share an index.
  bool insert(std::span<const SparseEntry<Residue>> vector);

 private:
  struct Coordinate {
    /// If it is a pivot, what one unit of it is equal to in later coordinates, given the span.
    Residues rest;
    Residue work;
    /// A random vector at right angles to the span as it was. What is at right angles to this lies
    /// in that span, which spares most vectors their elimination.
    Residue normal;
    bool is_pivot = false;
    bool is_waiting = false;
  };

  void add(u32 index, const Residue& weight);
  void renew_normal();

  WorkBudget& budget_;
  WorkBudget::Claim memory_;
  std::vector<Coordinate> coordinates_;
  std::vector<u32> waiting_;  ///< A heap of the coordinates that have `work`, least first.
  u64 stored_ = 0;
  u64 wasted_ = 0;  ///< The work on vectors in the span, since the normal was renewed.
};

}  // namespace tracegap

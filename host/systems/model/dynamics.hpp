// The core model, without names.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <unordered_map>
#include <vector>

#include "host/systems/model/rows.hpp"
#include "kernels/weighted.hpp"

namespace tracegap {

/// Sorts by key, and adds up the weights of the entries that share one.
template <class Entry, class Key>
void consolidate(std::vector<Entry>& entries, Key key, double Entry::* weight) {
  if (!std::ranges::is_sorted(entries, {}, key)) std::ranges::stable_sort(entries, {}, key);
  std::size_t kept = 0;
  for (const Entry& entry : entries) {
    if (kept > 0 && key(entries[kept - 1]) == key(entry)) {
      entries[kept - 1].*weight += entry.*weight;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
}

/// Sorts by index, and adds up the entries that share one.
void consolidate(std::vector<Weighted>& entries);

/// Scales the weights to sum to 1.
template <class Entry = Weighted>
void normalise(std::vector<Entry>& entries, double Entry::* weight = &Weighted::weight) {
  double sum = 0;
  for (const Entry& entry : entries) sum += entry.*weight;
  for (Entry& entry : entries) entry.*weight /= sum;
}

/// Sparse vectors, each distinct one stored once.
class RowPool {
 public:
  u32 intern(std::span<const Weighted> row);

  [[nodiscard]] const Rows<Weighted>& rows() const { return rows_; }

 private:
  Rows<Weighted> rows_;
  struct Bucket {
    u32 hash;
    u32 row_after;  ///< One more than the row, or 0.
  };
  std::vector<Bucket> buckets_ = std::vector<Bucket>(16);
};

struct Transition {
  u32 next;
  u32 emission;  ///< A row of `Dynamics::emissions`.
  u32 reward;    ///< A row of `ModelData::rewards`.
  double probability;
};

/// The joint law of (next state, observation) given (state, action). Each transition has its own
/// distribution of observations, so any joint law fits; transitions share the distributions that
/// are equal, so a POMDP takes no more room than its T and O. Only positive probabilities are
/// stored, in the order of their indices.
struct Dynamics {
  u32 states = 0;
  u32 actions = 0;
  std::vector<Weighted> start;
  Rows<Transition> transitions;  ///< By state, then action.
  Rows<Weighted> emissions;

  [[nodiscard]] std::span<const Transition> from(u32 state, u32 action) const {
    return transitions[std::size_t{state} * actions + action];
  }
};

struct IndexedStep {
  u32 action;
  u32 observation;

  bool operator==(const IndexedStep&) const = default;
};

}  // namespace tracegap

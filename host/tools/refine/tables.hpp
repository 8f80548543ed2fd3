// A model as the distributions that can be re-estimated one by one.
#pragma once

#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "host/core/hashing.hpp"
#include "host/systems/model/dynamics.hpp"

namespace tracegap::refining {

inline constexpr u32 kNone = ~u32{0};

/// Each begins with a step of the action `Tables::reset()`.
using EpisodeTraces = Rows<IndexedStep>;

/// Unlike the standard distributions, it draws the same with every library.
class Random {
 public:
  explicit Random(u64 seed) : seed_(seed) {}

  /// Above 0 and below 1.
  double uniform() { return (static_cast<double>(hashed(seed_, drawn_++) >> 12) + 0.5) * 0x1p-52; }
  double exponential() { return -std::log(uniform()); }

 private:
  u64 seed_;
  u64 drawn_ = 0;
};

struct Entry {
  /// `kNone` in a row of emissions.
  u32 next;
  /// `kNone` where a row of emissions draws it.
  u32 symbol;
  double probability;
  /// How often the latest episodes are expected to have taken it.
  double count = 0;
};

inline std::pair<u32, u32> outcome_of(const Entry& entry) {
  return {entry.next, entry.symbol};
}

struct FittedRow {
  /// By next state, then symbol.
  std::vector<Entry> entries;
  /// If not, it is as the given model has it.
  bool is_free = false;

  [[nodiscard]] double visits() const;
  [[nodiscard]] double probability_of(const Entry& outcome) const;
  /// Also adds up the entries that have one outcome.
  void normalise();
};

/// What an observation depends on. A model keeps its kind, so that its format can hold the result.
enum class Emission { kJoint, kByState, kByArrival };

/// Row 0 is the start. Then each state has a row of transitions for each action, and its emissions.
struct Tables {
  u32 actions = 0;
  u32 symbols = 0;
  Emission emission = Emission::kJoint;
  /// If not, the reset shows symbol 0.
  bool shows_at_reset = false;
  /// For each state, the given model's state that it is or was split from.
  std::vector<u32> origins{};
  std::vector<FittedRow> rows{};

  [[nodiscard]] u32 states() const { return static_cast<u32>(origins.size()); }
  /// The action that leads from state 0 to the start.
  [[nodiscard]] u32 reset() const { return actions; }
  [[nodiscard]] u32 rows_per_state() const {
    if (emission == Emission::kJoint) return actions;
    return actions + (emission == Emission::kByState ? 1 : actions + (shows_at_reset ? 1 : 0));
  }
  /// Whether the action's rows of transitions draw the symbol too.
  [[nodiscard]] bool is_joint(u32 action) const {
    return emission == Emission::kJoint || (action == reset() && !shows_at_reset);
  }

  [[nodiscard]] u32 row_at(u32 state, u32 slot) const {
    return 1 + state * rows_per_state() + slot;
  }
  [[nodiscard]] u32 transition_row(u32 state, u32 action) const {
    return action == reset() ? 0 : row_at(state, action);
  }
  [[nodiscard]] u32 emission_row(u32 next, u32 action) const {
    return row_at(next, actions + (emission == Emission::kByState ? 0 : action));
  }

  /// These take any row but the start.
  [[nodiscard]] u32 state_of(u32 row) const { return (row - 1) / rows_per_state(); }
  [[nodiscard]] u32 slot_of(u32 row) const { return (row - 1) % rows_per_state(); }

  [[nodiscard]] bool holds_emissions(u32 row) const { return row > 0 && slot_of(row) >= actions; }
  /// The given model's row that this one stems from.
  [[nodiscard]] u32 origin_of(u32 row) const {
    return row == 0 ? 0 : row_at(origins[state_of(row)], slot_of(row));
  }
  /// How many outcomes the row could have.
  [[nodiscard]] double width_of(u32 row) const;
  [[nodiscard]] std::size_t free_rows() const;
};

/// Dense and free, with the shape's actions, symbols and kind.
Tables random_tables(Tables shape, u32 states, Random& random);

}  // namespace tracegap::refining

// Two models' tables side by side, and the rows in which they differ.
#pragma once

#include <compare>
#include <optional>

#include "host/systems/model/align.hpp"
#include "host/systems/model/row_pairs.hpp"
#include "tracegap/diff.hpp"

namespace tracegap::explanation {

/// One distribution of a model. What it does not depend on is `kEvery`.
struct ModelRow {
  static constexpr u32 kEvery = ~u32{0};

  ChangedEntry::Table table;
  u32 state = kEvery;
  u32 action = kEvery;
  u32 next = kEvery;

  auto operator<=>(const ModelRow&) const = default;
};

/// For each of the second model's states, the first's of that name, if they all pair off. Where
/// one only numbers its states, they pair by position.
std::optional<std::vector<u32>> pair_states(const Model& first, const Model& second);

/// Everything is in the first model's order of states. What it is given must outlive it.
class PairedTables {
 public:
  PairedTables(const Model& first, const Model& second, const AlignedPair& pair,
               const Matching& matching, const std::vector<u32>& as_first);
  PairedTables(const PairedTables&) = delete;
  PairedTables& operator=(const PairedTables&) = delete;

  [[nodiscard]] const AlignedPair& pair() const { return pair_; }
  [[nodiscard]] const Dynamics& operator[](std::size_t side) const { return *sides_[side]; }
  [[nodiscard]] const std::vector<ModelRow>& changed_rows() const { return changed_; }
  /// The row's entries that differ. Their `share` is their part of the row's change.
  [[nodiscard]] std::vector<ChangedEntry> entries(const ModelRow& row) const;
  [[nodiscard]] std::size_t count_entries(const ModelRow& row) const;

  /// The rows that a step draws from, if they differ. At reset there is only the first.
  [[nodiscard]] std::optional<ModelRow> changed_transitions(u32 state, u32 action) const;
  [[nodiscard]] std::optional<ModelRow> changed_observations(u32 state, u32 action,
                                                             const Transition& first,
                                                             const Transition& second) const;

  /// One side's tables, with this row taken from the other.
  [[nodiscard]] Dynamics with_others_row(std::size_t side, const ModelRow& row) const;

  /// The extra state that a reset step leaves.
  [[nodiscard]] bool is_reset(u32 state) const {
    return pair_.reset_step && state + 1 == sides_[0]->states;
  }

 private:
  static constexpr u32 kNone = ~u32{0};
  static constexpr u32 kSeveral = kNone - 1;

  /// Calls `visit(index, first, second)` for each entry that differs. At reset the index is the
  /// state in its high half and the observation in its low one.
  template <class Visit>
  void for_each_change(const ModelRow& row, Visit visit) const;
  void find_arrivals(std::size_t side, const Model& model, const std::vector<u32>& as_first,
                     const std::vector<u32>& actions, bool with_rewards);
  void find_changes();
  [[nodiscard]] std::span<const Weighted> emission(std::size_t side, u32 index) const;
  [[nodiscard]] std::span<const Weighted> emission(std::size_t side, const ModelRow& row) const;
  [[nodiscard]] bool emissions_differ(u32 first, u32 second) const;
  [[nodiscard]] bool goes_by_arrival(u32 next, u32 action) const;

  const Symbols& states_;
  const AlignedPair& pair_;
  Dynamics reordered_;
  std::array<const Dynamics*, 2> sides_;
  /// By next state and action: the one emission there, `kNone` or `kSeveral`.
  std::array<std::vector<u32>, 2> arrivals_;
  std::vector<ModelRow> changed_;
  std::vector<bool> transitions_differ_;
  mutable EmissionPairCache emissions_differ_;
};

}  // namespace tracegap::explanation

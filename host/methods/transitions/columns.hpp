#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/systems/live/episode.hpp"

namespace tracegap::transitions {

using Kind = live::Quantity::Kind;

/// What the critics see of a transition: first its context, and then what each field showed.
struct Columns {
  static constexpr u32 kStep = 0;
  static constexpr u32 kFirstAction = 1;
  /// Of a measure that a field does not have.
  static constexpr u32 kAbsent = 0;

  struct Column {
    /// As a rule's conditions have it. Empty for one that no condition may read.
    std::string name;
    Kind kind;
  };

  /// Something that a step shows, and that may differ.
  struct Outcome {
    live::Quantity quantity;
    /// In an episode's row.
    std::size_t place;
    u32 value = kAbsent;
    u32 change = kAbsent;
    u32 residual = kAbsent;
    u32 residual_size = kAbsent;
    /// Of an observation's numbers, in the context. A name has its previous value for a last
    /// change.
    u32 before = kAbsent;
    u32 last_change = kAbsent;

    [[nodiscard]] u32 column(Measure measure) const;
  };

  explicit Columns(const live::RowLayout& layout);

  std::vector<Column> all;
  /// The first so many are the context.
  u32 context = 0;
  u32 previous_action = kAbsent;
  /// The observation's quantities, and then the reward, the ending and the mask.
  std::vector<Outcome> fields;

  [[nodiscard]] u32 observed() const { return static_cast<u32>(fields.size() - 3); }
  [[nodiscard]] u32 reward() const { return observed(); }
  [[nodiscard]] u32 ending() const { return observed() + 1; }
  [[nodiscard]] u32 mask() const { return observed() + 2; }
  /// What a field may depend on without itself differing. A reward, an ending or a mask may follow
  /// from the observation that comes with it.
  [[nodiscard]] std::vector<u32> causes_of(u32 field, bool with_history) const;
  /// Whether it is of the step before.
  [[nodiscard]] bool is_of_history(u32 column) const;
};

}  // namespace tracegap::transitions

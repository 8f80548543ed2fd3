// Tables written by rules with wildcards, where the last write to a cell wins. Cassandra's format
// and our JSON both give a model in this way.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "host/core/location.hpp"
#include "host/io/text/rounding.hpp"

namespace tracegap::formats {

inline constexpr u32 kWildcard = 0xffffff;

/// Picks rows of T, O or R. A field that a table does not have is a wildcard.
struct RowKey {
  u32 action = kWildcard;
  u32 state = kWildcard;
  u32 next = kWildcard;
};

struct TableRule {
  /// An identity puts a 1 in the column of the row's state, or of its next state. A reset copies
  /// the start.
  enum Kind : unsigned char { kCells, kRow, kStateIdentity, kNextIdentity, kReset };

  Kind kind = kCells;
  Digits digits = kUnrounded;
  u32 line = 0;
  double value = 0;
  u32 column = kWildcard;
  u32 previous = 0;  ///< The table links it to the rule before it with the same key.
};

/// A row holds `fill`, except in `cells`.
struct ResolvedRow {
  double fill = 0;
  std::vector<Weighted> cells{};  ///< Sorted. They may hold zeros.
  u32 line = 0;                   ///< Of the last rule, or 0 if there was none.
  Digits digits{};                ///< Of the rules that it was made from.
};

/// Rules are recorded, not carried out, so `T: * : * : * 0` costs no more than any other line.
class RuleTable {
 public:
  /// `row` has the nonzero entries of a rule of the kind `kRow`.
  void add(RowKey key, TableRule rule, std::span<const Weighted> row = {});

  [[nodiscard]] bool has_rules() const { return rules_.size() > 1; }
  [[nodiscard]] bool depends_on_state() const;

  /// `key` has a wildcard only in fields that no rule has set. The result lasts until the next
  /// call.
  const ResolvedRow& resolve(RowKey key, const ResolvedRow& start, const Location& file);

 private:
  /// A mix of wildcards, as a mask to lay over a packed key. The next row mostly has the same
  /// look-up.
  struct Pattern {
    u64 mask;
    u64 last_key;
    u32 last_rule;
  };

  std::vector<TableRule> rules_{TableRule{.digits = {}}};
  std::unordered_map<u64, u32> latest_;
  std::vector<Pattern> patterns_;
  Rows<Weighted> rows_;
  ResolvedRow resolved_;
  std::size_t work_ = 0;
};

/// What a file says, before its wildcards and overrides are worked out.
struct ModelRules {
  /// All but its tables. An MDP has no observations.
  ModelData model;
  /// With no cells, it is uniform.
  ResolvedRow start{};
  RuleTable transitions{};
  RuleTable emissions{};
  RuleTable rewards{};
  bool costs = false;
  /// If so, its rows have been checked, and messages use its words.
  bool is_json = false;
  u32 last_line = 0;
};

/// Throws `InputError`.
ModelData build_model(ModelRules rules);

/// Sorts by index, and keeps only the first entry that has each.
void keep_first_writes(std::vector<Weighted>& cells);

}  // namespace tracegap::formats

// A table written by statements with wildcards, where the last write to a cell wins.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "host/io/text/row_sums.hpp"
#include "host/systems/model/dynamics.hpp"

namespace tracegap::formats {

inline constexpr u32 kWildcard = 0xffffff;

/// Picks rows of T, O or R. A field that a table does not have is a wildcard.
struct RowKey {
  u32 action = kWildcard;
  u32 state = kWildcard;
  u32 next = kWildcard;
};

/// A row holds `fill`, except in `cells`.
struct ResolvedRow {
  double fill = 0;
  std::vector<Weighted> cells;  ///< Sorted. They may hold zeros.
  u32 line = 0;                 ///< Of the last write, or 0 if there was none.
  Digits digits{};              ///< Of the writes that it was made from.
};

/// Writes are recorded, not carried out, so `T: * : * : * 0` costs no more than any other line.
class RuleTable {
 public:
  void set_cell(RowKey key, u32 column, double value, u32 line, Digits digits);
  void fill(RowKey key, double value, u32 line);
  void set_row(RowKey key, std::span<const Weighted> nonzero, u32 line, Digits digits);
  /// Puts a 1 in the column of the row's state: the next state, if `by_next`.
  void set_identity(RowKey key, bool by_next, u32 line);
  /// Makes the rows copies of what `define_reset` is given, before or after this call.
  void set_reset(RowKey key, u32 line);
  void define_reset(std::vector<Weighted> row, Digits digits) {
    reset_row_ = std::move(row);
    reset_digits_ = digits;
  }

  [[nodiscard]] bool has_writes() const { return writes_.size() > 1; }
  [[nodiscard]] bool depends_on_state() const;

  /// `key` has a wildcard only in fields that no write has set. The result lasts until the next
  /// call.
  const ResolvedRow& resolve(RowKey key);

  /// The writes that `resolve` has gone through so far.
  [[nodiscard]] std::size_t work() const { return work_; }

 private:
  enum class Kind : unsigned char { kCell, kFill, kRow, kStateIdentity, kNextIdentity, kReset };

  struct Write {
    Kind kind;
    Digits digits;
    u32 line;
    u32 index;     ///< A column, or a row of `rows_`.
    u32 previous;  ///< The write before it with the same key, or 0.
    double value;
  };

  /// A mix of wildcards, as a mask to lay over a packed key. The next row mostly has the same
  /// look-up.
  struct Pattern {
    u64 mask;
    u64 last_key;
    u32 last_write;
  };

  void record(RowKey key, Write write);
  void apply_whole_row(const Write& write, RowKey key);

  std::vector<Write> writes_{Write{Kind::kFill, {}, 0, 0, 0, 0}};
  std::unordered_map<u64, u32> latest_;
  std::vector<Pattern> patterns_;
  Rows<Weighted> rows_;
  std::vector<Weighted> reset_row_;
  Digits reset_digits_;
  ResolvedRow resolved_;
  std::size_t work_ = 0;
};

}  // namespace tracegap::formats

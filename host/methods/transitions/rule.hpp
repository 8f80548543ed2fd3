// A `TransitionRule` in terms of a table's columns, and how it is tried on pairs.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "host/methods/transitions/features.hpp"
#include "host/methods/transitions/pair_bets.hpp"
#include "host/stats/portfolio.hpp"
#include "tracegap/transitions.hpp"

namespace tracegap::transitions {

/// Fewer episodes of a side in a rule's region say nothing of what it does there.
inline constexpr std::size_t kLeastEpisodesOnASide = 8;

struct Bound {
  static constexpr float kNone = std::numeric_limits<float>::infinity();

  u32 column;
  float low = -kNone;
  float high = kNone;

  [[nodiscard]] bool holds(const float* row) const {
    return row[column] >= low && row[column] <= high;
  }
};

struct Rule {
  u32 field;
  Measure measure;
  Bound event;
  std::vector<Bound> where{};
  bool favours_first = true;

  /// A rule is of resets or of steps, never of both.
  [[nodiscard]] bool is_of_resets() const {
    return std::ranges::any_of(
        where, [](const Bound& bound) { return bound.column == Columns::kStep && bound.high < 1; });
  }
  [[nodiscard]] bool applies(const float* row) const {
    return std::ranges::all_of(where, [&](const Bound& bound) { return bound.holds(row); }) &&
           (row[Columns::kStep] > 0 || is_of_resets());
  }
  [[nodiscard]] u32 favoured_side() const { return favours_first ? 0 : 1; }
};

/// Pairs that a rule is sought in, or described from.
struct Sample : PairTable {
  Sample(const Features& its_features, std::vector<SharedPair> its_pairs, u64 seed)
      : PairTable(its_features.describe(std::move(its_pairs), seed)),
        features(its_features),
        clean(features.describe(transitions, std::nullopt)) {}

  Features features;
  /// The table without the noise.
  CellTable clean;

  [[nodiscard]] const Columns& columns() const { return features.columns(); }
  [[nodiscard]] const EpisodePair& pair(u32 row) const { return *pairs[pair_index(row)]; }
  [[nodiscard]] double shows(u32 row, const Bound& event) const {
    return event.holds(table[row]) ? 1 : 0;
  }
  [[nodiscard]] RowList rows_of(const Rule& rule) const;
  /// Those of the rows that lie within the bound, and then the others.
  [[nodiscard]] std::array<RowList, 2> split(const RowList& rows, const Bound& bound) const;
};

/// Bets on one rule, on pairs that had no part in choosing it.
class RuleCheck {
 public:
  /// It keeps pairs that the rule applies to, up to so many transitions.
  RuleCheck(Rule its_rule, std::size_t most_transitions)
      : rule(std::move(its_rule)), room_(most_transitions) {
    portfolio_.enrol(stats::Bet::kRule);
  }

  void read(const PairTable& table);
  [[nodiscard]] double p_value() const { return portfolio_.p_value(); }

  Rule rule;
  u64 pairs = 0;
  /// By side: the transitions that met the conditions, and those of them that showed the event.
  std::array<u64, 2> reached{};
  std::array<u64, 2> matched{};
  /// The episodes that those transitions came from.
  std::array<u64, 2> episodes{};
  std::vector<SharedPair> kept;

 private:
  std::size_t room_;
  PairBets bets_;
  stats::Portfolio portfolio_;
  /// The sums of the gaps' squares and fourth powers.
  double squares_ = 0;
  double fourths_ = 0;
};

/// Without testers.
TransitionRule by_names(const Rule& rule, const Columns& columns);
/// Throws `Error` if it names what these systems do not have.
Rule by_columns(const TransitionRule& rule, const Columns& columns);

}  // namespace tracegap::transitions

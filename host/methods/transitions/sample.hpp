#pragma once

#include <array>
#include <span>
#include <vector>

#include "host/methods/transitions/features.hpp"
#include "host/methods/transitions/rule.hpp"

namespace tracegap::transitions {

using Rows = std::vector<u32>;

/// Pairs that a rule is sought in, or described from.
class Sample {
 public:
  Sample(const Features& features, std::vector<SharedPair> pairs, u64 seed)
      : features_(features),
        described_(features.describe(std::move(pairs), seed)),
        clean_(features.describe(described_.transitions, std::nullopt)) {
    for (u32 episode = 0; episode + 1 < described_.starts.size(); ++episode)
      episodes_.resize(described_.starts[episode + 1], episode);
  }

  [[nodiscard]] const Features& features() const { return features_; }
  [[nodiscard]] const Columns& columns() const { return features_.columns(); }
  /// As the critics see it, and without the noise.
  [[nodiscard]] const Table& table() const { return described_.table; }
  [[nodiscard]] const Table& clean() const { return clean_; }
  [[nodiscard]] const Transition& transition(u32 row) const { return described_.transitions[row]; }
  [[nodiscard]] u32 side(u32 row) const { return episodes_[row] % 2; }
  [[nodiscard]] u32 pair_index(u32 row) const { return episodes_[row] / 2; }
  [[nodiscard]] const EpisodePair& pair(u32 row) const {
    return *described_.pairs[pair_index(row)];
  }
  [[nodiscard]] const std::vector<SharedPair>& pairs() const { return described_.pairs; }

  [[nodiscard]] Rows rows_of(const Rule& rule) const {
    Rows rows;
    for (u32 row = 0; row < table().size(); ++row) {
      if (rule.applies(table()[row])) rows.push_back(row);
    }
    return rows;
  }

  /// Those of the rows that lie within the bound, and then the others.
  [[nodiscard]] std::array<Rows, 2> split(std::span<const u32> rows, const Bound& bound) const {
    std::array<Rows, 2> parts;
    for (const u32 row : rows) parts[bound.holds(table()[row]) ? 0 : 1].push_back(row);
    return parts;
  }

 private:
  Features features_;
  Described described_;
  Table clean_;
  std::vector<u32> episodes_;
};

/// At most so many, evenly spaced.
inline Rows thinned(const Rows& rows, std::size_t most) {
  if (rows.size() <= most) return rows;
  Rows some(most);
  for (std::size_t i = 0; i < most; ++i) some[i] = rows[i * rows.size() / most];
  return some;
}

}  // namespace tracegap::transitions

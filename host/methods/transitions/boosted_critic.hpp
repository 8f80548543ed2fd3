#pragma once

#include <array>
#include <optional>

#include "host/methods/transitions/boosted_trees.hpp"
#include "host/methods/transitions/features.hpp"
#include "host/methods/transitions/reservoir.hpp"

namespace tracegap::transitions {

/// Boosted trees that guess which side made a transition. Rare kinds would drown among the rest, so
/// each has a critic of its own.
class BoostedCritic {
 public:
  enum class Stratum { kSteps, kResets, kEndings, kSurprises };
  /// An episode's scores: the sum of all its logits, and of only the sure ones.
  using Gaps = std::array<double, 2>;

  BoostedCritic(Stratum stratum, std::size_t row_width, std::size_t capacity, u64 seed)
      : stratum_(stratum), sample_(row_width, capacity, seed) {}

  /// For each pair, the first episode's scores less the second's. Threads may call it together.
  [[nodiscard]] std::vector<Gaps> gaps(const Described& pairs, const Features& features) const;
  void remember(const Described& pairs, const Features& features);
  void train(const Features& features, u64 seed);
  /// Adds to each field how much the trees rest on it.
  void blame(const Columns& columns, std::span<double> by_field) const;

  [[nodiscard]] const Reservoir& sample() const { return sample_; }

 private:
  [[nodiscard]] bool reads(const Described& pairs, u32 row, const Features& features) const;

  Stratum stratum_;
  Reservoir sample_;
  std::optional<BoostedTrees> trees_;
};

}  // namespace tracegap::transitions

#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "host/methods/transitions/features.hpp"

namespace tracegap::transitions {

/// Looks for a field whose residual, or the size of it, leans one way on one side: everywhere, or
/// in step with the state or the action. A wrong constant does that, too faintly for trees to see
/// under noise. It learns after each pair, from whole pairs, so long episodes cannot mislead it.
class MomentCritic {
 public:
  explicit MomentCritic(const Features& features);

  /// Scores a pair, first episode less second, and only then learns from it.
  double gap_and_learn(const Described& pairs, std::size_t pair, const Features& features);
  /// Adds a transition's part of each of the `size` moments.
  void add_products(const float* row, const Features& features, float* products) const;
  [[nodiscard]] std::size_t size() const { return moments_.size(); }

  /// Adds to each field what it has contributed to the gaps.
  void blame(std::span<double> by_field) const;

 private:
  struct Signal {
    u32 field;
    u32 column;
    /// Those that it is multiplied by, beside the shared ones.
    u32 own_value;
    u32 own_change;
    double earned = 0;
  };
  struct Factor {
    u32 column;
    /// Of a listed action, if it is the indicator of one.
    std::optional<float> action{};
  };
  struct Moment {
    double sum = 0;
    double squares = 0;
  };

  std::vector<Signal> signals_;
  std::vector<Factor> factors_;
  /// By side. One running sum would leave a residue of rounding that leans the same way each time.
  std::array<std::vector<float>, 2> products_;
  std::vector<Moment> moments_;
  double pairs_ = 0;
};

}  // namespace tracegap::transitions

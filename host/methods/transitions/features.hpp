#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "host/core/hashing.hpp"
#include "host/methods/transitions/columns.hpp"
#include "host/methods/transitions/smooth_model.hpp"
#include "host/methods/transitions/table.hpp"

namespace tracegap::transitions {

using live::EpisodePair;
using SharedPair = std::shared_ptr<const EpisodePair>;

std::vector<SharedPair> shared(std::vector<EpisodePair> pairs);

/// The transitions of some pairs: of the first pair's first episode, then of its second, and so on.
struct PairTable {
  std::vector<SharedPair> pairs;
  std::vector<TransitionView> transitions{};
  /// For each row, its episode; and for each episode, its first row.
  std::vector<u32> episodes{};
  std::vector<u32> starts{0};
  CellTable table{};

  [[nodiscard]] u32 begin(std::size_t pair, u32 side) const { return starts[2 * pair + side]; }
  [[nodiscard]] u32 end(std::size_t pair, u32 side) const { return starts[2 * pair + side + 1]; }
  [[nodiscard]] u32 pair_index(u32 row) const { return episodes[row] / 2; }
  [[nodiscard]] u32 side(u32 row) const { return episodes[row] % 2; }
  [[nodiscard]] int sign(u32 row) const { return side(row) == 0 ? 1 : -1; }
};

/// Turns transitions into rows. Real numbers get noise of the size of the tolerance, so that a
/// critic cannot tell the sides by their rounding. It never looks at the side.
class Features {
 public:
  /// Noise is never more than so many tolerances.
  static constexpr double kMostNoise = 3.5;
  static constexpr std::size_t kStepsToFit = 3000;

  /// What is usual in a column.
  struct Scale {
    float centre = 0;
    float per_unit = 0;

    /// In deviations, and at most `limit` of them.
    [[nodiscard]] float standardised(float cell, float limit) const {
      return std::clamp((cell - centre) * per_unit, -limit, limit);
    }
  };

  Features(live::RowLayout layout, live::Tolerance tolerance);

  /// With the smooth model and the scales of a sample of the steps, on both sides or only the
  /// first. The model reads the last change too if it may, and if state is hidden.
  [[nodiscard]] Features fitted_to(const std::vector<SharedPair>& pairs, u32 sides = 2,
                                   bool may_look_back = true) const;
  /// With a reference's misses for residuals, in place of the smooth model's.
  [[nodiscard]] Features by_reference() const;
  [[nodiscard]] bool is_by_reference() const { return is_by_reference_; }
  /// Multiplies the noise in a field.
  void blur(u32 field, double factor) { blurs_[field] *= factor; }

  [[nodiscard]] const live::RowLayout& layout() const { return layout_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const Scale& scale(u32 column) const { return scales_[column]; }
  /// Of a field whose value has about this size. It is 0 for whole numbers.
  [[nodiscard]] double tolerance(u32 field, double size) const;
  [[nodiscard]] double noise(u32 field, double size) const {
    return tolerance(field, size) * blurs_[field];
  }

  /// With no seed there is no noise. Otherwise a seed must serve only once.
  [[nodiscard]] CellTable describe(std::span<const TransitionView> transitions,
                                   std::optional<u64> seed) const;
  [[nodiscard]] PairTable describe(std::vector<SharedPair> pairs, u64 seed) const;
  /// Whether some residual in a described row is far out.
  [[nodiscard]] bool is_outlier(const float* row) const;

 private:
  void fill_row(const TransitionView& transition, const double* residuals, std::optional<u64> seed,
                float* row) const;

  live::RowLayout layout_;
  live::Tolerance tolerance_;
  Columns columns_;
  SmoothModel model_;
  bool is_by_reference_ = false;
  std::vector<double> blurs_;
  std::vector<Scale> scales_;
};

}  // namespace tracegap::transitions

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "host/methods/transitions/columns.hpp"
#include "host/methods/transitions/smooth_model.hpp"
#include "host/methods/transitions/table.hpp"

namespace tracegap::transitions {

using live::EpisodePair;
using SharedPair = std::shared_ptr<const EpisodePair>;

/// The transitions of some pairs: of the first pair's first episode, then of its second, and so on.
struct Described {
  std::vector<SharedPair> pairs;
  std::vector<Transition> transitions{};
  /// Where each episode's begin, and then their end.
  std::vector<u32> starts{0};
  Table table{};

  [[nodiscard]] u32 begin(std::size_t pair, u32 side) const { return starts[2 * pair + side]; }
  [[nodiscard]] u32 end(std::size_t pair, u32 side) const { return starts[2 * pair + side + 1]; }
};

/// Turns transitions into rows. Real numbers get noise of the size of the tolerance, so that a
/// critic cannot tell the sides by their rounding. It never changes, and never looks at the side.
class Features {
 public:
  /// Noise is never more than so many tolerances.
  static constexpr double kMostNoise = 3.5;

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

  /// `labels` are the sides, as a `Reservoir` has them. With none, all is taken for one side.
  [[nodiscard]] Features fitted_to(std::span<const Transition> sample,
                                   std::span<const float> labels = {}) const;
  /// With so many times the noise in a field.
  [[nodiscard]] Features blurred(u32 field, double factor) const;

  [[nodiscard]] const live::RowLayout& layout() const { return layout_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const Scale& scale(u32 column) const { return scales_[column]; }
  /// Of a field whose value has about this size. It is 0 for whole numbers.
  [[nodiscard]] double tolerance(u32 field, double size) const;
  [[nodiscard]] double noise(u32 field, double size) const {
    return tolerance(field, size) * blurs_[field];
  }
  /// With no noise, but whole if it is as near to that as a row's numbers need be.
  [[nodiscard]] float exact_cell(u32 field, double value) const;
  /// Whether some residual is larger than nearly all were.
  [[nodiscard]] bool is_surprising(const float* row) const;

  /// With no seed there is no noise. Otherwise a seed must serve only once.
  [[nodiscard]] Table describe(std::span<const Transition> transitions,
                               std::optional<u64> seed) const;
  [[nodiscard]] Described describe(std::vector<SharedPair> pairs, u64 seed) const;

 private:
  class Noise;
  void fill_row(const Transition& transition, const double* residuals, Noise& noise,
                float* row) const;

  live::RowLayout layout_;
  live::Tolerance tolerance_;
  Columns columns_;
  SmoothModel model_;
  std::vector<double> blurs_;
  std::vector<Scale> scales_;
  /// Columns, each with the size past which it is a surprise.
  std::vector<std::pair<u32, float>> surprises_;
};

}  // namespace tracegap::transitions

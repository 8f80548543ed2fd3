#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/systems/live/episode.hpp"

namespace tracegap::transitions {

using live::RowLayout;
using live::TransitionView;

struct Polynomial;

/// A polynomial in the observation and the action, for each real field's change and the reward. It
/// is fitted to both sides together, so a drift of one part in a thousand, which the raw values
/// hide, is all that its residuals show.
class SmoothModel {
 public:
  /// It expects nothing to change, and no reward.
  explicit SmoothModel(const RowLayout& layout);

  /// By robust regression, in which the steps that this one predicts badly count little from the
  /// start. One side alone says whether state is hidden, or a large drift would pass for that.
  [[nodiscard]] SmoothModel refitted(const RowLayout& layout, live::Tolerance tolerance,
                                     std::span<const TransitionView> steps,
                                     std::span<const TransitionView> of_one_side) const;

  /// How many numbers it predicts: the smooth quantities, and then the reward if there are any.
  [[nodiscard]] std::size_t size() const { return places_.size(); }
  /// So many for each transition. A reset's are 0.
  [[nodiscard]] std::vector<double> residuals(std::span<const TransitionView> transitions) const;

 private:
  /// In a row.
  std::vector<std::size_t> places_;
  std::shared_ptr<const Polynomial> polynomial_;
};

}  // namespace tracegap::transitions

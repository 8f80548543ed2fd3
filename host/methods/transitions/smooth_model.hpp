#pragma once

#include <span>
#include <vector>

#include "host/systems/live/episode.hpp"

namespace tracegap::transitions {

using live::RowLayout;
using live::Transition;

/// A polynomial in the observation and the action, for each real field's change and the reward. It
/// is fitted to both sides together, so a drift of one part in a thousand, which the raw values
/// hide, is all that its residuals show.
class SmoothModel {
 public:
  /// The places in a row that it predicts: the smooth quantities, and then the reward if there are
  /// any.
  static std::vector<std::size_t> targets_in(const RowLayout& layout);

  /// It expects nothing to change, and no reward.
  explicit SmoothModel(const RowLayout& layout);
  /// Resets are passed over. Rows that `earlier` predicts badly count for little from the start.
  /// One side alone says whether state is hidden, or a large drift would pass for hidden state.
  SmoothModel(const RowLayout& layout, live::Tolerance tolerance,
              std::span<const Transition> sample, std::span<const Transition> of_one_side,
              const SmoothModel& earlier);

  /// By transition, and then by target. A reset's are 0.
  [[nodiscard]] std::vector<double> residuals(std::span<const Transition> transitions) const;

 private:
  struct Variable {
    enum class Source { kBefore, kAction, kIsAction, kLastChange, kAngle };

    Source source;
    /// In a row; or the index of a listed action. An angle's sine follows its cosine.
    std::size_t place;
    double centre = 0;
    double scale = 1;

    [[nodiscard]] double raw(const Transition& transition) const;
  };
  /// An earlier term times a variable. The first term is the constant.
  struct Term {
    std::size_t parent;
    std::size_t variable;
  };
  class Fitter;

  [[nodiscard]] double target(const Transition& transition, std::size_t index) const;
  /// By term, and then by transition.
  void evaluate_terms(std::span<const Transition> transitions, std::vector<double>& values) const;

  std::vector<std::size_t> targets_;
  std::vector<Variable> variables_;
  std::vector<Term> terms_;
  /// By target, and then by term.
  std::vector<double> coefficients_;
};

}  // namespace tracegap::transitions

// Episodes as the critic reads them.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/systems/live/field_reader.hpp"

namespace tracegap::live {

/// A row holds what one step showed, and the action that led to it. The reset's is step 0.
struct RowLayout {
  /// An identity is a hash of a discrete observation, and a mask is a hash too. Either may be 0.
  enum Place : std::size_t { kStep, kEnding, kIdentity, kReward, kMask, kAction };

  /// Either these or the ranges are empty.
  std::vector<std::string> listed_actions;
  std::vector<ActionRange> action_ranges;
  std::vector<Quantity> quantities{};
  /// Whether the quantities are the simulators' own numbers, so that feedback can weigh them.
  bool takes_feedback = false;
  bool has_identities = false;

  [[nodiscard]] std::size_t action_width() const {
    return action_ranges.empty() ? 1 : action_ranges.size();
  }
  [[nodiscard]] std::size_t first_quantity() const { return kAction + action_width(); }
  [[nodiscard]] std::size_t width() const { return first_quantity() + quantities.size(); }
};

/// A row with the two before it. Rows before an episode's first are all 0.
struct TransitionView {
  static constexpr std::size_t kRows = 3;

  const double* earlier;
  const double* before;
  const double* after;
  /// How far it came out above what a reference predicts: each quantity, the reward and being
  /// terminated. Null if it was not predicted.
  const float* misses = nullptr;

  TransitionView(const double* rows, std::size_t width)
      : earlier(rows), before(rows + width), after(rows + 2 * width) {}
  [[nodiscard]] u32 step() const { return static_cast<u32>(after[RowLayout::kStep]); }
  [[nodiscard]] Ending ending() const {
    return static_cast<Ending>(static_cast<int>(after[RowLayout::kEnding]));
  }
};

class Episode {
 public:
  Episode() = default;
  Episode(std::size_t width, std::size_t likely_steps) : width_(width) {
    rows_.reserve((likely_steps + TransitionView::kRows) * width);
    rows_.resize((TransitionView::kRows - 1) * width);
  }

  /// One more than its steps, as the reset has one. It is 0 if it was never played.
  [[nodiscard]] std::size_t transitions() const {
    return rows_.empty() ? 0 : rows_.size() / width_ + 1 - TransitionView::kRows;
  }
  [[nodiscard]] u32 steps() const { return static_cast<u32>(transitions() - 1); }
  [[nodiscard]] TransitionView operator[](std::size_t step) const {
    TransitionView view(&rows_[step * width_], width_);
    if (step >= first_missed_) view.misses = &misses_[(step - first_missed_) * misses_in_a_step_];
    return view;
  }
  [[nodiscard]] TransitionView last() const { return (*this)[steps()]; }

  /// Drops what came after so many steps.
  void cut(u32 most_steps) {
    if (most_steps < steps()) rows_.resize((most_steps + TransitionView::kRows) * width_);
  }
  /// An episode that begins with what the first of these steps showed, and ends at the last.
  [[nodiscard]] Episode piece(u32 first, u32 last) const {
    Episode part(width_, last - first);
    for (u32 step = first; step <= last; ++step) {
      const double* row = (*this)[step].after;
      std::copy(row + 1, row + width_, part.add_row().begin() + 1);
    }
    return part;
  }
  /// Those of each step from this one to the last.
  void set_misses(u32 first_step, std::vector<float> misses) {
    if (misses.empty()) return;
    misses_ = std::move(misses);
    first_missed_ = first_step;
    misses_in_a_step_ = static_cast<u32>(misses_.size() / (transitions() - first_step));
  }
  /// All 0 but for its step.
  std::span<double> add_row() {
    rows_.resize(rows_.size() + width_);
    const std::span<double> row = std::span(rows_).last(width_);
    row[RowLayout::kStep] = steps();
    return row;
  }

 private:
  std::size_t width_ = 1;
  std::vector<double> rows_;
  std::vector<float> misses_;
  u32 first_missed_ = ~u32{0};
  u32 misses_in_a_step_ = 0;
};

/// One episode of each system, under one tester. For equal systems the two are exchangeable.
struct EpisodePair {
  std::array<Episode, 2> sides;
  /// Null if an agent or the tree chose the actions.
  std::shared_ptr<const Tester> tester{};

  [[nodiscard]] std::size_t transitions() const {
    return sides[0].transitions() + sides[1].transitions();
  }
  [[nodiscard]] u64 steps() const { return transitions() - 2; }
};

}  // namespace tracegap::live

#pragma once

#include <span>

#include "kernels/portability.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// A tester in the midst of an episode. Simulators that run testers themselves must do just as this
/// does, in single precision too, or the two sides would be tested differently.
class TesterRun {
 public:
  /// The tester must outlive this.
  explicit TesterRun(const Tester& tester) : tester_(&tester) {}

  /// Each step calls one of these, once. `offered` is a mask, or empty.
  u32 listed_action(u32 actions, std::span<const double> observation,
                    std::span<const std::uint8_t> offered);
  void continuous_action(std::span<const ActionRange> ranges, std::span<const double> observation,
                         std::span<double> action);

 private:
  /// Moves to the next step, and returns whether it acts at random there.
  bool advance();
  [[nodiscard]] float held_draw(u32 index) const;
  [[nodiscard]] float feedback(std::size_t row, std::span<const double> observation) const;

  const Tester* tester_;
  u32 step_ = 0;
  u32 phase_ = 0;
  u32 drawn_at_ = 0;
};

}  // namespace tracegap::live

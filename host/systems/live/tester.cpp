#include "host/systems/live/tester.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tracegap::live {
namespace {

/// Random actions are drawn this far past their range and clipped, so a fifth are at its ends.
constexpr float kOvershoot = 1.25F;

/// Wellons's lowbias32. It is short enough to write again for any device.
u32 mixed(u32 word) {
  word = (word ^ word >> 16) * 0x7feb352dU;
  word = (word ^ word >> 15) * 0x846ca68bU;
  return word ^ word >> 16;
}

float tester_draw(u32 seed, u32 step, u32 index) {
  return static_cast<float>(mixed(mixed(seed + step * 0x9e3779b9U) + index) >> 8) * 0x1p-24F;
}

}  // namespace

bool TesterRun::advance() {
  const std::vector<Tester::Phase>& phases = tester_->phases;
  for (; phase_ + 1 < phases.size() && step_ >= phases[phase_].until; ++phase_) drawn_at_ = step_;
  const Tester::Phase& phase = phases[phase_];
  if (tester_draw(phase.seed, step_, 0) < phase.redraw) drawn_at_ = step_;
  ++step_;
  return tester_->weights.empty() || held_draw(1) < phase.random;
}

float TesterRun::held_draw(u32 index) const {
  return tester_draw(tester_->phases[phase_].seed, drawn_at_, index);
}

float TesterRun::feedback(std::size_t row, std::span<const double> observation) const {
  const float* weights = &tester_->weights[row * (observation.size() + 1)];
  float sum = weights[observation.size()];
  for (std::size_t i = 0; i < observation.size(); ++i) {
    const auto number = static_cast<float>(observation[i]);
    if (std::isfinite(number)) sum += weights[i] * number;
  }
  return std::isnan(sum) ? 0 : sum;
}

u32 TesterRun::listed_action(u32 actions, std::span<const double> observation,
                             std::span<const std::uint8_t> offered) {
  const auto barred = static_cast<u32>(std::ranges::count(offered, 0));
  const auto is_open = [&](u32 action) {
    return barred == 0 || barred == actions || offered[action] != 0;
  };
  if (advance()) {
    const u32 open = barred == actions ? actions : actions - barred;
    u32 left = std::min(static_cast<u32>(held_draw(2) * static_cast<float>(open)), open - 1);
    if (open == actions) return left;
    u32 action = 0;
    while (!is_open(action) || left-- > 0) ++action;
    return action;
  }
  u32 best = 0;
  float most = -std::numeric_limits<float>::infinity();
  for (u32 action = 0; action < actions; ++action) {
    const float score = feedback(action, observation);
    if (!is_open(action) || score <= most) continue;
    best = action;
    most = score;
  }
  return best;
}

void TesterRun::continuous_action(std::span<const ActionRange> ranges,
                                  std::span<const double> observation, std::span<double> action) {
  const bool at_random = advance();
  for (u32 i = 0; i < ranges.size(); ++i) {
    const float wanted =
        at_random ? kOvershoot * (2 * held_draw(2 + i) - 1) : feedback(i, observation);
    const auto low = static_cast<float>(ranges[i].low);
    const auto high = static_cast<float>(ranges[i].high);
    const float number = std::clamp((low + high) / 2 + (high - low) / 2 * wanted, low, high);
    action[i] = ranges[i].is_whole ? std::nearbyint(number) : number;
  }
}

}  // namespace tracegap::live

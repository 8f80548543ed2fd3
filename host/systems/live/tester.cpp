#include "host/systems/live/tester.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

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

float feedback(const Tester& tester, std::size_t row, std::span<const double> observation) {
  const float* weights = &tester.weights[row * (observation.size() + 1)];
  float sum = weights[observation.size()];
  for (std::size_t i = 0; i < observation.size(); ++i) {
    const auto number = static_cast<float>(observation[i]);
    if (std::isfinite(number)) sum += weights[i] * number;
  }
  return std::isnan(sum) ? 0 : sum;
}

/// Among those on offer: by the draw if there is one, or else by feedback.
u32 listed_action(const Tester& tester, u32 actions, const Seen& seen, std::optional<float> draw) {
  const auto barred = seen.mask.size() == actions ? std::ranges::count(seen.mask, 0) : 0;
  const u32 open = barred == actions ? actions : actions - static_cast<u32>(barred);
  const auto is_open = [&](u32 action) { return open == actions || seen.mask[action] != 0; };
  u32 best = 0;
  if (draw) {
    u32 left = std::min(static_cast<u32>(*draw * static_cast<float>(open)), open - 1);
    if (open == actions) return left;
    while (!is_open(best) || left-- > 0) ++best;
    return best;
  }
  float most = -std::numeric_limits<float>::infinity();
  for (u32 action = 0; action < actions; ++action) {
    const float score = feedback(tester, action, seen.numbers);
    if (!is_open(action) || score <= most) continue;
    best = action;
    most = score;
  }
  return best;
}

/// `wanted` goes from -1 to 1 over the range.
float within(const ActionRange& range, float wanted) {
  const auto low = static_cast<float>(range.low);
  const auto high = static_cast<float>(range.high);
  const float number = std::clamp((low + high) / 2 + (high - low) / 2 * wanted, low, high);
  return range.is_whole ? std::nearbyint(number) : number;
}

}  // namespace

Actor actor_for(const Tester& tester, const RowLayout& layout) {
  return [&tester, &layout, phase = tester.phases.begin(), drawn_at = u32{0}](
             const Seen& seen, std::span<double> action) mutable {
    if (seen.step == tester.length) return false;
    for (; phase + 1 < tester.phases.end() && seen.step >= phase->until; ++phase)
      drawn_at = seen.step;
    if (tester_draw(phase->seed, seen.step, 0) < phase->redraw) drawn_at = seen.step;
    const auto held_draw = [&](u32 index) { return tester_draw(phase->seed, drawn_at, index); };
    const bool at_random = tester.weights.empty() || held_draw(1) < phase->random;
    if (layout.action_ranges.empty()) {
      action[0] = listed_action(tester, static_cast<u32>(layout.listed_actions.size()), seen,
                                at_random ? std::optional(held_draw(2)) : std::nullopt);
    }
    for (u32 i = 0; i < layout.action_ranges.size(); ++i) {
      action[i] =
          within(layout.action_ranges[i], at_random ? kOvershoot * (2 * held_draw(2 + i) - 1)
                                                    : feedback(tester, i, seen.numbers));
    }
    return true;
  };
}

}  // namespace tracegap::live

#include "host/methods/transitions/rule_check.hpp"

#include <cmath>

namespace tracegap::transitions {
namespace {

/// A gap of the usual size is scored as this, which is nearly a full win.
constexpr double kUsualGap = 5;

}  // namespace

// The pooled rate and the scale take in the pair at hand. That is sound, as neither would change if
// its episodes were swapped.
void RuleCheck::read(const Described& pairs) {
  for (std::size_t pair = 0; pair < pairs.pairs.size(); ++pair) {
    std::array<u64, 2> reached{};
    std::array<u64, 2> matched{};
    for (u32 side = 0; side < 2; ++side) {
      for (u32 row = pairs.begin(pair, side); row < pairs.end(pair, side); ++row) {
        if (!rule_.applies(pairs.table[row])) continue;
        ++reached[side];
        if (rule_.event.holds(pairs.table[row])) ++matched[side];
      }
      reached_[side] += reached[side];
      matched_[side] += matched[side];
    }
    ++pairs_;
    if (reached[0] + reached[1] == 0) continue;
    if (room_ > 0) kept_.push_back(pairs.pairs[pair]);
    room_ -= std::min(room_, pairs.pairs[pair]->transitions());

    const double rate = static_cast<double>(matched_[0] + matched_[1]) /
                        static_cast<double>(reached_[0] + reached_[1]);
    const auto excess = [&](u32 side) {
      return static_cast<double>(matched[side]) - rate * static_cast<double>(reached[side]);
    };
    const double gap = excess(rule_.favoured_side()) - excess(1 - rule_.favoured_side());
    if (gap == 0) continue;
    squares_ += gap * gap;
    fourths_ += gap * gap * gap * gap;
    // This scale follows the large gaps, so the small ones between rare events risk little.
    wealth_.settle(std::array{kUsualGap * gap / std::sqrt(fourths_ / squares_)});
  }
}

}  // namespace tracegap::transitions

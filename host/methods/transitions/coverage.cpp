#include "host/methods/transitions/coverage.hpp"

#include <algorithm>
#include <cmath>

namespace tracegap::transitions {

void cover(const live::EpisodePair& pair, const live::RowLayout& layout, bool shows_resets,
           Coverage& coverage) {
  if (coverage.fields.empty()) {
    const Interval all;
    for (const live::Quantity& quantity : layout.quantities)
      coverage.fields.push_back({quantity.name, all.high, all.low});
    coverage.fields.push_back({"reward", all.high, all.low});
  }
  const auto widen = [](Coverage::Range& range, double value) {
    if (!std::isfinite(value)) {
      ++range.not_finite;
      return;
    }
    range.low = std::min(range.low, value);
    range.high = std::max(range.high, value);
  };
  ++coverage.pairs;
  for (u32 side = 0; side < 2; ++side) {
    const live::Episode& episode = pair.sides[side];
    coverage.longest_episode = std::max(coverage.longest_episode, episode.steps());
    ++coverage.endings[side][static_cast<std::size_t>(episode.last().ending())];
    for (std::size_t step = shows_resets ? 0 : 1; step < episode.transitions(); ++step) {
      const double* row = episode[step].after;
      for (std::size_t i = 0; i < layout.quantities.size(); ++i)
        widen(coverage.fields[i], row[layout.first_quantity() + i]);
      if (step > 0) widen(coverage.fields.back(), row[live::RowLayout::kReward]);
    }
  }
}

Coverage finished(Coverage coverage, const live::RowLayout& layout, bool observes_rewards) {
  std::vector<Coverage::Range>& fields = coverage.fields;
  if (fields.empty()) return coverage;
  for (Coverage::Range& range : fields) {
    if (range.low > range.high) range.low = range.high = 0;
  }
  if (!observes_rewards) fields.pop_back();
  if (layout.quantities[0].kind == live::Quantity::Kind::kName) fields.erase(fields.begin());
  return coverage;
}

}  // namespace tracegap::transitions

#include <fmt/format.h>

#include "host/core/text.hpp"
#include "host/methods/transitions/explanation.hpp"

namespace tracegap::transitions {

std::optional<std::string> note_on_starts(const std::vector<SharedPair>& pairs,
                                          const Features& features) {
  // Equal laws seldom leave so wide a gap between the counts.
  constexpr u64 kLeastGap = 10;
  const Columns& columns = features.columns();
  std::optional<std::string> note;
  u64 widest = kLeastGap - 1;
  const auto consider = [&](const std::string& name, std::size_t place, u32 field) {
    std::array<u64, 2> counts{};
    for (u32 side = 0; side < 2; ++side) {
      std::vector<double> values;
      values.reserve(pairs.size());
      for (const SharedPair& pair : pairs) values.push_back(pair->sides[side][0].after[place]);
      std::erase_if(values, [](double value) { return std::isnan(value); });
      std::ranges::sort(values);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (i == 0 || values[i] - values[i - 1] > 2 * features.noise(field, values[i]))
          ++counts[side];
      }
    }
    const auto [fewer, more] = std::ranges::minmax(counts);
    if (2 * fewer > more || more - fewer <= widest) return;
    widest = more - fewer;
    note = fmt::format(
        "The number of values that {} took in the last {} resets is {} in the first system and {} "
        "in the second. One may start from a fixed seed, from a cache, or from what the last "
        "episode left.",
        name, grouped(pairs.size()), grouped(counts[0]), grouped(counts[1]));
  };
  // An identity is as exact as an ending.
  consider("the observation", RowLayout::kIdentity, columns.ending());
  for (u32 field = 0; field < columns.observed(); ++field)
    consider(columns.fields[field].quantity.name, columns.fields[field].place, field);
  return note;
}

}  // namespace tracegap::transitions

#include "host/systems/logs/packed_column.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tracegap::logs {

template <class Stored>
[[gnu::noinline]] void PackedColumn::seal_as(double base) {
  std::vector<Stored> offsets(kChunk);
  for (u64 i = 0; i < kChunk; ++i) offsets[i] = static_cast<Stored>(open_[i] - base);
  chunks_.push_back({base, std::move(offsets)});
  sealed_bytes_ += kChunk * sizeof(Stored);
}

void PackedColumn::seal() {
  constexpr double kLargestWhole = 0x1p52;
  const auto is_whole = [](double value) {
    return std::abs(value) < kLargestWhole &&
           value == static_cast<double>(static_cast<std::int64_t>(value));
  };
  const auto is_float = [](double value) {
    return !std::isfinite(value) || (std::abs(value) <= std::numeric_limits<float>::max() &&
                                     value == static_cast<float>(value));
  };
  // Without branches, which symbols in a random order would defeat.
  bool are_whole = true;
  double low = open_[0];
  double high = open_[0];
  for (const double value : open_) {
    are_whole = are_whole && is_whole(value);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const double range = are_whole ? high - low : kLargestWhole;
  if (range == 0) {
    chunks_.push_back({low, Zeros{}});
  } else if (range < 0x1p16) {
    range < 0x1p8 ? seal_as<std::uint8_t>(low) : seal_as<std::uint16_t>(low);
  } else if (range < 0x1p32) {
    seal_as<u32>(low);
  } else {
    std::ranges::all_of(open_, is_float) ? seal_as<float>(0) : seal_as<double>(0);
  }
  sealed_bytes_ += 2 * sizeof(Chunk);
  open_.clear();
}

void PackedColumn::select(const PackedColumn& places) {
  if (size() == 0) return;
  PackedColumn chosen;
  for (u64 i = 0; i < places.size(); ++i) chosen.add((*this)[places.index_at(i)]);
  *this = std::move(chosen);
}

}  // namespace tracegap::logs

#include "host/systems/logs/packed_column.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tracegap::logs {

template <class Stored>
void PackedColumn::seal_as(Form form, double base) {
  std::vector<std::uint8_t> bytes(kChunk * sizeof(Stored));
  for (u64 i = 0; i < kChunk; ++i) {
    const auto stored = static_cast<Stored>(open_[i] - base);
    std::memcpy(&bytes[i * sizeof(Stored)], &stored, sizeof(Stored));
  }
  chunks_.push_back({form, base, std::move(bytes)});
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
    chunks_.push_back({Form::kConstant, low, {}});
  } else if (range < 0x1p8) {
    seal_as<std::uint8_t>(Form::kByte, low);
  } else if (range < 0x1p16) {
    seal_as<std::uint16_t>(Form::kShort, low);
  } else if (range < 0x1p32) {
    seal_as<u32>(Form::kWord, low);
  } else if (std::ranges::all_of(open_, is_float)) {
    seal_as<float>(Form::kFloat, 0);
  } else {
    seal_as<double>(Form::kDouble, 0);
  }
  sealed_bytes_ += 2 * sizeof(Chunk) + chunks_.back().bytes.size();
  open_.clear();
}

void PackedColumn::select(const PackedColumn& places) {
  if (size() == 0) return;
  PackedColumn chosen;
  for (u64 i = 0; i < places.size(); ++i) chosen.add((*this)[places.index_at(i)]);
  *this = std::move(chosen);
}

}  // namespace tracegap::logs

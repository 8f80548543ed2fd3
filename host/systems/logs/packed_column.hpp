#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::logs {

/// Numbers in as few bytes as hold them exactly: none for a constant, and one for most symbols. It
/// grows by chunks, so it never holds two copies of itself.
class PackedColumn {
 public:
  void add(double value) {
    open_.push_back(value);
    if (open_.size() == kChunk) seal();
  }

  [[nodiscard]] double operator[](u64 index) const {
    const u64 place = index % kChunk;
    if (index / kChunk == chunks_.size()) return open_[place];
    const Chunk& chunk = chunks_[index / kChunk];
    return std::visit([&](const auto& offsets) { return chunk.base + offsets[place]; },
                      chunk.offsets);
  }
  /// For a column of indices.
  [[nodiscard]] u32 index_at(u64 index) const { return static_cast<u32>((*this)[index]); }

  [[nodiscard]] u64 size() const { return chunks_.size() * kChunk + open_.size(); }
  [[nodiscard]] u64 bytes() const { return sealed_bytes_ + open_.capacity() * sizeof(double); }

  /// Keeps only the values at these places, in their order.
  void select(const PackedColumn& places);

 private:
  static constexpr u64 kChunk = 2048;

  struct Zeros {
    double operator[](u64 /*place*/) const { return 0; }
  };

  struct Chunk {
    double base;
    std::variant<Zeros, std::vector<std::uint8_t>, std::vector<std::uint16_t>, std::vector<u32>,
                 std::vector<float>, std::vector<double>>
        offsets;
  };

  template <class Stored>
  void seal_as(double base);
  void seal();

  std::vector<Chunk> chunks_;
  std::vector<double> open_;
  u64 sealed_bytes_ = 0;
};

}  // namespace tracegap::logs

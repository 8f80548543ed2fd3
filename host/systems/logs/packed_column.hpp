#pragma once

#include <cstring>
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
    switch (chunk.form) {
      case Form::kConstant:
        return chunk.base;
      case Form::kByte:
        return chunk.base + chunk.bytes[place];
      case Form::kShort:
        return chunk.base + chunk.load<std::uint16_t>(place);
      case Form::kWord:
        return chunk.base + chunk.load<u32>(place);
      case Form::kFloat:
        return chunk.load<float>(place);
      default:
        return chunk.load<double>(place);
    }
  }
  /// For a column of indices.
  [[nodiscard]] u32 index_at(u64 index) const { return static_cast<u32>((*this)[index]); }

  [[nodiscard]] u64 size() const { return chunks_.size() * kChunk + open_.size(); }
  [[nodiscard]] u64 bytes() const { return sealed_bytes_ + open_.capacity() * sizeof(double); }

  /// Keeps only the values at these places, in their order.
  void select(const PackedColumn& places);

 private:
  static constexpr u64 kChunk = 2048;

  enum class Form : std::uint8_t { kConstant, kByte, kShort, kWord, kFloat, kDouble };

  struct Chunk {
    template <class Stored>
    [[nodiscard]] Stored load(u64 place) const {
      Stored value{};
      std::memcpy(&value, &bytes[place * sizeof(Stored)], sizeof(Stored));
      return value;
    }

    Form form;
    double base;
    std::vector<std::uint8_t> bytes;
  };

  template <class Stored>
  void seal_as(Form form, double base);
  void seal();

  std::vector<Chunk> chunks_;
  std::vector<double> open_;
  u64 sealed_bytes_ = 0;
};

}  // namespace tracegap::logs

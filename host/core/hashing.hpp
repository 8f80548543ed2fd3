#pragma once

#include <cstdint>

namespace tracegap {

/// Adds a word to a hash, with SplitMix64's finish. Unlike the standard library's hashes, it is the
/// same everywhere and good enough to serve as noise.
constexpr std::uint64_t hashed(std::uint64_t hash, std::uint64_t word) {
  hash += (word + 1) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

}  // namespace tracegap

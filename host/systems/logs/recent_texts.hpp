#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include "kernels/portability.hpp"

namespace tracegap::logs {

/// Remembers the codes of short texts. Most columns repeat a few, and looking each up in a
/// dictionary would take longer than splitting the file.
class RecentTexts {
 public:
  /// The text must not be empty. `find` gives the code of one that is not remembered.
  template <class Find>
  u32 code_of(std::string_view text, Find find) {
    if (text.size() > 2 * sizeof(u64)) return find();
    const Key key = key_of(text);
    Entry& entry = entries_[((key.head * kOdd) ^ key.tail ^ key.size) * kOdd >> (64 - kBits)];
    if (entry.key != key) entry = {key, find()};
    return entry.code;
  }

 private:
  static constexpr u64 kOdd = 0x9e3779b97f4a7c15;
  static constexpr int kBits = 9;

  /// The two ends of a text, which between them hold all of it.
  struct Key {
    u64 head = 0;
    u64 tail = 0;
    u64 size = 0;

    bool operator==(const Key&) const = default;
  };

  struct Entry {
    Key key;
    u32 code = 0;
  };

  template <class Word>
  static Key ends_of(std::string_view text) {
    std::array<Word, 2> ends{};
    std::memcpy(&ends.front(), &text.front(), sizeof(Word));
    std::memcpy(&ends.back(), &text[text.size() - sizeof(Word)], sizeof(Word));
    return {ends[0], ends[1], text.size()};
  }

  static Key key_of(std::string_view text) {
    if (text.size() >= sizeof(u64)) return ends_of<u64>(text);
    if (text.size() >= sizeof(u32)) return ends_of<u32>(text);
    return text.size() > 1 ? ends_of<std::uint16_t>(text) : ends_of<std::uint8_t>(text);
  }

  std::array<Entry, std::size_t{1} << kBits> entries_{};
};

}  // namespace tracegap::logs

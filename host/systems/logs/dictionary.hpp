#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::logs {

/// Numbers texts as they turn up. It takes some 20 bytes for each, beside its letters.
class Dictionary {
 public:
  u32 intern(std::string_view text);
  std::optional<u32> find(std::string_view text);

  [[nodiscard]] u32 size() const { return static_cast<u32>(ends_.size()); }
  [[nodiscard]] std::string_view operator[](u32 index) const {
    const u64 begin = index == 0 ? 0 : ends_[index - 1];
    return {letters_.data() + begin, ends_[index] - begin};
  }
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] u64 bytes() const {
    return letters_.capacity() + ends_.capacity() * sizeof(u64) +
           index_.capacity() * (sizeof(Entry) + 1);
  }
  /// Frees what only `intern` and `find` need, which may not be called again.
  void close() { index_ = decltype(index_)(); }

 private:
  struct Entry {
    u32 hash;
    u32 index;
  };
  /// A text that is looked up among the entries, which hold no letters.
  struct Query;
  struct HashAndEquality {
    using is_transparent = void;
    std::size_t operator()(const auto& key) const { return key.hash * 0x9e3779b97f4a7c15; }
    bool operator()(const Entry& entry, const Entry& other) const {
      return entry.index == other.index;
    }
    bool operator()(const Entry& entry, const Query& query) const;
  };

  u32 append(std::string_view text);
  void make_index();

  std::string letters_;
  std::vector<u64> ends_;
  absl::flat_hash_set<Entry, HashAndEquality, HashAndEquality> index_;
};

}  // namespace tracegap::logs

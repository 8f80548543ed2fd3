#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::logs {

/// Numbers texts as they turn up. It takes some 20 bytes for each, beside its letters.
class Dictionary {
 public:
  u32 intern(std::string_view text);

  [[nodiscard]] u32 size() const { return static_cast<u32>(ends_.size()); }
  [[nodiscard]] std::string_view operator[](u32 index) const {
    const u64 begin = index == 0 ? 0 : ends_[index - 1];
    return {letters_.data() + begin, ends_[index] - begin};
  }
  [[nodiscard]] u64 bytes() const;
  /// Frees what only `intern` needs, which may not be called again.
  void close() { slots_ = std::vector<Slot>(); }

 private:
  struct Slot {
    u32 hash = 0;
    u32 index_after = 0;  ///< One more than the index, or 0.
  };

  u32 append(std::string_view text);
  void put(Slot slot);
  void index_all();
  void grow();

  std::string letters_;
  std::vector<u64> ends_;
  std::vector<Slot> slots_;
};

u64 hash_of_text(std::string_view text);

}  // namespace tracegap::logs

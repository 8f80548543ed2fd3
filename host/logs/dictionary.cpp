#include "host/logs/dictionary.hpp"

#include <utility>

#include "host/base/hashing.hpp"

namespace tracegap::logs {

u64 hash_of_text(std::string_view text) {
  return hashed(std::hash<std::string_view>()(text), 0);
}

u32 Dictionary::intern(std::string_view text) {
  const auto hash = static_cast<u32>(std::hash<std::string_view>()(text));
  const std::size_t mask = slots_.size() - 1;
  std::size_t place = hash & mask;
  for (; slots_[place].index_after != 0; place = (place + 1) & mask) {
    const Slot& slot = slots_[place];
    if (slot.hash == hash && (*this)[slot.index_after - 1] == text) return slot.index_after - 1;
  }
  letters_ += text;
  ends_.push_back(letters_.size());
  slots_[place] = {hash, size()};
  if (ends_.size() * 4 > slots_.size() * 3) grow();
  return size() - 1;
}

void Dictionary::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  const std::size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.index_after == 0) continue;
    std::size_t place = slot.hash & mask;
    while (slots_[place].index_after != 0) place = (place + 1) & mask;
    slots_[place] = slot;
  }
}

u64 Dictionary::bytes() const {
  return letters_.capacity() + ends_.capacity() * sizeof(u64) + slots_.size() * sizeof(Slot);
}

}  // namespace tracegap::logs

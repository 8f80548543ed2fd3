#include "host/systems/logs/dictionary.hpp"

#include <bit>
#include <utility>

#include "host/core/hashing.hpp"

namespace tracegap::logs {
namespace {

u32 short_hash(std::string_view text) {
  return static_cast<u32>(std::hash<std::string_view>()(text));
}

}  // namespace

u64 hash_of_text(std::string_view text) {
  return hashed(std::hash<std::string_view>()(text), 0);
}

u32 Dictionary::append(std::string_view text) {
  letters_ += text;
  ends_.push_back(letters_.size());
  return size() - 1;
}

u32 Dictionary::intern(std::string_view text) {
  if (slots_.empty()) {
    // Most logs number their episodes upwards, and texts that only ever rise need no index.
    const auto rank = [](std::string_view each) { return std::pair(each.size(), each); };
    if (size() == 0 || rank(text) > rank((*this)[size() - 1])) return append(text);
    index_all();
  }
  const auto hash = short_hash(text);
  const std::size_t mask = slots_.size() - 1;
  std::size_t place = hash & mask;
  for (; slots_[place].index_after != 0; place = (place + 1) & mask) {
    const Slot& slot = slots_[place];
    if (slot.hash == hash && (*this)[slot.index_after - 1] == text) return slot.index_after - 1;
  }
  slots_[place] = {hash, append(text) + 1};
  if (ends_.size() * 4 > slots_.size() * 3) grow();
  return size() - 1;
}

void Dictionary::put(Slot slot) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t place = slot.hash & mask;
  while (slots_[place].index_after != 0) place = (place + 1) & mask;
  slots_[place] = slot;
}

void Dictionary::index_all() {
  slots_.resize(std::bit_ceil(ends_.size() * 4 / 3 + 64));
  for (u32 i = 0; i < size(); ++i) put({short_hash((*this)[i]), i + 1});
}

void Dictionary::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.index_after != 0) put(slot);
  }
}

u64 Dictionary::bytes() const {
  return letters_.capacity() + ends_.capacity() * sizeof(u64) + slots_.size() * sizeof(Slot);
}

}  // namespace tracegap::logs

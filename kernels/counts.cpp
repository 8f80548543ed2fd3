#include "kernels/counts.hpp"

#include <algorithm>
#include <utility>

namespace tracegap::kernels {
namespace {

u64 place(const NovelCount& entry) {
  return u64{entry.edge} << 32 | entry.observation;
}

}  // namespace

void append_novel(std::vector<NovelCount>& list, const NovelCount& entry) {
  if (list.empty() || place(list.back()) != place(entry)) {
    list.push_back(entry);
    return;
  }
  list.back().count[0] += entry.count[0];
  list.back().count[1] += entry.count[1];
}

void Counts::reset(std::size_t slot_count, std::size_t first_zeroed) {
  slots.resize(std::min(slots.size(), first_zeroed));
  slots.resize(slot_count);
  novel.clear();
  edges.reset();
}

void append_novel(std::vector<NovelCount>& list, u64 key, u32 times) {
  const bool second = key % 2 == 1;
  append_novel(list, {static_cast<u32>(key >> 32),
                      static_cast<u32>(key) >> 1,
                      {second ? 0 : times, second ? times : 0}});
}

void merge_novel(std::vector<NovelCount>& list, std::span<const NovelCount> more) {
  if (more.empty()) return;
  std::vector<NovelCount> merged;
  merged.reserve(list.size() + more.size());
  auto next = more.begin();
  for (const NovelCount& entry : list) {
    while (next != more.end() && place(*next) < place(entry)) append_novel(merged, *next++);
    append_novel(merged, entry);
  }
  while (next != more.end()) append_novel(merged, *next++);
  list = std::move(merged);
}

}  // namespace tracegap::kernels

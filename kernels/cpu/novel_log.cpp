#include "kernels/cpu/novel_log.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>

namespace tracegap::kernels {

void sort_novel(std::vector<NovelCount>& list) {
  if (list.empty()) return;
  std::vector<hwy::K64V64> items(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    items[i].key = u64{list[i].edge} << 32 | list[i].observation;
    items[i].value = std::bit_cast<u64>(list[i].count);
  }
  hwy::Sorter()(items.data(), items.size(), hwy::SortAscending());
  list.clear();
  for (const hwy::K64V64& item : items) {
    append_novel(list, {static_cast<u32>(item.key >> 32), static_cast<u32>(item.key),
                        std::bit_cast<CountPair>(item.value)});
  }
}

void NovelLog::fold() {
  if (keys_.empty()) return;
  hwy::Sorter()(keys_.data(), keys_.size(), hwy::SortAscending());
  std::vector<NovelCount> batch;
  batch.reserve(keys_.size());
  for (const u64 key : keys_) append_novel(batch, key, 1);
  merge_novel(folded_, batch);
  keys_.clear();
}

void NovelLog::drain_into(std::vector<NovelCount>& list) {
  fold();
  merge_novel(list, folded_);
  folded_ = {};
}

}  // namespace tracegap::kernels

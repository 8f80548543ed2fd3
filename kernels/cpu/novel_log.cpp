#include "kernels/cpu/novel_log.hpp"

#include <hwy/contrib/sort/vqsort.h>

namespace tracegap::kernels {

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

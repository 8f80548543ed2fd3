#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "host/io/models/pomdpx.hpp"

namespace tracegap::formats {

/// The writes to a table. A setting of the parents holds its last write, which links to the one
/// before, so that settings with the same history share it.
class WriteLog {
 public:
  /// One that `replaces` gives the whole row.
  u32 add(u32 previous, std::span<const Weighted> cells, Digits digits, bool replaces, u32 line) {
    cells_.add_row(cells);
    writes_.push_back({replaces ? 0 : previous, line, digits});
    return static_cast<u32>(writes_.size());
  }

  [[nodiscard]] std::size_t size() const { return writes_.size(); }

  /// Counts what it goes through in `work`.
  Factor::Row resolve(u32 write, u32 fallback_line, u64& work) const {
    Factor::Row row{{}, write == 0 ? fallback_line : writes_[write - 1].line, {}, false};
    for (; write != 0; write = writes_[write - 1].previous) {
      row.entries.insert(row.entries.end(), cells_[write - 1].begin(), cells_[write - 1].end());
      row.digits.add(writes_[write - 1].digits);
    }
    work += row.entries.size();
    std::ranges::stable_sort(row.entries, {}, &Weighted::index);
    row.entries.erase(std::ranges::unique(row.entries, {}, &Weighted::index).begin(),
                      row.entries.end());
    std::erase_if(row.entries, [](const Weighted& entry) { return entry.weight == 0; });
    row.is_distribution = !sum_fault(row.entries, row.digits);
    return row;
  }

 private:
  struct Write {
    u32 previous;
    u32 line;
    Digits digits;
  };

  std::vector<Write> writes_;
  Rows<Weighted> cells_;
};

}  // namespace tracegap::formats

#pragma once

#include <deque>
#include <map>
#include <vector>

#include "host/belief/proof/lumping.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/tools/duality/analysis.hpp"

namespace tracegap::duality {

/// Finds the stored columns that are `alike` a given one. Their weighted means are as close as they
/// are, so only a narrow band of means is searched.
class ColumnIndex {
 public:
  explicit ColumnIndex(const Analysis& analysis)
      : epsilon_(analysis.options.epsilon), budget_(analysis.budget) {}

  /// At most `most`, in no set order.
  [[nodiscard]] std::vector<u32> find(const Column& column, std::size_t most = 1) const {
    const double mean = mean_of(column);
    const double reach = epsilon_ + 4 * kTraceTolerance * (mean + epsilon_);
    std::vector<u32> found;
    for (auto entry = by_mean_.lower_bound(mean - reach);
         entry != by_mean_.end() && entry->first <= mean + reach && found.size() < most; ++entry) {
      budget_.spend(column.size());
      if (alike(columns_[entry->second], column, epsilon_)) found.push_back(entry->second);
    }
    return found;
  }

  u32 add(Column column) {
    by_mean_.emplace(mean_of(column), size());
    columns_.push_back(std::move(column));
    return size() - 1;
  }

  [[nodiscard]] u32 size() const { return static_cast<u32>(columns_.size()); }
  /// It stays valid as more are added.
  [[nodiscard]] Column& operator[](u32 index) { return columns_[index]; }

 private:
  static double mean_of(const Column& column) {
    double sum = 0;
    for (std::size_t i = 0; i < column.size(); ++i) {
      if (column[i] != 0) sum += scatter(i) * column[i];
    }
    return sum / static_cast<double>(column.size());
  }

  double epsilon_;
  WorkBudget& budget_;
  std::deque<Column> columns_;
  std::multimap<double, u32> by_mean_;
};

}  // namespace tracegap::duality

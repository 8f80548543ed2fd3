#include "host/systems/model/alias_table.hpp"

#include <algorithm>

namespace tracegap {

void AliasBuilder::build(std::span<const WeightedOutcome> outcomes,
                         std::span<kernels::Column> columns) {
  constexpr double kWords = 0x1p32;
  const auto width = static_cast<u32>(columns.size());
  double total = 0;
  for (const WeightedOutcome& entry : outcomes) total += entry.weight;
  surplus_.resize(width);
  short_.clear();
  long_.clear();

  // Rounding the running sum makes the shares add up to exactly 2^32. A column's surplus is its
  // outcome's share less the words that land in it.
  double running = 0;
  std::int64_t handed_out = 0;
  u64 begin = 0;
  for (u32 i = 0; i < width; ++i) {
    const auto& [outcome, weight] = outcomes[std::min<std::size_t>(i, outcomes.size() - 1)];
    if (i < outcomes.size()) running += weight;
    const auto reached = static_cast<std::int64_t>(running / total * (2 * kWords) + 1) / 2;
    const u64 end = column_start(i + 1, width);
    surplus_[i] = reached - handed_out - static_cast<std::int64_t>(end - begin);
    columns[i] = {static_cast<u32>(end), outcome.label | outcome.label << 16, outcome.target,
                  outcome.target};
    if (surplus_[i] != 0) (surplus_[i] < 0 ? short_ : long_).push_back(i);
    handed_out = reached;
    begin = end;
  }

  while (!short_.empty()) {
    const u32 taker = short_.back();
    const u32 giver = long_.back();
    short_.pop_back();
    kernels::Column& column = columns[taker];
    column.threshold += static_cast<u32>(surplus_[taker]);
    column.labels = (column.labels & 0xffff) | columns[giver].labels << 16;
    column.alias_target = columns[giver].own_target;
    surplus_[giver] += surplus_[taker];
    if (surplus_[giver] <= 0) long_.pop_back();
    if (surplus_[giver] < 0) short_.push_back(giver);
  }
}

}  // namespace tracegap

#include "host/io/models/rule_table.hpp"

#include <algorithm>
#include <array>

namespace tracegap::formats {
namespace {

u64 pack(RowKey key) {
  return u64{key.action} << 48 | u64{key.state} << 24 | key.next;
}

u64 pattern_of(RowKey key) {
  const auto keep = [](u32 field) { return field == kWildcard ? kWildcard : 0; };
  return pack({keep(key.action), keep(key.state), keep(key.next)});
}

}  // namespace

void RuleTable::set_cell(RowKey key, u32 column, double value, u32 line, Digits digits) {
  record(key, {column == kWildcard ? Kind::kFill : Kind::kCell, digits, line, column, 0, value});
}

void RuleTable::fill(RowKey key, double value, u32 line) {
  record(key, {Kind::kFill, kUnrounded, line, 0, 0, value});
}

void RuleTable::set_row(RowKey key, std::span<const Weighted> nonzero, u32 line, Digits digits) {
  record(key, {Kind::kRow, digits, line, static_cast<u32>(rows_.size()), 0, 0});
  rows_.add_row(nonzero);
}

void RuleTable::set_identity(RowKey key, bool by_next, u32 line) {
  record(key, {by_next ? Kind::kNextIdentity : Kind::kStateIdentity, kUnrounded, line, 0, 0, 0});
}

void RuleTable::set_reset(RowKey key, u32 line) {
  record(key, {Kind::kReset, {}, line, 0, 0, 0});
}

void RuleTable::record(RowKey key, Write write) {
  const u64 mask = pattern_of(key);
  auto pattern = std::ranges::find(patterns_, mask, &Pattern::mask);
  if (pattern == patterns_.end()) pattern = patterns_.insert(pattern, Pattern{});
  *pattern = {mask, pack(key), static_cast<u32>(writes_.size())};
  u32& latest = latest_[pack(key)];
  write.previous = latest;
  latest = static_cast<u32>(writes_.size());
  writes_.push_back(write);
}

bool RuleTable::depends_on_state() const {
  return std::ranges::any_of(patterns_, [](const Pattern& pattern) {
    return (pattern.mask & pack({0, kWildcard, 0})) == 0;
  });
}

const ResolvedRow& RuleTable::resolve(RowKey key) {
  std::array<u32, 8> storage{};
  const std::span chains(storage.data(), std::max<std::size_t>(patterns_.size(), 1));
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    Pattern& pattern = patterns_[i];
    if (const u64 wanted = pack(key) | pattern.mask; wanted != pattern.last_key) {
      const auto found = latest_.find(wanted);
      pattern = {pattern.mask, wanted, found != latest_.end() ? found->second : 0};
    }
    chains[i] = pattern.last_write;
  }
  resolved_.cells.clear();
  resolved_.digits = {};
  resolved_.line = writes_[std::ranges::max(chains)].line;

  // Go back in time until a write covers the whole row. Write 0, which fills with 0, always does.
  for (;; ++work_) {
    u32& newest = *std::ranges::max_element(chains);
    const Write& write = writes_[newest];
    resolved_.digits.add(write.kind == Kind::kReset ? reset_digits_ : write.digits);
    if (write.kind != Kind::kCell) {
      apply_whole_row(write, key);
      break;
    }
    resolved_.cells.push_back({write.index, write.value});
    newest = write.previous;
  }
  std::vector<Weighted>& cells = resolved_.cells;
  work_ += cells.size();
  if (cells.size() > 1) {
    std::ranges::stable_sort(cells, {}, &Weighted::index);
    cells.erase(std::ranges::unique(cells, {}, &Weighted::index).begin(), cells.end());
  }
  return resolved_;
}

void RuleTable::apply_whole_row(const Write& write, RowKey key) {
  std::vector<Weighted>& cells = resolved_.cells;
  resolved_.fill = write.value;
  if (write.kind == Kind::kStateIdentity) cells.push_back({key.state, 1});
  if (write.kind == Kind::kNextIdentity) cells.push_back({key.next, 1});
  if (write.kind == Kind::kRow || write.kind == Kind::kReset) {
    const std::span<const Weighted> row =
        write.kind == Kind::kRow ? rows_[write.index] : std::span<const Weighted>(reset_row_);
    cells.insert(cells.end(), row.begin(), row.end());
  }
}

}  // namespace tracegap::formats

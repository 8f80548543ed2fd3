// The builder's last part: from rows as they came to episodes in order.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/core/text.hpp"
#include "host/io/logs/builder.hpp"

namespace tracegap::logs {

void LogBuilder::fail_at(u64 row, const std::string& message) const {
  throw InputError(log_.name, static_cast<std::size_t>(lines_[row]), message);
}

void LogBuilder::sort_by_time(std::span<u32> rows) const {
  const auto day_first = [&](u32 row) { return std::pair(times_[row], row); };
  const auto month_first = [&](u32 row) {
    return std::pair(TimeReader::with_month_first(times_[row]), row);
  };
  if (!time_reader_.may_be_day_first()) {
    std::ranges::sort(rows, {}, month_first);
    return;
  }
  // Rows that are in order as they stand say which way their dates are meant.
  const bool is_unsure = time_reader_.may_be_month_first();
  if (std::ranges::is_sorted(rows, {}, day_first) ||
      (is_unsure && std::ranges::is_sorted(rows, {}, month_first))) {
    return;
  }
  std::ranges::sort(rows, {}, day_first);
  if (!is_unsure) return;
  if (const auto odd = std::ranges::is_sorted_until(rows, {}, month_first); odd != rows.end()) {
    fail_at(*odd,
            "this date may have its day or its month first, and the order of the steps depends on "
            "which. Write dates as 2024-01-31.");
  }
}

void LogBuilder::put_in_order() {
  std::vector<u32>& starts = log_.starts;
  starts.assign(log_.ids.size() + 1, 0);
  for (u64 row = 0; row < episodes_.size(); ++row) ++starts[episodes_.index_at(row) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (is_in_order_ && time_reader_.may_be_day_first()) return;
  if (!has_times_) {
    note(fmt::format(
        "In {}, an episode's rows are not all together. They were joined in the order of the file.",
        log_.name));
  }

  PackedColumn kept;
  std::vector<u32> order(episodes_.size());
  std::vector<u32> next = starts;
  for (u32 row = 0; row < order.size(); ++row) order[next[episodes_.index_at(row)]++] = row;
  episodes_ = {};
  for (u32 episode = 0, begin = 0; episode < log_.ids.size(); begin = next[episode++]) {
    const std::span<u32> rows = std::span(order).subspan(begin, next[episode] - begin);
    if (has_times_) sort_by_time(rows);
    for (const u32 row : rows) {
      if (row == rows[0] || marks_.index_at(row) != kImpliedReset) kept.add(row);
    }
    starts[episode + 1] = static_cast<u32>(kept.size());
  }
  order = std::vector<u32>();
  select(kept);
}

void LogBuilder::find_endings() {
  log_.terminated.assign(log_.episodes(), options_.complete);
  for (u32 episode = 0; episode < log_.episodes(); ++episode) {
    const u32 end = log_.starts[episode + 1];
    for (u32 row = log_.starts[episode]; row < end; ++row) {
      const u32 mark = marks_.index_at(row);
      if (mark == kTerminated) log_.terminated[episode] = true;
      if (row + 1 == end || mark == kImpliedReset) continue;
      const bool is_repeated = times_count_steps_ && has_times_ && times_[row] == times_[row + 1] &&
                               actions_.is_blank(row) == actions_.is_blank(row + 1);
      // A last row with no action may only hold what the step before it showed.
      const bool is_over = mark == kTerminated && (row + 2 != end || actions_.is_blank(row) ||
                                                   !actions_.is_blank(row + 1));
      if (!is_repeated && !is_over) continue;
      fail_at(
          row + 1,
          fmt::format("episode '{}' {}. Give each episode an id of its own, and each step one "
                      "row.",
                      printable(log_.ids[episode]),
                      is_over ? "goes on here, after it has terminated" : "has this step twice"));
    }
  }
}

// Each row's action and reward belong to the observation in the row under it.
void LogBuilder::move_actions_down() {
  PackedColumn rows;
  for (u32 episode = 0; episode < log_.episodes(); ++episode) {
    const u32 begin = log_.starts[episode];
    const u32 end = log_.starts[episode + 1];
    for (u32 row = begin; row < end; ++row) rows.add(row == begin ? end - 1 : row - 1);
  }
  log_.actions.select(rows);
  log_.rewards.select(rows);
  lines_.select(rows);
}

void LogBuilder::find_resets() {
  if (log_.starts.back() == 0) return;
  const Series& actions = log_.actions;
  log_.observed_at_reset = marks_.index_at(0) == kImpliedReset;
  if (!actions.is_absent()) {
    bool all_end_blank = true;
    bool any_opens_blank = false;
    bool any_opens_with_action = false;
    for (u32 episode = 0; episode < log_.episodes(); ++episode) {
      const u32 begin = log_.starts[episode];
      const u32 end = log_.starts[episode + 1];
      if (begin == end) continue;
      all_end_blank = all_end_blank && actions.is_blank(end - 1);
      (actions.is_blank(begin) ? any_opens_blank : any_opens_with_action) = true;
    }
    const bool observes_first = all_end_blank && any_opens_with_action;
    if (observes_first) move_actions_down();
    log_.observed_at_reset = observes_first || (any_opens_blank && actions.is_blank(0));
  }
  for (u32 episode = 0; episode < log_.episodes(); ++episode) {
    const u32 begin = log_.starts[episode];
    const u32 end = log_.starts[episode + 1];
    if (log_.observed_at_reset && (begin == end || !actions.is_blank(begin))) {
      fail_at(std::min(begin, log_.starts.back() - 1),
              fmt::format("episode '{}' has no observation at reset, and the first one has. Begin "
                          "every episode with a row that has no action, or none.",
                          printable(log_.ids[episode])));
    }
    for (u32 row = begin + (log_.observed_at_reset ? 1 : 0); row < end && !actions.is_absent();
         ++row) {
      if (actions.is_blank(row))
        fail_at(row, "this step has no action. Fill it in: only a reset may lack one.");
    }
  }
}

}  // namespace tracegap::logs

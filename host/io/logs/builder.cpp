#include "host/io/logs/builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "host/core/hashing.hpp"
#include "host/core/limits.hpp"
#include "host/core/options.hpp"
#include "host/io/logs/row_evidence.hpp"

namespace tracegap::logs {
namespace {

constexpr u64 kCallsBetweenChecks = 1 << 12;
/// Two logs leave room for the comparison, and for the copies that a growing vector makes.
constexpr double kShareOfMemory = 0.3;
/// What comparing takes for each episode.
constexpr u64 kWorkBytesPerEpisode = 8;
constexpr u32 kFewestEpisodesToHalve = 8;

}  // namespace

LogBuilder::LogBuilder(std::string name, LogOptions options) : options_(std::move(options)) {
  log_.name = std::move(name);
  log_.has_endings = log_.is_complete = options_.complete;
}

bool LogBuilder::is_kept(std::string_view id) const {
  return halvings_ == 0 || hashed(std::hash<std::string_view>()(id), 0) >> (64 - halvings_) == 0;
}

void LogBuilder::enter(std::string_view id) {
  if (id == id_) return;
  id_ = id;
  std::string plain;
  if (std::ranges::any_of(id, [](unsigned char c) { return c >= 0x80; }))
    id = plain = without_special_forms(id);
  episode_ = is_kept(id) ? std::optional(log_.ids.intern(id)) : std::nullopt;
  if (++calls_ % kCallsBetweenChecks == 0) fit_in_memory();
}

void LogBuilder::begin(std::string_view id) {
  id_ = id;
  episode_.reset();
  for (const u32 known = log_.ids.size(); is_kept(id_);) {
    episode_ = log_.ids.intern(id_);
    if (*episode_ == known) break;
    episode_.reset();
    id_ = fmt::format("{} (repeat {})", id, ++repeated_ids_);
  }
  if (++calls_ % kCallsBetweenChecks == 0) fit_in_memory();
}

void LogBuilder::add(const StepText& row, u64 line) {
  if (++calls_ % kCallsBetweenChecks == 0) fit_in_memory();
  if (!episode_) return;
  const u32 episode = *episode_;
  const Location where = at(line);
  where.check(!row.observation.empty(),
              "this step has no observation. Fill it in, or remove the row.");
  if (episodes_.size() == 0) has_times_ = !row.time.empty();
  where.check(has_times_ != row.time.empty(),
              "only some steps have a time. Fill it in, or leave it out with `columns=time=`.");
  const Time time = has_times_ ? time_reader_.read(row.time, where) : 0;
  if (!row.before.empty()) imply_reset(episode, row, time, where);
  store(episode, row, time,
        row.terminated  ? kLastStep
        : row.truncated ? kTruncatedStep
                        : kStep,
        where);
}

// Only the earliest row's is kept in the end.
void LogBuilder::imply_reset(u32 episode, const StepText& row, Time time, const Location& where) {
  earliest_.resize(log_.ids.size(), std::numeric_limits<Time>::infinity());
  const bool follows_last = std::isfinite(earliest_[episode]) && episode == last_episode_ &&
                            (!has_times_ || parts_by_flags_);
  if (follows_last && row.before != last_observation_ &&
      matching_key(row.before) != matching_key(last_observation_)) {
    where.fail("this step does not begin with the observation that the one above it ended with. {}",
               parts_by_flags_
                   ? "If several environments take turns in the rows, add a column that "
                     "gives each episode an id of its own."
                   : "Put the rows in order, or name the column that orders them with "
                     "`columns=time=NAME`.");
  }
  if (time < earliest_[episode] || time_reader_.may_be_reread()) {
    earliest_[episode] = time;
    store(episode, {.observation = row.before}, time, kImpliedReset, where);
  }
  last_observation_ = row.observation;
}

void LogBuilder::store(u32 episode, const StepText& row, Time time, Mark mark,
                       const Location& where) {
  const bool goes_on = episode == last_episode_ && episodes_.size() > 0;
  const bool is_late = goes_on && (time < last_time_ || mark == kImpliedReset);
  if (episode < last_episode_ || is_late) is_in_order_ = false;
  last_episode_ = episode;
  last_time_ = time;
  episodes_.add(episode);
  if (has_times_) {
    times_.add(static_cast<double>(time));
    time_remainders_.add(static_cast<float>(time - static_cast<double>(time)));
  }
  marks_.add(mark);
  lines_.add(static_cast<double>(where.line));
  actions_.add(row.action, where);
  observations_.add(row.observation, where);
  rewards_.add(row.reward, where);
}

u64 LogBuilder::bytes() const {
  // Sorting takes an index for each row, twice over.
  const u64 to_sort = is_in_order_ ? 0 : 2 * sizeof(u32) * episodes_.size();
  return actions_.bytes() + observations_.bytes() + rewards_.bytes() + episodes_.bytes() +
         times_.bytes() + time_remainders_.bytes() + marks_.bytes() + lines_.bytes() +
         log_.ids.bytes() + to_sort + earliest_.capacity() * sizeof(Time) +
         log_.ids.size() * kWorkBytesPerEpisode;
}

void LogBuilder::check_in() const {
  if (options_.keep_reading && !options_.keep_reading())
    throw Abandoned("interrupted while reading " + log_.name + ".");
}

void LogBuilder::fit_in_memory() {
  check_in();
  const auto room = static_cast<u64>(kShareOfMemory * static_cast<double>(options_.max_memory));
  while (bytes() > room || episodes_.size() > limits::kLogRows) {
    at(0).check(log_.ids.size() >= kFewestEpisodesToHalve,
                "even a few of its episodes, or the names of its symbols, take more than "
                "their share of `max_memory`. Raise that.");
    halve();
  }
}

// The choice goes by the id alone, so what happened in an episode has no part in it.
void LogBuilder::halve() {
  constexpr u32 kLeftOut = ~u32{0};
  ++halvings_;
  std::vector<u32> renumbered(log_.ids.size(), kLeftOut);
  log_.ids.close();
  Dictionary ids;
  for (u32 i = 0; i < renumbered.size(); ++i) {
    if (!is_kept(log_.ids[i])) continue;
    renumbered[i] = ids.intern(log_.ids[i]);
    if (i < earliest_.size()) earliest_[renumbered[i]] = earliest_[i];
  }
  const auto had_rows = std::span(renumbered).first(std::min(earliest_.size(), renumbered.size()));
  earliest_.resize(had_rows.size() - std::ranges::count(had_rows, kLeftOut));
  earliest_.shrink_to_fit();
  log_.ids = std::move(ids);

  PackedColumn rows;
  PackedColumn episodes;
  for (u64 row = 0; row < episodes_.size(); ++row) {
    const u32 episode = renumbered[episodes_.index_at(row)];
    if (episode == kLeftOut) continue;
    rows.add(static_cast<double>(row));
    episodes.add(episode);
  }
  episodes_ = std::move(episodes);
  select(rows);
  for (SeriesWriter* series : {&actions_, &observations_}) series->prune();
  if (episode_) episode_ = renumbered[*episode_];
  if (episode_ == kLeftOut) episode_.reset();
  const u64 count = episodes_.size();
  last_episode_ = count > 0 ? episodes_.index_at(count - 1) : 0;
  last_time_ = count > 0 && has_times_ ? time_at(count - 1) : 0;
}

void LogBuilder::select(const PackedColumn& rows) {
  actions_.select(rows);
  observations_.select(rows);
  rewards_.select(rows);
  times_.select(rows);
  time_remainders_.select(rows);
  marks_.select(rows);
  lines_.select(rows);
}

bool LogBuilder::sort_by_time(std::span<u32> rows) const {
  const auto day_first = [&](u32 row) {
    return std::pair(time_reader_.with_day_first(time_at(row)), row);
  };
  const auto month_first = [&](u32 row) {
    return std::pair(time_reader_.with_month_first(time_at(row)), row);
  };
  if (!time_reader_.may_be_day_first()) {
    std::ranges::sort(rows, {}, month_first);
    return !std::ranges::is_sorted(rows);
  }
  std::ranges::sort(rows, {}, day_first);
  const bool has_moved = !std::ranges::is_sorted(rows);
  for (std::size_t i = 1; i < rows.size() && has_moved; ++i) {
    at_row(rows[i - 1])
        .check(!time_reader_.may_pass_midnight(time_at(rows[i - 1]), time_at(rows[i])),
               "this episode may pass midnight, and the order of its steps depends on that. Add "
               "the dates, or keep the order of the file with `columns=time=`.");
  }
  if (!time_reader_.may_be_month_first()) return has_moved;
  if (const auto odd = std::ranges::is_sorted_until(rows, {}, month_first); odd != rows.end()) {
    at_row(*odd).fail(
        "this date may have its day or its month first, and the order of the steps depends on "
        "which. Write dates as 2024-01-31, or keep the order of the file with `columns=time=`.");
  }
  return has_moved;
}

void LogBuilder::put_in_order(const Clues& clues) {
  std::vector<u32>& starts = log_.starts;
  starts.assign(log_.ids.size() + 1, 0);
  for (u64 row = 0; row < episodes_.size(); ++row) ++starts[episodes_.index_at(row) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (is_in_order_ && !time_reader_.may_be_reread()) return;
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
  // Of the episodes whose times differ, those out of order less the others; and a tie in one.
  std::int64_t disorder = 0;
  std::optional<u32> tie;
  const auto ties = [&](u32 row, u32 other) {
    return time_at(row) == time_at(other) && marks_.index_at(row) != kImpliedReset &&
           marks_.index_at(other) != kImpliedReset && !observations_.are_alike(row, other);
  };
  for (u32 episode = 0, begin = 0; episode < log_.ids.size(); begin = next[episode++]) {
    const std::span<u32> rows = std::span(order).subspan(begin, next[episode] - begin);
    if (has_times_ && !rows.empty()) {
      const bool has_moved = sort_by_time(rows);
      at_row(rows[0]).check(!has_moved || !time_reader_.may_have_year_at_either_end(),
                            "this date may have its year first or last. Write dates as 2024-01-31, "
                            "or keep the order of the file with `columns=time=`.");
      if (time_at(rows.front()) != time_at(rows.back())) disorder += has_moved ? 1 : -1;
      const auto found = has_moved && !tie ? std::ranges::adjacent_find(rows, ties) : rows.end();
      if (found != rows.end()) tie = *found;
    }
    for (const u32 row : rows) {
      if (row == rows[0] || marks_.index_at(row) != kImpliedReset) kept.add(row);
    }
    starts[episode + 1] = static_cast<u32>(kept.size());
  }
  if (tie && disorder > 0 && !clues.usual_time.empty() && !clues.times_count_steps) {
    at_row(*tie).fail(
        "another step of this episode has the same time, and the file is not in the order of time, "
        "so nothing says which came first. If the upper one did, give `columns=time={}`.",
        clues.usual_time);
  }
  order = std::vector<u32>();
  select(kept);
}

// Only an episode's first and last rows may lack an action, unless all do.
u32 LogBuilder::actions_in(u32 first_row, u32 last_row) const {
  const auto blanks_at = [&](u32 row) { return actions_.is_blank(row) ? 1U : 0U; };
  if (first_row == last_row) return 1 - blanks_at(first_row);
  if (blanks_at(last_row - 1) + blanks_at(last_row) == 2) return 0;
  return last_row + 1 - first_row - blanks_at(first_row) - blanks_at(last_row);
}

void LogBuilder::find_endings(const Clues& clues) {
  log_.terminated.assign(log_.episodes(), options_.complete);
  log_.ended = log_.terminated;
  std::vector<u32>& truncated_at = log_.truncated_at;
  if (log_.merges_endings || clues.flags_time_limits) truncated_at.resize(log_.episodes());
  const Mark at_limit = log_.merges_endings ? kLastStep : kTruncatedStep;
  for (u32 episode = 0; episode < log_.episodes(); ++episode) {
    const u32 end = log_.starts[episode + 1];
    for (u32 row = log_.starts[episode]; row < end; ++row) {
      const u32 mark = marks_.index_at(row);
      if (mark == kLastStep) log_.terminated[episode] = true;
      if (mark == kLastStep || mark == kTruncatedStep) log_.ended[episode] = true;
      if (mark == at_limit && !truncated_at.empty() && truncated_at[episode] == 0)
        truncated_at[episode] = actions_in(log_.starts[episode], row);
      if (row + 1 == end || mark == kImpliedReset) continue;
      const bool is_repeated = clues.times_count_steps && has_times_ &&
                               time_at(row) == time_at(row + 1) &&
                               actions_.is_blank(row) == actions_.is_blank(row + 1);
      // A last row with no action may only hold what the step before it showed.
      const bool is_over = mark == kLastStep && (row + 2 != end || actions_.is_blank(row) ||
                                                 !actions_.is_blank(row + 1));
      if (!is_repeated && !is_over) continue;
      at_row(row + 1).fail(
          "episode '{}' {}. Give each episode an id of its own, and each step one row.",
          printable(log_.ids[episode]),
          is_over ? "goes on here, after it has terminated" : "has this step twice");
    }
  }
  // Where whole episodes lack the flag, it was not set at their time limit.
  if (log_.merges_endings && std::ranges::count(log_.ended, false) > 1) {
    log_.merges_endings = false;
    truncated_at.clear();
  }
}

Log LogBuilder::finish(const Clues& clues) && {
  at(1).check(log_.ids.size() > 0, "it has no episode. Check that it was saved in full.");
  fit_in_memory();
  log_.ids.close();
  earliest_ = std::vector<Time>();
  time_reader_.check_notation(at(0));
  put_in_order(clues);
  check_in();
  find_endings(clues);
  for (SeriesWriter* series : {&actions_, &rewards_}) series->add("", at(0));
  log_.actions = std::move(actions_).finish(at(0));
  log_.observations = std::move(observations_).finish(at(0));
  log_.rewards = std::move(rewards_).finish(at(0));
  std::vector<double> numbers;
  for (std::size_t i = 0; i < log_.rewards.names.size(); ++i) {
    read_numbers(log_.rewards.names.name(i), numbers);
    log_.reward_values.push_back(numbers[0]);
  }
  if (log_.starts.back() > 0) {
    log_.observed_at_reset = marks_.index_at(0) == kImpliedReset;
    const bool may_have_lanes = parts_by_flags_ && !log_.observed_at_reset && halvings_ == 0;
    if (const std::optional<u32> lanes = may_have_lanes ? lanes_in(log_) : std::nullopt) {
      at(0).fail(
          "each row seems to go on from the one {0} above it, as if {0} environments took turns. "
          "Add a column that gives each episode an id of its own.",
          *lanes);
    }
    settle_layout(log_, clues.layout, [this](u32 row) { return at_row(row); });
  }
  if (halvings_ > 0) {
    note(fmt::format(
        "{} does not fit in `max_memory`, so a random 1 in {} of its episodes was read.", log_.name,
        grouped(u64{1} << halvings_)));
  }
  if (repeated_ids_ > 0) {
    note(fmt::format("In {}, {} episode(s) have the id of an earlier one. Each counts as its own.",
                     log_.name, grouped(repeated_ids_)));
  }
  return Log(std::make_shared<const LogData>(std::move(log_)));
}

}  // namespace tracegap::logs

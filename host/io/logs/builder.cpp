#include "host/io/logs/builder.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "host/core/hashing.hpp"
#include "host/core/limits.hpp"
#include "host/core/options.hpp"
#include "host/systems/logs/spelling.hpp"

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
  const double time = has_times_ ? time_reader_.read(row.time, where) : 0;
  if (!row.before.empty()) imply_reset(episode, row, time, where);
  store(episode, row, time, row.terminated ? kLastStep : kStep, where);
}

// Only the earliest row's is kept in the end.
void LogBuilder::imply_reset(u32 episode, const StepText& row, double time, const Location& where) {
  earliest_.resize(log_.ids.size(), std::numeric_limits<double>::infinity());
  if (time < earliest_[episode] || time_reader_.may_be_month_first()) {
    earliest_[episode] = time;
    store(episode, {.observation = row.before}, time, kImpliedReset, where);
  } else if (!has_times_ && episode == last_episode_ && row.before != last_observation_) {
    where.fail(
        "this step does not begin with the observation that the one above it ended with. Put the "
        "rows in order, or name the column that orders them with `columns=time=NAME`.");
  }
  last_observation_ = row.observation;
}

void LogBuilder::store(u32 episode, const StepText& row, double time, Mark mark,
                       const Location& where) {
  const bool goes_on = episode == last_episode_ && episodes_.size() > 0;
  const bool is_late = goes_on && (time < last_time_ || mark == kImpliedReset);
  if (episode < last_episode_ || is_late) is_in_order_ = false;
  last_episode_ = episode;
  last_time_ = time;
  episodes_.add(episode);
  if (has_times_) times_.add(time);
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
         times_.bytes() + marks_.bytes() + lines_.bytes() + log_.ids.bytes() + to_sort +
         earliest_.capacity() * sizeof(double) + log_.ids.size() * kWorkBytesPerEpisode;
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
  if (episode_) episode_ = renumbered[*episode_];
  if (episode_ == kLeftOut) episode_.reset();
  const u64 count = episodes_.size();
  last_episode_ = count > 0 ? episodes_.index_at(count - 1) : 0;
  last_time_ = count > 0 && has_times_ ? times_[count - 1] : 0;
}

void LogBuilder::select(const PackedColumn& rows) {
  actions_.select(rows);
  observations_.select(rows);
  rewards_.select(rows);
  times_.select(rows);
  marks_.select(rows);
  lines_.select(rows);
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
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (!time_reader_.may_pass_midnight(times_[rows[i - 1]], times_[rows[i]])) continue;
    at_row(rows[i - 1])
        .fail(
            "this episode may pass midnight, and the order of its steps depends on that. Add the "
            "dates, or keep the order of the file with `columns=time=`.");
  }
  if (!is_unsure) return;
  if (const auto odd = std::ranges::is_sorted_until(rows, {}, month_first); odd != rows.end()) {
    at_row(*odd).fail(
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
      if (mark == kLastStep) log_.terminated[episode] = true;
      if (row + 1 == end || mark == kImpliedReset) continue;
      const bool is_repeated = times_count_steps_ && has_times_ && times_[row] == times_[row + 1] &&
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
  const LogSeries& actions = log_.actions;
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
      at_row(std::min(begin, log_.starts.back() - 1))
          .fail(
              "episode '{}' has no observation at reset, and the first one has. Begin "
              "every episode with a row that has no action, or none.",
              printable(log_.ids[episode]));
    }
    for (u32 row = begin + (log_.observed_at_reset ? 1 : 0); row < end && !actions.is_absent();
         ++row) {
      if (actions.is_blank(row))
        at_row(row).fail("this step has no action. Fill it in: only a reset may lack one.");
    }
  }
}

Log LogBuilder::finish() && {
  at(1).check(log_.ids.size() > 0, "it has no episode. Check that it was saved in full.");
  fit_in_memory();
  log_.ids.close();
  earliest_ = std::vector<double>();
  put_in_order();
  check_in();
  find_endings();
  log_.actions = std::move(actions_).finish(at(0));
  log_.observations = std::move(observations_).finish(at(0));
  log_.rewards = std::move(rewards_).finish(at(0));
  find_resets();
  std::vector<double> numbers;
  for (std::size_t i = 0; i < log_.rewards.names.size(); ++i) {
    read_numbers(log_.rewards.names.name(i), numbers);
    log_.reward_values.push_back(numbers[0]);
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

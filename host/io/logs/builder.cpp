#include "host/io/logs/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/options.hpp"
#include "host/core/text.hpp"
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
  return halvings_ == 0 || hash_of_text(id) >> (64 - halvings_) == 0;
}

void LogBuilder::enter(std::string_view id) {
  if (has_entered_ && id == id_) return;
  has_entered_ = true;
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

void LogBuilder::add(const Row& row, u64 line) {
  if (++calls_ % kCallsBetweenChecks == 0) fit_in_memory();
  if (!episode_) return;
  const u32 episode = *episode_;
  try {
    if (row.observation.empty())
      throw RowFault("this step has no observation. Fill it in, or remove the row.");
    if (episodes_.size() == 0) has_times_ = !row.time.empty();
    if (has_times_ == row.time.empty())
      throw RowFault(
          "only some steps have a time. Fill it in, or leave it out with `columns=time=`.");
    const double time = has_times_ ? time_reader_.read(row.time) : 0;
    if (!row.before.empty()) imply_reset(episode, row, time, line);
    store(episode, row, time, row.terminated ? kTerminated : kStep, line);
  } catch (const RowFault& fault) {
    throw InputError(log_.name, line, fault.what());
  }
}

// Only the earliest row's is kept in the end.
void LogBuilder::imply_reset(u32 episode, const Row& row, double time, u64 line) {
  earliest_.resize(log_.ids.size(), std::numeric_limits<double>::infinity());
  if (time < earliest_[episode] || time_reader_.may_be_month_first()) {
    earliest_[episode] = time;
    store(episode, {.observation = row.before}, time, kImpliedReset, line);
  } else if (!has_times_ && episode == last_episode_ && row.before != last_observation_) {
    throw RowFault(
        "this step does not begin with the observation that the one above it ended with. Put the "
        "rows in order, or name the column that orders them with `columns=time=NAME`.");
  }
  last_observation_ = row.observation;
}

void LogBuilder::store(u32 episode, const Row& row, double time, Mark mark, u64 line) {
  const bool goes_on = episode == last_episode_ && episodes_.size() > 0;
  const bool is_late = goes_on && (time < last_time_ || mark == kImpliedReset);
  if (episode < last_episode_ || is_late) is_in_order_ = false;
  last_episode_ = episode;
  last_time_ = time;
  episodes_.add(episode);
  if (has_times_) times_.add(time);
  marks_.add(mark);
  lines_.add(static_cast<double>(line));
  actions_.add(row.action);
  observations_.add(row.observation);
  rewards_.add(row.reward);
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
    if (log_.ids.size() < kFewestEpisodesToHalve) {
      throw InputError(log_.name, 0,
                       "even a few of its episodes, or the names of its symbols, take more than "
                       "their share of `max_memory`. Raise that.");
    }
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

Log LogBuilder::finish() && {
  if (log_.ids.size() == 0)
    throw InputError(log_.name, 1, "it has no episode. Check that it was saved in full.");
  fit_in_memory();
  log_.ids.close();
  earliest_ = std::vector<double>();
  put_in_order();
  check_in();
  find_endings();
  try {
    log_.actions = std::move(actions_).finish();
    log_.observations = std::move(observations_).finish();
    log_.rewards = std::move(rewards_).finish();
  } catch (const RowFault& fault) {
    throw InputError(log_.name, 0, fault.what());
  }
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

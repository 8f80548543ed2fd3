#include "tracegap/log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "host/systems/logs/log_data.hpp"

namespace tracegap {
namespace logs {

u64 LogSeries::bytes() const {
  u64 total = codes.bytes();
  for (const PackedColumn& column : numbers) total += column.bytes();
  return total;
}

void LogSeries::select(const PackedColumn& rows) {
  codes.select(rows);
  for (PackedColumn& column : numbers) column.select(rows);
}

std::string LogSeries::text_at(u64 row) const {
  constexpr std::size_t kShownNumbers = 4;
  if (!is_real()) return names.name(symbol(row));
  std::vector<double> shown(std::min(numbers.size(), kShownNumbers));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = numbers[i][row];
  return numbers.size() == 1 ? fmt::format("{:.4g}", shown[0])
                             : fmt::format("({:.4g}{})", fmt::join(shown, ", "),
                                           numbers.size() > kShownNumbers ? ", ..." : "");
}

Log part_of(const Log& log, std::span<const u32> episodes) {
  const LogData& whole = log.data();
  LogData part = whole;
  part.starts = {0};
  part.ids = {};
  part.terminated.clear();
  part.ended.clear();
  part.truncated_at.clear();
  PackedColumn rows;
  for (const u32 episode : episodes) {
    for (u32 row = whole.starts[episode]; row < whole.starts[episode + 1]; ++row) rows.add(row);
    part.starts.push_back(static_cast<u32>(rows.size()));
    part.ids.intern(whole.ids[episode]);
    part.terminated.push_back(whole.terminated[episode]);
    part.ended.push_back(whole.ended[episode]);
    if (!whole.truncated_at.empty()) part.truncated_at.push_back(whole.truncated_at[episode]);
  }
  for (LogSeries* series : {&part.actions, &part.observations, &part.rewards}) series->select(rows);
  return Log(std::make_shared<const LogData>(std::move(part)));
}

}  // namespace logs

double LogData::reward(u64 row) const {
  if (rewards.is_real()) return rewards.numbers[0][row];
  return rewards.is_absent() || rewards.is_blank(row) ? 0 : reward_values[rewards.symbol(row)];
}

const std::string& Log::name() const {
  return data_->name;
}

std::size_t Log::episodes() const {
  return data_->episodes();
}

std::uint64_t Log::steps() const {
  return data_->starts.back() - (observed_at_reset() ? episodes() : 0);
}

const Symbols& Log::actions() const {
  return data_->actions.names;
}

const Symbols& Log::observations() const {
  return data_->observations.names;
}

bool Log::is_continuous() const {
  return data_->actions.is_real() || data_->observations.is_real();
}

bool Log::observed_at_reset() const {
  return data_->observed_at_reset;
}

bool Log::has_rewards() const {
  return !data_->rewards.is_absent();
}

bool Log::has_endings() const {
  return data_->has_endings;
}

bool Log::shows_last_observations() const {
  return data_->shows_last_observations;
}

std::string Log::first_steps() const {
  constexpr u32 kShownRows = 3;
  const LogData& log = *data_;
  const u32 end = log.starts[1];
  std::vector<std::string> steps;
  for (u32 row = 0; row < std::min(end, kShownRows); ++row) {
    const bool is_reset = row == 0 && log.observed_at_reset;
    const bool is_last = row + 1 == end && log.terminated[0];
    std::string& text = steps.emplace_back(
        is_last && !log.shows_last_observations ? "(end)" : log.observations.text_at(row));
    if (!log.actions.is_absent())
      text.insert(0, is_reset ? "see " : fmt::format("do {}, see ", log.actions.text_at(row)));
    if (has_rewards() && !is_reset) text += fmt::format(", get {:.4g}", log.reward(row));
  }
  if (end > kShownRows) steps.emplace_back("...");
  return fmt::format("{}: {}", log.ids[0], fmt::join(steps, "; "));
}

std::pair<u32, u32> LogData::lengths() const {
  std::pair range{~u32{0}, u32{0}};
  for (u32 episode = 0; episode < episodes(); ++episode) {
    const u32 steps = starts[episode + 1] - starts[episode] - (observed_at_reset ? 1 : 0);
    range = {std::min(range.first, steps), std::max(range.second, steps)};
  }
  return range;
}

const std::vector<std::string>& Log::notes() const {
  return data_->notes;
}

LoggedEpisode Log::episode(std::size_t index) const {
  if (is_continuous()) throw Error(name() + " holds real numbers, and this needs symbols.");
  if (index >= episodes()) throw Error(name() + " has no episode at that index.");
  const LogData& log = *data_;
  LoggedEpisode episode{.id = std::string(log.ids[static_cast<u32>(index)]),
                        .terminated = log.terminated[index]};
  u32 row = log.starts[index];
  if (log.observed_at_reset) episode.reset = log.observations.symbol(row++);
  episode.steps.reserve(log.starts[index + 1] - row);
  for (; row < log.starts[index + 1]; ++row) {
    episode.steps.push_back({log.actions.is_absent() ? 0 : log.actions.symbol(row),
                             log.observations.symbol(row), log.reward(row)});
  }
  return episode;
}

}  // namespace tracegap

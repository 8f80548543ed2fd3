#include "tracegap/log.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "host/systems/logs/log_data.hpp"

namespace tracegap {
namespace logs {
namespace {

bool read_number(std::string_view word, std::vector<double>& numbers) {
  if (word.starts_with('+')) word.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), value);
  numbers.push_back(value);
  return error == std::errc() && stop == word.end();
}

}  // namespace

bool read_numbers(std::string_view text, std::vector<double>& numbers) {
  numbers.clear();
  if (!text.starts_with('(') && !text.starts_with('[')) {
    if (text.find(',') == std::string_view::npos) return read_number(text, numbers);
    std::string pointed(text);
    std::ranges::replace(pointed, ',', '.');
    return read_number(pointed, numbers);
  }
  const auto is_between = [](char c) {
    return c == ',' || c == ' ' || c == '(' || c == ')' || c == '[' || c == ']' || c == '\n';
  };
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* end = std::find_if(at, text.end(), is_between);
    if (end != at && !read_number({at, end}, numbers)) return false;
    at = end == text.end() ? end : end + 1;
  }
  return !numbers.empty();
}

u64 LogSeries::bytes() const {
  u64 total = codes.bytes();
  for (const PackedColumn& column : numbers) total += column.bytes();
  return total;
}

void LogSeries::select(const PackedColumn& rows) {
  codes.select(rows);
  for (PackedColumn& column : numbers) column.select(rows);
}

Log part_of(const Log& log, std::span<const u32> episodes) {
  const LogData& whole = log.data();
  LogData part = whole;
  part.starts = {0};
  part.ids = {};
  part.terminated.clear();
  PackedColumn rows;
  for (const u32 episode : episodes) {
    for (u32 row = whole.starts[episode]; row < whole.starts[episode + 1]; ++row) rows.add(row);
    part.starts.push_back(static_cast<u32>(rows.size()));
    part.ids.intern(whole.ids[episode]);
    part.terminated.push_back(whole.terminated[episode]);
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

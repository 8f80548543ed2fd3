#include "host/methods/recorded/episode_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

#include "host/core/checks.hpp"
#include "host/core/stopwatch.hpp"
#include "host/stats/dependence.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::recorded {
namespace {

auto form_of(const Log& log) {
  return std::tuple(log.data().actions.is_absent(), log.observed_at_reset(), log.has_rewards(),
                    log.has_endings(), log.data().is_complete);
}

/// A log numbers its symbols as they turn up, whatever their names.
u64 fingerprint_of(const LogData& log) {
  constexpr u64 kRowsRead = 1 << 16;
  const u64 rows = log.starts.back();
  u64 hash = hashed(rows, log.episodes());
  for (const logs::LogSeries* series : {&log.actions, &log.observations}) {
    const logs::PackedColumn& column = series->is_real() ? series->numbers[0] : series->codes;
    for (u64 row = 0; row < column.size(); row += rows / kRowsRead + 1)
      hash = hashed(hash, std::bit_cast<u64>(column[row]));
  }
  return hash;
}

/// Of its length, and of rows from all along it.
u64 content_of(const LogData& log, u32 episode) {
  constexpr u32 kRowsRead = 16;
  const u32 first = log.starts[episode];
  const u32 rows = log.starts[episode + 1] - first;
  u64 hash = rows;
  for (const logs::LogSeries* series : {&log.actions, &log.observations}) {
    if (series->is_absent()) continue;
    const logs::PackedColumn& column = series->is_real() ? series->numbers[0] : series->codes;
    for (u32 back = 1; back <= rows; back += rows / kRowsRead + 1)
      hash = hashed(hash, std::bit_cast<u64>(column[first + rows - back]));
  }
  return hash;
}

/// For each of a series' symbols, its place in the order of the alphabet, and the number that it
/// spells.
std::array<stats::Series, 2> sort_keys_of(const Symbols& symbols) {
  const std::vector<std::string> names = names_of(symbols);
  std::vector<std::string_view> sorted(names.begin(), names.end());
  std::ranges::sort(sorted);
  std::array<stats::Series, 2> keys;
  std::vector<double> numbers;
  for (const std::string& name : names) {
    keys[0].push_back(static_cast<double>(std::ranges::lower_bound(sorted, name) - sorted.begin()));
    keys[1].push_back(logs::read_numbers(name, numbers) ? numbers[0] : 0);
  }
  return keys;
}

/// By the first step at which the episodes are not all alike.
bool is_sorted_by_content(const LogData& log, const logs::LogSeries& series) {
  if (series.is_absent()) return false;
  const std::array<stats::Series, 2> by_symbol = sort_keys_of(series.names);
  for (u32 level = 0;; ++level) {
    std::array<stats::Series, 2> keys;
    for (u32 episode = 0; episode < log.episodes(); ++episode) {
      const u32 row = log.starts[episode] + level;
      if (row >= log.starts[episode + 1] || series.is_blank(row)) continue;
      for (std::size_t i = 0; i < keys.size(); ++i)
        keys[i].push_back(series.is_real() ? series.numbers[0][row]
                                           : by_symbol[i][series.symbol(row)]);
    }
    if (keys[0].empty() && level > 0) return false;
    if (std::ranges::adjacent_find(keys[0], std::not_equal_to()) != keys[0].end())
      return std::ranges::any_of(keys, stats::is_sorted_by);
  }
}

}  // namespace

std::array<u64, 2> seeds_for(const std::array<const AnySystem*, 2>& systems, u64 seed) {
  std::array<u64, 2> own{};
  for (u32 side = 0; side < 2; ++side) {
    const Log* log = systems[side]->log();
    own[side] = log != nullptr ? fingerprint_of(log->data()) : side;
  }
  return {hashed(seed, own[0]), hashed(seed, own[1] + (own[0] == own[1] ? 1 : 0))};
}

EpisodeStore::EpisodeStore(const AnySystem& system, std::optional<u64> most, u64 seed,
                           const std::function<bool()>& goes_on, u64 first_draw)
    : draw_(system.sampler()), seed_(seed) {
  const Log* log = system.log();
  if (log == nullptr) {
    draw(std::min(first_draw, most.value_or(first_draw)), goes_on);
    return;
  }
  add(*log);
  if (!most || *most >= size()) return;
  std::vector<u32> kept = shuffled();
  kept.resize(*most);
  std::ranges::sort(kept);
  entries_.clear();
  for (const u32 index : kept) entries_.push_back({0, index});
}

void EpisodeStore::add(Log log) {
  const LogData& data = log.data();
  bytes_ += data.actions.bytes() + data.observations.bytes() + data.rewards.bytes() +
            data.ids.bytes() + data.observations.names.size() * sizeof(std::string);
  const logs::SignsOfCodes own =
      logs::signs_of_codes(data, logs::measured_numbers(names_of(log.observations())));
  codes_ = {codes_.count_up || own.count_up, codes_.have_no_hole || own.have_no_hole,
            codes_.are_handed_out || own.are_handed_out};
  entries_.reserve(entries_.empty() ? data.episodes() : 0);
  for (u32 i = 0; i < data.episodes(); ++i)
    entries_.push_back({static_cast<u32>(parts_.size()), i});
  parts_.push_back(std::move(log));
}

void EpisodeStore::draw(u64 count, const std::function<bool()>& goes_on) {
  constexpr u64 kLargestDraw = 4096;
  count = std::min(count, kLargestDraw);
  const Stopwatch stopwatch;
  // 31 bits, which every generator takes.
  Log drawn = (*draw_)(count, hashed(seed_ + 1, parts_.size()) >> 33, goes_on);
  seconds_each_ = stopwatch.seconds() / static_cast<double>(drawn.episodes());
  require(drawn.episodes() == count || (drawn.episodes() < count && !goes_on()),
          fmt::format("{} was asked for {} episodes, and gave {}.", drawn.name(), count,
                      drawn.episodes()));
  require(parts_.empty() || form_of(drawn) == form_of(front()),
          drawn.name() + " gave episodes of another form than before. Each draw must have the " +
              "same parts: actions, an observation at reset, rewards and endings.");
  add(std::move(drawn));
}

u64 EpisodeStore::steps(std::optional<u32> horizon) const {
  u64 total = 0;
  for (const auto [part, index] : entries_) {
    const LogData& log = parts_[part].data();
    const u32 steps = log.starts[index + 1] - log.starts[index] - (log.observed_at_reset ? 1 : 0);
    total += std::min(steps, horizon.value_or(steps));
  }
  return total;
}

bool EpisodeStore::is_continuous() const {
  return std::ranges::any_of(parts_, &Log::is_continuous);
}

bool EpisodeStore::is_sorted() const {
  const LogData& log = std::ranges::max(parts_, {}, &Log::episodes).data();
  stats::Series lengths;
  stats::Series returns;
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    lengths.push_back(log.starts[episode + 1] - log.starts[episode]);
    double& paid = returns.emplace_back();
    for (u32 row = log.starts[episode]; row < log.starts[episode + 1]; ++row)
      paid += log.reward(row);
  }
  return stats::is_sorted_by(lengths) || stats::is_sorted_by(returns) ||
         is_sorted_by_content(log, log.observations) || is_sorted_by_content(log, log.actions);
}

bool EpisodeStore::is_made_of_copies() const {
  // So many counts share a divisor by chance less often than once in 1e9.
  constexpr std::size_t kLeastKinds = 32;
  std::vector<u64> contents;
  for (const Log& part : parts_) {
    for (u32 episode = 0; episode < part.episodes(); ++episode)
      contents.push_back(content_of(part.data(), episode));
  }
  std::ranges::sort(contents);
  std::size_t kinds = 0;
  std::ptrdiff_t divisor = 0;
  for (auto begin = contents.begin(); begin != contents.end() && divisor != 1; ++kinds) {
    const auto end = std::upper_bound(begin, contents.end(), *begin);
    divisor = std::gcd(divisor, end - std::exchange(begin, end));
  }
  return divisor > 1 && kinds >= kLeastKinds;
}

std::string EpisodeStore::id(u32 episode) const {
  return can_grow() ? std::to_string(episode)
                    : std::string(front().data().ids[entries_[episode].index]);
}

std::vector<u32> EpisodeStore::shuffled(u32 first) const {
  std::vector<u32> order(size() - first);
  std::iota(order.begin(), order.end(), first);
  for (u32 i = size() - first; i > 1; --i)
    std::swap(order[i - 1], order[hashed(~seed_ + first, i) % i]);
  return order;
}

}  // namespace tracegap::recorded

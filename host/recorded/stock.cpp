#include "host/recorded/stock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "host/base/checks.hpp"
#include "host/base/hashing.hpp"

namespace tracegap::recorded {
namespace {

auto form_of(const Log& log) {
  return std::tuple(log.data().actions.is_absent(), log.observed_at_reset(), log.has_rewards(),
                    log.has_endings(), log.data().is_complete);
}

}  // namespace

Stock::Stock(const AnySystem& system, std::optional<u64> most, u64 seed)
    : draw_(logs::sampler_in(system)), seed_(seed) {
  const std::optional<Log> log = log_in(system);
  if (!log) {
    draw(static_cast<u32>(std::min<u64>(kFirstDraw, most.value_or(kFirstDraw))));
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

void Stock::add(Log log) {
  const LogData& data = log.data();
  bytes_ += data.actions.bytes() + data.observations.bytes() + data.rewards.bytes() +
            data.ids.bytes() + data.observations.names.size() * sizeof(std::string);
  entries_.reserve(entries_.empty() ? data.episodes() : 0);
  for (u32 i = 0; i < data.episodes(); ++i)
    entries_.push_back({static_cast<u32>(parts_.size()), i});
  parts_.push_back(std::move(log));
}

void Stock::draw(u32 count) {
  // 31 bits, which every generator takes.
  Log drawn = (*draw_)(count, hashed(seed_, parts_.size()) >> 33, [] { return true; });
  require(drawn.episodes() == count, fmt::format("{} was asked for {} episodes, and gave {}.",
                                                 drawn.name(), count, drawn.episodes()));
  require(parts_.empty() || form_of(drawn) == form_of(front()),
          drawn.name() + " gave episodes of another form than before. Each draw must have the " +
              "same parts: actions, an observation at reset, rewards and endings.");
  add(std::move(drawn));
}

std::string Stock::id(u32 episode) const {
  return is_sampler() ? std::to_string(episode)
                      : std::string(front().data().ids[entries_[episode].index]);
}

std::vector<u32> Stock::shuffled() const {
  std::vector<u32> order(size());
  std::iota(order.begin(), order.end(), 0);
  for (u32 i = size(); i > 1; --i) std::swap(order[i - 1], order[hashed(~seed_, i) % i]);
  return order;
}

}  // namespace tracegap::recorded

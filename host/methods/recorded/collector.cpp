#include "host/methods/recorded/collector.hpp"

#include <algorithm>

namespace tracegap::recorded {
namespace {

/// From a sampler, with no budget; and with only a time limit.
constexpr u64 kDefaultDraws = 10'000;
constexpr u64 kMostDraws = 10'000'000;
/// A simulator plays at least so many, since the log's episodes are the scarce ones.
constexpr u64 kLeastPlayed = 2000;
constexpr u64 kDefaultPlayedSteps = 1'000'000;
/// The sizes at which growing sides are looked at.
constexpr double kGrowthBetweenLooks = 1.5;
/// A sampler that is too slow for its first draw may still give so many.
constexpr u64 kSmallestSize = 16;
/// Of the time that is left, what one draw should take at most.
constexpr double kDrawShareOfTimeLeft = 0.25;

}  // namespace

bool Collector::grows(u32 side) const {
  const std::optional<EpisodeStore>& store = stores_[side];
  return store ? store->can_grow() : runner_.has_value();
}

u64 Collector::full_size() const {
  u64 size = settings_.time_limit ? kMostDraws : kDefaultDraws;
  for (const std::optional<EpisodeStore>& store : stores_) {
    if (store && !store->can_grow()) size = std::max<u64>(2 * u64{store->size()}, kLeastPlayed);
  }
  return std::min(given_episodes_.value_or(size), most_episodes_);
}

std::vector<u64> Collector::sizes() const {
  std::vector<u64> all;
  for (u64 size = kSmallestSize; size < std::min<u64>(EpisodeStore::kFirstDraw, full_size());
       size *= 2)
    all.push_back(size);
  all.push_back(std::min<u64>(EpisodeStore::kFirstDraw, full_size()));
  while (all.back() < full_size()) {
    const double next = static_cast<double>(all.back()) * kGrowthBetweenLooks;
    all.push_back(std::min(static_cast<u64>(next), full_size()));
  }
  return all;
}

bool Collector::grow_to(u64 size, u32 levels, std::array<std::optional<Episodes>, 2>& sides) {
  for (bool is_short = true; is_short;) {
    is_short = false;
    for (u32 side = 0; side < 2; ++side) {
      std::optional<Episodes>& episodes = sides[side];
      if (!episodes || !grows(side) || episodes->size() >= size) continue;
      if (!can_grow(*episodes)) return false;
      try {
        grow(side, size - episodes->size(), levels, *episodes, sides[1 - side]);
      } catch (const std::exception& error) {
        stopped_ = context_.why_stopped(Stop::kInterrupted);
        if (context_.has_stopped() && dynamic_cast<const Abandoned*>(&error) != nullptr)
          return false;
        if (!has_reached_a_size_) throw;
        // One that gave up waiting because of an interrupt has not failed.
        if (context_.report()) failure_ = error.what();
        return false;
      }
      if (const std::optional<EpisodeStore>& store = stores_[side]; store && store->is_continuous())
        return false;
      is_short = true;
    }
  }
  has_reached_a_size_ = true;
  return true;
}

bool Collector::can_grow(const Episodes& episodes) {
  const u64 most_steps = settings_.steps.value_or(
      given_episodes_ || settings_.time_limit ? ~u64{0} : kDefaultPlayedSteps);
  if (episodes.bytes() > settings_.max_memory / 4) {
    stopped_ = Stop::kMemoryLimit;
  } else if (!context_.goes_on(kDrawingShareOfTime)) {
    stopped_ = context_.why_stopped(Stop::kTimeLimit);
  } else if (runner_ && context_.steps >= most_steps) {
    stopped_ = Stop::kSteps;
  }
  return stopped_ == Stop::kEpisodes;
}

void Collector::draw(EpisodeStore& store, u64 wanted) {
  const double fitting = kDrawShareOfTimeLeft * context_.seconds_left() / store.seconds_each();
  store.draw(static_cast<u64>(std::clamp(fitting, 1.0, static_cast<double>(wanted))),
             [&] { return context_.goes_on(); });
}

void Collector::grow(u32 side, u64 wanted, u32 levels, Episodes& episodes,
                     const std::optional<Episodes>& other) {
  if (std::optional<EpisodeStore>& store = stores_[side]) {
    draw(*store, wanted);
    if (!store->is_continuous()) episodes.catch_up();
  } else if (runner_ && other) {
    runner_->follow(*other, static_cast<u32>(std::min<u64>(wanted, runner_->batch())), levels,
                    episodes);
  }
}

}  // namespace tracegap::recorded

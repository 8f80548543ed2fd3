#include "host/recorded/growth.hpp"

#include <algorithm>

namespace tracegap::recorded {
namespace {

/// From a sampler, with no budget; and with only a time limit.
constexpr u64 kDefaultDraws = 10'000;
constexpr u64 kMostDraws = 10'000'000;
constexpr u32 kLargestDraw = 4096;
/// A simulator plays at least so many, since the log's episodes are the scarce ones.
constexpr u64 kLeastPlayed = 2000;
constexpr u64 kDefaultPlayedSteps = 1'000'000;
/// The sizes at which growing sides are looked at.
constexpr double kGrowthBetweenLooks = 1.5;
/// Of a time limit, what drawing may take.
constexpr double kDrawingShareOfTime = 0.85;

}  // namespace

bool Growth::grows(u32 side) const {
  const std::optional<Stock>& stock = stocks_[side];
  return stock ? stock->is_sampler() : runner_.has_value();
}

u64 Growth::full_size() const {
  u64 size = options_.time_limit ? kMostDraws : kDefaultDraws;
  for (const std::optional<Stock>& stock : stocks_) {
    if (stock && !stock->is_sampler()) size = std::max<u64>(2 * u64{stock->size()}, kLeastPlayed);
  }
  return std::min(given_episodes_.value_or(size), most_episodes_);
}

std::vector<u64> Growth::sizes() const {
  std::vector<u64> all{std::min<u64>(Stock::kFirstDraw, full_size())};
  while (all.back() < full_size()) {
    const double next = static_cast<double>(all.back()) * kGrowthBetweenLooks;
    all.push_back(std::min(static_cast<u64>(next), full_size()));
  }
  return all;
}

bool Growth::grow_to(u64 size, u32 levels, std::array<std::optional<Episodes>, 2>& sides) {
  for (bool is_short = true; is_short;) {
    is_short = false;
    for (u32 side = 0; side < 2; ++side) {
      std::optional<Episodes>& episodes = sides[side];
      if (!episodes || !grows(side) || episodes->size() >= size) continue;
      if (has_reached_a_size_ && !can_grow(*episodes)) return false;
      try {
        grow(side, size - episodes->size(), levels, *episodes, sides[1 - side]);
      } catch (const std::exception& error) {
        if (!has_reached_a_size_) throw;
        // One that gave up waiting because of an interrupt has not failed.
        if (pulse_.goes_on() || !pulse_.interrupted()) failure_ = error.what();
        return false;
      }
      is_short = true;
    }
  }
  has_reached_a_size_ = true;
  return true;
}

bool Growth::can_grow(const Episodes& episodes) {
  is_memory_limited_ = episodes.bytes() > options_.max_memory / 4;
  const u64 most_steps = options_.steps.value_or(
      given_episodes_ || options_.time_limit ? ~u64{0} : kDefaultPlayedSteps);
  return !is_memory_limited_ && pulse_.goes_on(kDrawingShareOfTime) &&
         (!runner_ || runner_->steps < most_steps);
}

void Growth::grow(u32 side, u64 wanted, u32 levels, Episodes& episodes,
                  const std::optional<Episodes>& other) {
  if (std::optional<Stock>& stock = stocks_[side]) {
    stock->draw(static_cast<u32>(std::min<u64>(wanted, kLargestDraw)));
    episodes.catch_up();
  } else if (runner_ && other) {
    runner_->follow(*other, static_cast<u32>(std::min<u64>(wanted, runner_->description().batch)),
                    levels, episodes);
  }
  pulse_.progress.episodes = episodes.size();
  pulse_.progress.share = static_cast<double>(episodes.size()) / static_cast<double>(full_size());
}

}  // namespace tracegap::recorded

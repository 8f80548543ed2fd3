// Draws from a sampler, and plays a simulator, for as long as the budget lasts.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "host/methods/recorded/runner.hpp"
#include "host/methods/recorded/settings.hpp"

namespace tracegap::recorded {

/// Of a time limit, what drawing may take.
inline constexpr double kDrawingShareOfTime = 0.85;

class Collector {
 public:
  /// A side has a store, or else is the runner's or a model. All must outlive this.
  Collector(std::array<std::optional<EpisodeStore>, 2>& stores, std::optional<Runner>& runner,
            std::optional<u64> given_episodes, u64 most_episodes, const RecordedSettings& settings,
            RunContext& context)
      : stores_(stores),
        runner_(runner),
        given_episodes_(given_episodes),
        most_episodes_(most_episodes),
        settings_(settings),
        context_(context) {}

  [[nodiscard]] bool grows(u32 side) const;
  /// The size that the growing sides are to reach.
  [[nodiscard]] u64 full_size() const;
  /// Those at which they may be looked at. The last is the full one.
  [[nodiscard]] std::vector<u64> sizes() const;

  /// Returns false if the budget ended first, a side failed, or a sampler gave real numbers. A
  /// failure on the way to the first size is thrown.
  bool grow_to(u64 size, u32 levels, std::array<std::optional<Episodes>, 2>& sides);

  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  /// Why it last returned false.
  [[nodiscard]] Stop stopped() const { return stopped_; }

  /// Draws up to so many, or as many as are likely to fit the time.
  void draw(EpisodeStore& store, u64 wanted);

 private:
  bool can_grow(const Episodes& episodes);
  void grow(u32 side, u64 wanted, u32 levels, Episodes& episodes,
            const std::optional<Episodes>& other);

  std::array<std::optional<EpisodeStore>, 2>& stores_;
  std::optional<Runner>& runner_;
  std::optional<u64> given_episodes_;
  u64 most_episodes_;
  const RecordedSettings& settings_;
  RunContext& context_;
  std::optional<std::string> failure_;
  bool has_reached_a_size_ = false;
  Stop stopped_ = Stop::kEpisodes;
};

}  // namespace tracegap::recorded

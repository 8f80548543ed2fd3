// Draws from a sampler, and plays a simulator, for as long as the budget lasts.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "host/recorded/pulse.hpp"
#include "host/recorded/runner.hpp"

namespace tracegap::recorded {

class Growth {
 public:
  /// A side has a stock, or else is the runner's or a model. All must outlive this.
  Growth(std::array<std::optional<Stock>, 2>& stocks, std::optional<Runner>& runner,
         std::optional<u64> given_episodes, u64 most_episodes, const CompareOptions& options,
         Pulse& pulse)
      : stocks_(stocks),
        runner_(runner),
        given_episodes_(given_episodes),
        most_episodes_(most_episodes),
        options_(options),
        pulse_(pulse) {}

  [[nodiscard]] bool grows(u32 side) const;
  /// The size that the growing sides are to reach.
  [[nodiscard]] u64 full_size() const;
  /// Those at which they may be looked at. The last is the full one.
  [[nodiscard]] std::vector<u64> sizes() const;

  /// Returns false if the budget ended first, or a side failed. The first size is reached in any
  /// case, and a failure on the way to it is thrown.
  bool grow_to(u64 size, u32 levels, std::array<std::optional<Episodes>, 2>& sides);

  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  [[nodiscard]] bool is_memory_limited() const { return is_memory_limited_; }

 private:
  bool can_grow(const Episodes& episodes);
  void grow(u32 side, u64 wanted, u32 levels, Episodes& episodes,
            const std::optional<Episodes>& other);

  std::array<std::optional<Stock>, 2>& stocks_;
  std::optional<Runner>& runner_;
  std::optional<u64> given_episodes_;
  u64 most_episodes_;
  const CompareOptions& options_;
  Pulse& pulse_;
  std::optional<std::string> failure_;
  bool has_reached_a_size_ = false;
  bool is_memory_limited_ = false;
};

}  // namespace tracegap::recorded

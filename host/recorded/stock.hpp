#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/logs/log_data.hpp"

namespace tracegap::recorded {

/// The episodes of a log, or those that a sampler has given so far.
class Stock {
 public:
  struct Entry {
    u32 part;
    u32 index;
  };

  /// Of a log with more than `most` episodes it takes a random few. A sampler draws its first ones.
  Stock(const AnySystem& system, std::optional<u64> most, u64 seed);

  [[nodiscard]] bool is_sampler() const { return draw_ != nullptr; }
  [[nodiscard]] u32 size() const { return static_cast<u32>(entries_.size()); }
  [[nodiscard]] Entry operator[](u32 episode) const { return entries_[episode]; }
  /// A log is one part, and a sampler has one for each draw. All have the form of the first.
  [[nodiscard]] const std::vector<Log>& parts() const { return parts_; }
  [[nodiscard]] const Log& front() const { return parts_.front(); }
  [[nodiscard]] std::string id(u32 episode) const;
  [[nodiscard]] u64 bytes() const { return bytes_; }

  /// Throws `Error` if the sampler's answer does not fit.
  void draw(u32 count);
  /// All episodes, in an order that says nothing of them.
  [[nodiscard]] std::vector<u32> shuffled() const;

  static constexpr u32 kFirstDraw = 64;

 private:
  void add(Log log);

  const DrawEpisodesWhile* draw_;
  u64 seed_;
  std::vector<Log> parts_;
  std::vector<Entry> entries_;
  u64 bytes_ = 0;
};

}  // namespace tracegap::recorded

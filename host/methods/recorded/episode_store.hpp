#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/core/hashing.hpp"
#include "host/systems/logs/codes.hpp"
#include "host/systems/logs/log_data.hpp"

namespace tracegap::recorded {

/// The episodes of a log, or those that a sampler has given so far.
class EpisodeStore {
 public:
  struct Entry {
    u32 part;
    u32 index;
  };

  /// Of a log with more than `most` episodes it takes a random few. A sampler draws its first ones.
  EpisodeStore(const AnySystem& system, std::optional<u64> most, u64 seed,
               const std::function<bool()>& goes_on, u64 first_draw = kFirstDraw);

  [[nodiscard]] bool can_grow() const { return draw_ != nullptr; }
  [[nodiscard]] u32 size() const { return static_cast<u32>(entries_.size()); }
  [[nodiscard]] Entry operator[](u32 episode) const { return entries_[episode]; }
  /// A log is one part, and a sampler has one for each draw. All have the form of the first.
  [[nodiscard]] const std::vector<Log>& parts() const { return parts_; }
  [[nodiscard]] const Log& front() const { return parts_.front(); }
  [[nodiscard]] std::string id(u32 episode) const;
  /// Without the resets, and up to so many of each episode.
  [[nodiscard]] u64 steps(std::optional<u32> horizon) const;
  [[nodiscard]] u64 bytes() const { return bytes_; }

  [[nodiscard]] bool is_continuous() const;
  /// Whether the episodes were put in order of their length, their return or what they show.
  [[nodiscard]] bool is_sorted() const;
  /// Whether it has many kinds of episodes, and of each a multiple of one number above 1.
  [[nodiscard]] bool is_made_of_copies() const;
  /// Whether its observations were surely, or perhaps, numbered as they first came.
  [[nodiscard]] bool holds_codes() const { return codes_.are_handed_out; }
  [[nodiscard]] bool may_hold_codes() const {
    return holds_codes() || codes_.have_no_hole || (codes_.count_up && !is_sorted());
  }

  /// A random word for each episode, by which to break ties.
  [[nodiscard]] u64 lot(u32 episode) const { return hashed(seed_, episode); }

  /// It draws fewer if that is many, or once `goes_on` is false. Throws `Error` if the sampler's
  /// answer does not fit.
  void draw(u64 count, const std::function<bool()>& goes_on);
  /// What an episode took at the latest draw.
  [[nodiscard]] double seconds_each() const { return seconds_each_; }
  /// The episodes from this one on, in an order that says nothing of them.
  [[nodiscard]] std::vector<u32> shuffled(u32 first = 0) const;

  static constexpr u32 kFirstDraw = 64;

 private:
  void add(Log log);

  const DrawEpisodesWhile* draw_;
  u64 seed_;
  std::vector<Log> parts_;
  std::vector<Entry> entries_;
  logs::SignsOfCodes codes_;
  u64 bytes_ = 0;
  double seconds_each_ = 0;
};

/// One for each side. A log's depends on what it holds, and not on its side or on its symbols'
/// names, so neither changes the evidence.
std::array<u64, 2> seeds_for(const std::array<const AnySystem*, 2>& systems, u64 seed);

}  // namespace tracegap::recorded

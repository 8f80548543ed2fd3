#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/methods/recorded/encoding.hpp"

namespace tracegap::recorded {

/// One side's episodes in the shared terms. A level is a step, or the reset where that is shown.
/// A log's rows stay where they are.
class Episodes {
 public:
  /// Both must outlive this. Without a store, its episodes are those that are played.
  Episodes(TokenEncoding& encoding, const EpisodeStore* store, u64 seed = 0)
      : encoding_(&encoding), store_(store), seed_(seed) {}

  /// Takes in what the store has gained. Throws `Error`.
  void catch_up();
  /// The moves hold no rewards.
  void add_played(std::span<const Move> moves, std::span<const double> rewards);
  void keep_first(u32 count) { spans_.resize(count); }

  [[nodiscard]] const EpisodeStore* store() const { return store_; }
  [[nodiscard]] bool is_played() const { return store_ == nullptr; }
  [[nodiscard]] u32 size() const { return static_cast<u32>(spans_.size()); }
  [[nodiscard]] u32 length(u32 episode) const { return spans_[episode].length; }
  /// Without the resets and the ends, and up to so many levels of each episode.
  [[nodiscard]] u64 steps(u32 most_levels) const;
  [[nodiscard]] std::string id(u32 episode) const;
  [[nodiscard]] u64 bytes() const;
  /// A random word for each episode, by which to break ties.
  [[nodiscard]] u64 lot(u32 episode) const {
    return store_ != nullptr ? store_->lot(episode) : hashed(seed_, episode);
  }
  /// Adds the rewards of a random one in so many episodes to `sample`, and any others that are
  /// known to come to `others`.
  void list_rewards(u64 one_in, std::vector<double>& sample, std::vector<double>& others) const;

  [[nodiscard]] Move at(u32 episode, u32 level) const {
    const Span& span = spans_[episode];
    const u32 row = span.first_row + level;
    if (store_ == nullptr) {
      const Token reward =
          encoding_->is_reset(level) ? 0 : encoding_->reward_part(played_rewards_[row]);
      return {played_[row].action, played_[row].seen | reward};
    }
    if (span.has_end_step && level + 1 == span.length) return {0, TokenEncoding::kEnd};
    const Part& part = parts_[span.part];
    Move move{0, part.observations[part.log->observations.symbol(row)]};
    if (span.terminated && level + 1 == span.length) move.seen |= encoding_->ending_part();
    if (encoding_->is_reset(level)) return move;
    if (encoding_->has_actions) move.action = part.actions[part.log->actions.symbol(row)];
    if (encoding_->reads_rewards) move.seen |= encoding_->reward_part(part.log->reward(row));
    return move;
  }

 private:
  struct Span {
    u32 first_row = 0;
    u32 length = 0;
    u32 part = 0;
    bool terminated = false;
    /// Its last level is its ending, which has no row.
    bool has_end_step = false;
  };

  struct Part {
    const LogData* log;
    std::vector<u32> actions;
    std::vector<u32> observations;
  };

  TokenEncoding* encoding_;
  const EpisodeStore* store_;
  u64 seed_;
  std::vector<Part> parts_;
  std::vector<Span> spans_;
  std::vector<Move> played_;
  std::vector<double> played_rewards_;
};

}  // namespace tracegap::recorded

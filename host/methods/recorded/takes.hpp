// Whole episodes as plain numbers, which is how the critic is given them.
#pragma once

#include <span>
#include <vector>

#include "host/methods/recorded/runner.hpp"

namespace tracegap::recorded {

/// A row is a step, or the reset where that is shown.
struct Take {
  [[nodiscard]] u32 rows() const { return static_cast<u32>(rewards.size()); }

  /// For each row: the number of a symbol, or real numbers. A reset's action is all 0.
  std::vector<double> actions;
  std::vector<double> shown;
  std::vector<double> rewards;
  /// At its last row.
  bool terminated = false;
};

/// The numbers in an action and in an observation. A symbol has 0.
struct Widths {
  std::size_t action = 0;
  std::size_t observation = 0;
};

class TakeReader {
 public:
  /// Both must outlive this.
  TakeReader(TokenEncoding& terms, const EpisodeStore& stock, Widths widths)
      : terms_(terms), stock_(stock), widths_(widths) {}

  /// Up to so many rows. Throws `Error` if the log has other widths.
  Take read(u32 episode, u32 most_rows);

 private:
  /// The numbers of each symbol of a part, end to end.
  struct Tables {
    std::vector<double> actions;
    std::vector<double> observations;
  };

  const Tables& tables_of(u32 part);

  TokenEncoding& terms_;
  const EpisodeStore& stock_;
  Widths widths_;
  std::vector<Tables> tables_;
};

/// Gives a simulator each take's actions in turn. The takes must fit its batch.
std::vector<Take> replay_on(Runner& runner, std::span<const Take> takes, const TokenEncoding& terms,
                            Widths widths);

}  // namespace tracegap::recorded

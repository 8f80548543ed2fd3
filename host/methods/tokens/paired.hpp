// Two logs whose completions run alike, being greedy or scored twice.
#pragma once

#include "host/methods/tokens/gaps.hpp"
#include "host/methods/tokens/samples.hpp"

namespace tracegap::tokens {

/// Gives `gaps` the log-probabilities of all tokens that both sides have after one history. Returns
/// whether the sides have the very same completions.
bool pair_logprobs(const Samples& samples, Gaps& gaps);

struct Partings {
  /// Whether the records or the caller say that both sides are greedy.
  bool is_greedy = false;
  /// Whether each prompt has one completion on each side, and those seldom part.
  bool looks_greedy = false;
  /// The tokens up to and with the first that differs.
  u64 compared = 0;
  u64 count = 0;
  /// Those that are not known to be near ties.
  u64 unexplained = 0;
  u64 of_unknown_margin = 0;
  /// The first that is no near tie, or else the first.
  std::optional<TokenComparison::FirstToken> first{};
  /// It holds only if both are greedy.
  Outcome outcome{};
};

Partings find_partings(const Samples& samples, bool is_greedy, double tolerance,
                       stats::Ledger alpha);

}  // namespace tracegap::tokens

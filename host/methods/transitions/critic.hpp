// The interface of a critic. A new one is a file that defines a `CriticKind`, and a line in
// critics.cpp.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "host/methods/transitions/features.hpp"

namespace tracegap::transitions {

class Reference;
/// Those critics whose names begin so read a reference's misses.
inline constexpr std::string_view kReferenceCritic = "reference";

/// Guesses which side made an episode. Only one of its functions runs at a time.
class Critic {
 public:
  virtual ~Critic() = default;

  /// For each pair, the log odds that the sides are as given and not swapped. Swapping a pair must
  /// only flip the sign, rounding included. It may learn from a pair once it has scored it.
  virtual std::vector<double> score(const PairTable& pairs, const Features& features) = 0;
  /// Called each time that the features are refitted, beside the next round's play.
  virtual void train(const Features& /*features*/, u64 /*seed*/) {}
  /// For each of the columns' fields, how much its scores rest on it. A rule is sought in those.
  [[nodiscard]] virtual std::vector<double> importance(const Columns& columns) const = 0;
};

struct CriticInputs {
  const Features& features;
  /// Null where neither side can be restored. Otherwise some steps come with its misses.
  const Reference* reference;
  u64 seed;
  u64 max_bytes;
  /// The most that it should keep.
  std::size_t most_transitions;
};

struct CriticKind {
  /// Its bet is listed as "critic-" and this.
  std::string_view name;
  /// Returns null where it does not apply. A critic is made again, and shown the latest pairs,
  /// whenever the features have changed much.
  std::function<std::unique_ptr<Critic>(const CriticInputs&)> make;
  /// Its share of the wealth is in proportion to this.
  double weight = 1;
};

/// Those that are enrolled, but for any that the ablation has switched off.
std::vector<CriticKind> critic_kinds();

}  // namespace tracegap::transitions

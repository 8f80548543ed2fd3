#include "host/methods/recorded/reaction.hpp"

#include <cmath>
#include <unordered_map>

#include "host/core/hashing.hpp"

namespace tracegap::recorded {
namespace {

constexpr u64 kStepsRead = 100'000;
/// A Bayes factor of about 1,000.
constexpr double kPlainEvidence = 7;

/// Counts actions by their context, and forecasts the next by a Dirichlet process.
class ActionForecast {
 public:
  /// Returns the chance that it gave the action, where it would have given `base` with no counts.
  double learn(u64 context, u32 action, double base) {
    return (counts_[hashed(context, action)]++ + base) / (counts_[context]++ + 1);
  }

 private:
  std::unordered_map<u64, double> counts_;
};

}  // namespace

bool actions_react(const Episodes& episodes) {
  ActionForecast blind;
  ActionForecast seeing;
  double evidence = 0;
  u64 steps = 0;
  for (u32 episode = 0; episode < episodes.size() && steps < kStepsRead; ++episode) {
    for (u32 level = 1; level < episodes.length(episode) && ++steps < kStepsRead; ++level) {
      const Move last = episodes.at(episode, level - 1);
      const u32 action = episodes.at(episode, level).action;
      const u64 context = hashed(level == 1 ? 0 : 1, last.action);
      const double unseeing = blind.learn(context, action, 0.5);
      evidence += std::log(seeing.learn(hashed(context, last.seen), action, unseeing) / unseeing);
    }
  }
  return evidence > kPlainEvidence;
}

}  // namespace tracegap::recorded

#include "host/methods/recorded/assumptions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "host/stats/dependence.hpp"
#include "host/stats/moments.hpp"

namespace tracegap::recorded {
namespace {

constexpr u64 kStepsReadForReactions = 100'000;
/// A Bayes factor of about 1,000.
constexpr double kPlainEvidence = 7;
/// A history's contexts, and the whole of it.
constexpr std::size_t kContexts = 6;
using ContextKeys = std::array<u64, kContexts>;

void for_each_step(const Episodes& episodes, u32 episode, u32 levels, auto visit) {
  HistoryContext context;
  u64 history = 0;
  for (u32 level = 0; level < std::min(episodes.length(episode), levels); ++level) {
    const Move move = episodes.at(episode, level);
    const auto [alone, observation, two_steps, set] = context.keys(move.action);
    history = hashed(history, move.action);
    visit(ContextKeys{alone, observation, two_steps, set, context.observation, history}, move.seen);
    history = hashed(history, move.seen);
    context = context.after(move);
  }
}

/// In each of the example's contexts, how much more often than usual an episode shows its outcome,
/// or after a bet on numbers, one that is no larger.
void add_contrasts(const Sides& sides, const BetResult::Winner& winner,
                   std::vector<stats::Contrast>& contrasts) {
  const Continuation& at = winner.example;
  const auto size = [&](Token seen) { return size_of(winner.family, seen, sides.encoding.sizes); };
  const auto counts = [&](Token seen) {
    return winner.family == stats::Bet::kLogNumbers ? size(seen) <= size(at.outcome)
                                                    : seen == at.outcome;
  };
  ContextKeys own{};
  for_each_step(*sides.episodes[at.side], at.episode, at.level + 1,
                [&](const ContextKeys& keys, Token) { own = keys; });
  // By context, for the first side's episodes and then the second's.
  std::vector visits(kContexts, std::vector<float>(sides.size(0) + sides.size(1)));
  std::vector shown = visits;
  for (u32 side = 0, row = 0; side < 2; ++side) {
    for (u32 episode = 0; episode < sides.size(side); ++episode, ++row) {
      for_each_step(*sides.episodes[side], episode, sides.levels,
                    [&](const ContextKeys& keys, Token seen) {
                      for (std::size_t i = 0; i < kContexts; ++i) {
                        if (keys[i] == own[i]) ++visits[i][row];
                        if (keys[i] == own[i] && counts(seen)) ++shown[i][row];
                      }
                    });
    }
  }
  for (std::size_t i = 0; i < kContexts; ++i) {
    const double usual = std::accumulate(shown[i].begin(), shown[i].end(), 0.0) /
                         std::accumulate(visits[i].begin(), visits[i].end(), 0.0);
    auto& [first, second] = contrasts.emplace_back();
    for (std::size_t row = 0; row < shown[i].size(); ++row)
      (row < sides.size(0) ? first : second).push_back(shown[i][row] - usual * visits[i][row]);
  }
}

}  // namespace

// Two Dirichlet processes forecast the actions. The one that sees falls back on the blind one.
bool actions_react(const Episodes& episodes, Token known) {
  std::unordered_map<u64, double> counts;
  const auto forecast_and_learn = [&](u64 context, u32 action, double base) {
    return (counts[hashed(context, action)]++ + base) / (counts[context]++ + 1);
  };
  double evidence = 0;
  for (u32 episode = 0, steps = 0; episode < episodes.size(); ++episode) {
    for (u32 level = 1; level < episodes.length(episode) && steps < kStepsReadForReactions;
         ++level, ++steps) {
      const Move last = episodes.at(episode, level - 1);
      const u32 action = episodes.at(episode, level).action;
      const u64 context = hashed(hashed(level == 1 ? 0 : 1, last.action), last.seen & known);
      const double blind = forecast_and_learn(context, action, 0.5);
      evidence += std::log(forecast_and_learn(hashed(~context, last.seen), action, blind) / blind);
    }
  }
  return evidence > kPlainEvidence;
}

bool lengths_differ(const Sides& sides) {
  double gap = 0;
  double variance = 0;
  for (u32 side = 0; side < 2; ++side) {
    std::vector<double> lengths(sides.size(side));
    for (u32 i = 0; i < lengths.size(); ++i)
      lengths[i] = std::min(sides.episodes[side]->length(i), sides.levels);
    const stats::SampleMoments moments = stats::moments_of(lengths);
    gap = moments.mean - gap;
    variance += moments.variance / sides.size(side);
  }
  return gap * gap > 2 * kPlainEvidence * variance;
}

bool varies_within_both(const Sides& sides, std::span<const BetResult::Winner> winners,
                        const RecordedSettings& settings) {
  std::vector<stats::Contrast> contrasts;
  for (const auto& winner : winners) add_contrasts(sides, winner, contrasts);
  return !winners.empty() &&
         stats::is_explained_by_dependence(std::move(contrasts), kContexts / winners[0].share,
                                           settings.alpha, settings.seed);
}

bool varies_within_both(const CaseSample& sample, const TraitTest& test,
                        const RecordedSettings& settings) {
  const Trait& trait = test.best;
  const double usual =
      static_cast<double>(trait.shown()) / static_cast<double>(trait.reached[0] + trait.reached[1]);
  stats::Contrast contrast;
  // One trait says little of a case, so its steps are counted too, in a few groups of activities.
  std::array<stats::Contrast, 8> groups;
  for (const Case& one : sample.cases) {
    const auto side = one.side == 0 ? &stats::Contrast::first : &stats::Contrast::second;
    const std::optional<bool> is_shown = trait.is_shown_by(one);
    (contrast.*side).push_back(is_shown ? (*is_shown ? 1 : 0) - usual : 0);
    for (stats::Contrast& group : groups) (group.*side).push_back(0);
    for (const Activity step : one.steps) ++(groups[step % groups.size()].*side).back();
  }
  return stats::is_explained_by_dependence({contrast}, test.tries, settings.alpha, settings.seed,
                                           groups);
}

}  // namespace tracegap::recorded

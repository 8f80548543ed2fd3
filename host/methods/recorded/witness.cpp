#include "host/methods/recorded/witness.hpp"

#include <algorithm>
#include <map>

namespace tracegap::recorded {
namespace {

constexpr std::size_t kMostListedEpisodes = 1000;

/// The episodes that have one history, by what each did or showed next.
class Junction {
 public:
  /// `outcome_of` takes a move, whose action may be `kStop`, and gives nothing if it does not
  /// count.
  Junction(const Sides& sides, const Continuation& at, auto outcome_of)
      : sides_(sides), level_(at.level) {
    std::vector<Move> history;
    for (u32 level = 0; level < level_; ++level) {
      history.push_back(sides.episodes[at.side]->at(at.episode, level));
      trace_.push_back(sides.encoding.step(history.back(), level));
    }
    for (u32 side = 0; side < 2; ++side) {
      for (u32 episode = 0; episode < sides.size(side); ++episode) {
        u32 level = 0;
        while (level < level_ && sides.move(side, episode, level) == history[level]) ++level;
        if (level < level_) continue;
        const std::optional<u64> outcome = outcome_of(sides.move(side, episode, level));
        if (!outcome) continue;
        ++reached_[side];
        outcomes_[*outcome].episodes[side].push_back(episode);
      }
      for (auto& [outcome, seen] : outcomes_)
        seen.rates[side] = rate(seen.episodes[side].size(), side);
    }
  }

  void add_forecast(u32 side, std::span<const OutcomeCounts> forecast) {
    for (const auto& [token, shown] : forecast) outcomes_[token].rates[side] = shown[1];
  }

  /// Without its last step.
  Witness witness(u64 outcome, std::optional<u64> instead = {}) {
    const auto [first, second] = outcomes_[outcome].rates;
    if (!instead) return {trace_, first, second, true, backing(outcome)};
    return {trace_,           first,
            second,           true,
            backing(outcome), sides_.encoding.name(*instead, level_),
            backing(*instead)};
  }

  /// What the side that lacks the outcome shows in its place, and whether that is a step which the
  /// other side skips. Such a step is known by being followed by the outcome.
  std::pair<std::optional<u64>, bool> instead_of(u64 outcome) {
    const SideCounts rates = outcomes_[outcome].rates;
    const u32 lacking = rates[0] < rates[1] ? 0 : 1;
    const bool comes_early = 2 * rates[lacking] < rates[1 - lacking];
    std::pair<std::optional<u64>, bool> best;
    double best_score = 0;
    for (const auto& [other, seen] : outcomes_) {
      const std::size_t followed = std::ranges::count_if(seen.episodes[lacking], [&](u32 episode) {
        const Move next = sides_.move(lacking, episode, level_ + 1);
        return comes_early && next.action != kStop && next.seen == outcome;
      });
      const double gap = seen.rates[lacking] - seen.rates[1 - lacking];
      const double score = std::max(gap, 0.0) + rate(followed, lacking);
      if (other == outcome || score <= best_score) continue;
      best = {other,
              comes_early && gap > 0 &&
                  (outcome == TokenEncoding::kEnd || 2 * followed > seen.episodes[lacking].size())};
      best_score = score;
    }
    return best;
  }

  void list(std::vector<Details::Chance>& chances) const {
    for (const auto& [token, seen] : outcomes_)
      chances.push_back({sides_.encoding.name(token, level_), seen.rates[0], seen.rates[1]});
  }

 private:
  struct Seen {
    std::array<std::vector<u32>, 2> episodes;
    SideCounts rates{};
  };

  [[nodiscard]] double rate(std::size_t count, u32 side) const {
    return static_cast<double>(count) / static_cast<double>(std::max<u64>(reached_[side], 1));
  }

  Backing backing(u64 outcome) {
    Backing backing{.reached = reached_};
    for (u32 side = 0; side < 2; ++side) {
      const std::vector<u32>& episodes = outcomes_[outcome].episodes[side];
      backing.matched[side] = episodes.size();
      for (std::size_t i = 0; i < std::min(episodes.size(), kMostListedEpisodes); ++i)
        backing.episodes[side].push_back(sides_.episodes[side]->id(episodes[i]));
    }
    return backing;
  }

  const Sides& sides_;
  u32 level_;
  std::vector<Step> trace_;
  std::array<u64, 2> reached_{};
  std::map<u64, Seen> outcomes_;
};

}  // namespace

Witness witness_of_systems(const Sides& sides, const Continuation& at, Details& details) {
  const u32 action = sides.move(at.side, at.episode, at.level).action;
  Junction junction(sides, at, [&](Move move) {
    return move.action == action ? std::optional(move.seen) : std::nullopt;
  });
  if (const auto side = sides.model_side()) {
    Belief belief;
    sides.forecaster->replay(*sides.episodes[at.side], at, 0, belief);
    junction.add_forecast(*side, sides.forecaster->predict(belief, at.level, action));
  }
  u64 outcome = at.outcome;
  auto [instead, is_skipped] = junction.instead_of(outcome);
  // The step that is left out is the news, and not the one that comes early.
  if (instead && is_skipped) std::swap(outcome, *instead);
  Witness witness = junction.witness(outcome, instead);
  witness.trace.push_back(sides.encoding.step({action, outcome}, at.level));
  details.test = witness.trace;
  details.test.back().observation.clear();
  junction.list(details.chances);
  return witness;
}

Witness witness_of_actions(const Sides& sides, const Continuation& at) {
  Junction junction(sides, at, [](Move move) {
    return move.action != kStop ? std::optional<u64>(move.action) : std::nullopt;
  });
  Witness witness = junction.witness(at.outcome);
  witness.trace.push_back({sides.encoding.actions.name(static_cast<u32>(at.outcome)), ""});
  return witness;
}

Witness witness_of_stops(const Sides& sides, const Continuation& at) {
  const bool has_actions = sides.encoding.has_actions;
  Junction junction(sides, at, [&](Move move) -> u64 {
    return move.action == kStop ? kStop : has_actions ? 0 : move.seen;
  });
  return junction.witness(kStop, has_actions ? std::nullopt : junction.instead_of(kStop).first);
}

}  // namespace tracegap::recorded

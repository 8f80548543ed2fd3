#include "host/methods/recorded/witness.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace tracegap::recorded {
namespace {

constexpr std::size_t kMostListedEpisodes = 1000;

/// The episodes that have one history, by what each did or showed next.
class Junction {
 public:
  /// Gives nothing for an episode that does not count. The move is empty where it stops.
  using OutcomeOf = std::function<std::optional<u64>(const std::optional<Move>& move)>;

  Junction(const Sides& sides, const Place& place, const OutcomeOf& outcome_of) : sides_(sides) {
    for (u32 level = 0; level < place.level; ++level)
      history_.push_back(sides.episodes[place.side]->at(place.episode, level));
    for (u32 side = 0; side < 2; ++side) {
      const Episodes* episodes = sides.episodes[side];
      for (u32 episode = 0; episodes != nullptr && episode < episodes->size(); ++episode) {
        if (!has_history(*episodes, episode)) continue;
        const bool stops = episodes->length(episode) == place.level;
        const std::optional<u64> outcome =
            outcome_of(stops ? std::nullopt : std::optional(episodes->at(episode, place.level)));
        if (!outcome) continue;
        ++reached_[side];
        outcomes_[*outcome].episodes[side].push_back(episode);
      }
    }
    for (auto& [outcome, seen] : outcomes_) {
      for (u32 side = 0; side < 2; ++side) {
        seen.rates[side] = static_cast<double>(seen.episodes[side].size()) /
                           static_cast<double>(std::max<u64>(reached_[side], 1));
      }
    }
  }

  void add_forecast(u32 side, u32 action) {
    Forecaster& model = *sides_.forecaster;
    Belief belief = model.start();
    Belief next;
    u32 level = 0;
    for (const Move move : history_) {
      model.predict(belief, level, move.action);
      model.advance(belief, level++, move, next);
      std::swap(belief, next);
    }
    for (const auto& [token, chance] : model.predict(belief, level, action))
      outcomes_[token].rates[side] = chance;
  }

  /// Without its last step.
  Witness witness(u64 outcome) {
    const auto [first, second] = outcomes_[outcome].rates;
    Witness witness{{}, first, second, true, backing(outcome)};
    for (u32 level = 0; level < history_.size(); ++level)
      witness.trace.push_back(sides_.terms.step(history_[level], level));
    return witness;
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

  /// What the side that lacks the outcome shows in its place. A step that the other side skips is
  /// known by being followed by the outcome.
  std::optional<u64> instead_of(u64 outcome) {
    const u32 lacking = lacking_side(outcome);
    std::optional<u64> best;
    double best_score = 0;
    for (const auto& [other, seen] : outcomes_) {
      const double gap = seen.rates[lacking] - seen.rates[1 - lacking];
      const double skipped = static_cast<double>(followed(seen, lacking, outcome)) /
                             static_cast<double>(std::max<u64>(reached_[lacking], 1));
      const double score = std::max(gap, 0.0) + (is_foreign(outcome, lacking) ? skipped : 0);
      if (other == outcome || score <= best_score) continue;
      best = other;
      best_score = score;
    }
    return best;
  }

  void add_instead(std::optional<u64> other, Witness& witness) {
    if (!other) return;
    witness.instead = sides_.terms.name(*other, static_cast<u32>(history_.size()));
    witness.instead_backing = backing(*other);
  }

  /// Whether the side that shows the outcome leaves out the other, which the other side does first.
  bool skips(u64 outcome, u64 other) {
    const u32 lacking = lacking_side(outcome);
    const Seen& seen = outcomes_[other];
    return is_foreign(outcome, lacking) && seen.rates[lacking] > seen.rates[1 - lacking] &&
           (outcome == TokenEncoding::kEnd ||
            2 * followed(seen, lacking, outcome) > seen.episodes[lacking].size());
  }

  [[nodiscard]] std::vector<Details::Chance> chances() const {
    std::vector<Details::Chance> all;
    all.reserve(outcomes_.size());
    for (const auto& [token, seen] : outcomes_) {
      all.push_back({sides_.terms.name(token, static_cast<u32>(history_.size())), seen.rates[0],
                     seen.rates[1]});
    }
    return all;
  }

 private:
  struct Seen {
    std::array<std::vector<u32>, 2> episodes;
    std::array<double, 2> rates{};
  };

  u32 lacking_side(u64 outcome) {
    const auto [first, second] = outcomes_[outcome].rates;
    return first < second ? 0 : 1;
  }

  /// How many of the side's episodes show the outcome one step later.
  [[nodiscard]] std::size_t followed(const Seen& seen, u32 side, u64 outcome) const {
    const auto level = static_cast<u32>(history_.size() + 1);
    return std::ranges::count_if(seen.episodes[side], [&](u32 episode) {
      const Episodes& episodes = *sides_.episodes[side];
      return level < episodes.length(episode) && episodes.at(episode, level).seen == outcome;
    });
  }

  /// Whether the side shows it under half as often as the other.
  bool is_foreign(u64 outcome, u32 side) {
    return 2 * outcomes_[outcome].rates[side] < outcomes_[outcome].rates[1 - side];
  }

  [[nodiscard]] bool has_history(const Episodes& episodes, u32 episode) const {
    if (episodes.length(episode) < history_.size()) return false;
    for (u32 level = 0; level < history_.size(); ++level) {
      const Move move = episodes.at(episode, level);
      if (move.action != history_[level].action || move.seen != history_[level].seen) return false;
    }
    return true;
  }

  const Sides& sides_;
  std::vector<Move> history_;
  std::array<u64, 2> reached_{};
  std::map<u64, Seen> outcomes_;
};

}  // namespace

Witness witness_of_systems(const Sides& sides, const Place& place, Details& details) {
  const u32 action = sides.episodes[place.side]->at(place.episode, place.level).action;
  Junction junction(sides, place, [&](const std::optional<Move>& move) {
    return move && move->action == action ? std::optional(move->seen) : std::nullopt;
  });
  if (const auto side = sides.model_side()) junction.add_forecast(*side, action);
  u64 outcome = place.outcome;
  std::optional<u64> other = junction.instead_of(outcome);
  // The step that is left out is the news, and not the one that comes early.
  if (other && junction.skips(outcome, *other)) std::swap(outcome, *other);
  Witness witness = junction.witness(outcome);
  witness.trace.push_back(sides.terms.step({action, outcome}, place.level));
  junction.add_instead(other, witness);
  details.test = witness.trace;
  details.test.back().observation.clear();
  details.chances = junction.chances();
  return witness;
}

Witness witness_of_actions(const Sides& sides, const Place& place) {
  Junction junction(sides, place, [](const std::optional<Move>& move) {
    return move ? std::optional<u64>(move->action) : std::nullopt;
  });
  Witness witness = junction.witness(place.outcome);
  witness.trace.push_back({sides.terms.actions.name(static_cast<u32>(place.outcome)), ""});
  return witness;
}

Witness witness_of_stops(const Sides& sides, const Place& place) {
  const bool has_actions = sides.terms.has_actions;
  Junction junction(sides, place, [&](const std::optional<Move>& move) -> u64 {
    if (!move) return kStop;
    return has_actions ? 0 : move->seen;
  });
  Witness witness = junction.witness(kStop);
  if (!has_actions) junction.add_instead(junction.instead_of(kStop), witness);
  return witness;
}

}  // namespace tracegap::recorded

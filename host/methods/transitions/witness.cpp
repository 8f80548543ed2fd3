#include <map>
#include <tuple>

#include "host/methods/transitions/explanation.hpp"
#include "host/systems/live/observation.hpp"

namespace tracegap::transitions {
namespace {

/// Empty for an observation that has no name.
std::string text_of(const double* row, const live::Recorder& recorder, const Matching& matching) {
  const live::Observation* symbol = recorder.symbol_of(row[RowLayout::kIdentity]);
  if (symbol == nullptr) return "";
  live::Observation shown = *symbol;
  shown.ending = static_cast<Ending>(static_cast<int>(row[RowLayout::kEnding]));
  if (matching.observe_rewards && row[RowLayout::kStep] > 0)
    shown.reward = live::rounded_reward(row[RowLayout::kReward], matching.reward_digits);
  return to_text(shown, matching.reward_digits);
}

}  // namespace

std::optional<Witness> Explanation::witness(const live::Recorder& recorder, Matching matching,
                                            u64 seed) const {
  std::vector<SharedPair> pairs = sample.pairs;
  std::ranges::copy(check.kept, std::back_inserter(pairs));
  const Sample all(sample.features, std::move(pairs), seed);
  if (check.rule.field == sample.columns().reward()) matching.observe_rewards = true;
  using Counts = std::array<double, 2>;
  // The step, where it counts, and the observation and action before; then what was shown.
  using Cause = std::array<double, 3>;
  using Effect = std::tuple<Cause, double, float, Ending>;
  const auto effect_at = [&](u32 row, bool by_step) {
    const TransitionView& at = all.transitions[row];
    return Effect{{by_step || at.step() == 0 ? at.after[RowLayout::kStep] : -1,
                   at.before[RowLayout::kIdentity], at.after[RowLayout::kAction]},
                  at.after[RowLayout::kIdentity],
                  as_cell(at.after[RowLayout::kReward]),
                  at.ending()};
  };
  std::map<Cause, Counts> causes;
  std::map<Effect, Counts> effects;
  for (u32 row = 0; row < all.table.size(); ++row) {
    for (const bool by_step : {false, true}) {
      const Effect effect = effect_at(row, by_step);
      ++causes[std::get<Cause>(effect)][all.side(row)];
      ++effects[effect][all.side(row)];
    }
  }

  Witness witness{};
  std::optional<u32> chosen;
  double best = -1;
  const auto [events, others] = all.split(all.rows_of(check.rule), check.rule.event);
  for (const u32 row : events) {
    for (const bool by_step : {false, true}) {
      const Effect effect = effect_at(row, by_step);
      const Counts& reached = causes[std::get<Cause>(effect)];
      const Counts& matched = effects[effect];
      const Counts rates{matched[0] / std::max(reached[0], 1.0),
                         matched[1] / std::max(reached[1], 1.0)};
      const double pooled = (matched[0] + matched[1] + 1) / (reached[0] + reached[1] + 2);
      // The squared z-score. A shorter test is easier to read, and to reach again.
      const double score = std::pow(rates[0] - rates[1], 2) * reached[0] * reached[1] /
                           (reached[0] + reached[1]) / (pooled * (1 - pooled)) /
                           std::sqrt(1.0 + all.transitions[row].step());
      if (score <= best) continue;
      best = score;
      chosen = row;
      witness = {{}, rates[0], rates[1], true};
    }
  }
  if (!chosen) return std::nullopt;

  const u32 last = all.transitions[*chosen].step();
  const live::Episode& episode = all.pair(*chosen).sides[all.side(*chosen)];
  for (u32 step = recorder.shows_resets() ? 0 : 1; step <= last; ++step) {
    const double* row = episode[step].after;
    const auto action = static_cast<std::size_t>(row[RowLayout::kAction]);
    witness.trace.push_back({step == 0 ? "" : recorder.layout().listed_actions[action],
                             step + 1 < last ? "" : text_of(row, recorder, matching)});
  }
  return witness;
}

}  // namespace tracegap::transitions

#include <map>
#include <tuple>

#include "host/methods/transitions/finding.hpp"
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

Witness witness_for(const Sample& sample, const Rule& rule, const live::Recorder& recorder,
                    const Matching& matching) {
  using Counts = std::array<double, 2>;
  // The step, where it counts, and the observation and action before; then what was shown.
  using Cause = std::array<double, 3>;
  using Effect = std::tuple<Cause, double, float, Ending>;
  const auto effect_at = [&](u32 row, bool by_step) {
    const Transition& at = sample.transition(row);
    return Effect{{by_step || at.step() == 0 ? at.after[RowLayout::kStep] : -1,
                   at.before[RowLayout::kIdentity], at.after[RowLayout::kAction]},
                  at.after[RowLayout::kIdentity],
                  as_cell(at.after[RowLayout::kReward]),
                  at.ending()};
  };
  std::map<Cause, Counts> causes;
  std::map<Effect, Counts> effects;
  for (u32 row = 0; row < sample.table().size(); ++row) {
    for (const bool by_step : {false, true}) {
      const Effect effect = effect_at(row, by_step);
      ++causes[std::get<Cause>(effect)][sample.side(row)];
      ++effects[effect][sample.side(row)];
    }
  }

  Witness witness{{}, 0, 0, true};
  std::optional<u32> chosen;
  double best = -1;
  const auto [events, others] = sample.split(sample.rows_of(rule), rule.event);
  for (const u32 row : events) {
    for (const bool by_step : {false, true}) {
      const Effect effect = effect_at(row, by_step);
      const Counts& reached = causes[std::get<Cause>(effect)];
      const Counts& matched = effects[effect];
      const Counts rates{matched[0] / std::max(reached[0], 1.0),
                         matched[1] / std::max(reached[1], 1.0)};
      const double pooled = (matched[0] + matched[1] + 1) / (reached[0] + reached[1] + 2);
      // The squared z-score. A shorter test is easier to read, and to reach again.
      const double worth = std::pow(rates[0] - rates[1], 2) * reached[0] * reached[1] /
                           (reached[0] + reached[1]) / (pooled * (1 - pooled)) /
                           std::sqrt(1.0 + sample.transition(row).step());
      if (worth <= best) continue;
      best = worth;
      chosen = row;
      std::tie(witness.p_first, witness.p_second) = std::pair(rates[0], rates[1]);
    }
  }
  if (!chosen) return witness;

  const u32 last = sample.transition(*chosen).step();
  const live::Episode& episode = sample.pair(*chosen).sides[sample.side(*chosen)];
  for (u32 step = recorder.shows_resets() ? 0 : 1; step <= last; ++step) {
    const double* row = episode[step].after;
    const auto action = static_cast<std::size_t>(row[RowLayout::kAction]);
    witness.trace.push_back({step == 0 ? "" : recorder.layout().listed_actions[action],
                             step + 1 < last ? "" : text_of(row, recorder, matching)});
  }
  return witness;
}

}  // namespace tracegap::transitions

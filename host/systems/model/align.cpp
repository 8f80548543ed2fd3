#include "host/systems/model/align.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <future>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "host/core/limits.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/moments.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/outcome_table.hpp"
#include "host/systems/model/rewards.hpp"
#include "host/systems/model/symbol_match.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

OutcomeTable outcomes_of(Symbols observations, bool with_rewards) {
  return {std::move(observations), with_rewards ? std::optional(kDigitsOfModels) : std::nullopt};
}

/// Whether dividing by its sum could bring the row no nearer to a sum of 1.
template <class Entry>
bool is_normalised(std::span<const Entry> row, double Entry::* weight) {
  double sum = 0;
  for (const Entry& entry : row) sum += entry.*weight;
  return std::abs(sum - 1) <= (row.size() == 1 ? 0 : 2 * std::numeric_limits<double>::epsilon());
}

template <class Entry>
bool are_normalised(const Rows<Entry>& rows, double Entry::* weight) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!is_normalised(rows[row], weight)) return false;
  }
  return true;
}

template <class Entry>
void normalise_if_needed(std::vector<Entry>& row, double Entry::* weight) {
  if (!is_normalised(std::span<const Entry>(row), weight)) normalise(row, weight);
}

Rows<Weighted> normalised_emissions(const Rows<Weighted>& written) {
  Rows<Weighted> rows;
  rows.reserve(written.size(), written.entries());
  std::vector<Weighted> row;
  for (std::size_t i = 0; i < written.size(); ++i) {
    row.assign(written[i].begin(), written[i].end());
    normalise_if_needed(row, &Weighted::weight);
    consolidate(row);
    rows.add_row(row);
  }
  return rows;
}

std::vector<u32> in_order(std::size_t count) {
  std::vector<u32> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Puts one model into the symbols of a run. A reset step leaves an extra state, which comes last.
/// Tables that need no change are shared with the model.
struct Translation {
  const Model& source;
  const std::vector<u32>& actions;
  const std::vector<u32>& observations;
  OutcomeTable& outcomes;
  bool reset_step;
  Written* written;  ///< Null unless it is wanted.
  const ModelData& model = source.data();

  [[nodiscard]] System system() const {
    if (outcomes.has_rewards() && model.has_terminal_rewards) {
      throw Error(fmt::format(
          "{} has terminal rewards, which no step pays, so its rewards cannot be compared or kept. "
          "Move them into <RewardFunction>, or give `ignore_rewards`.",
          model.name));
    }
    if (written != nullptr) {
      written->tables = {std::make_shared<Model>(source), &model.dynamics};
      written->actions = actions;
    }
    if (!model.psr) return tables();
    LinearDynamics shared = psr(*model.psr);
    if (written != nullptr) write_psr(*model.psr);
    return shared;
  }

  [[nodiscard]] u32 seen(u32 observation, double reward) const {
    return outcomes.symbol_for(observations[observation], reward);
  }

  template <class EmissionOf>
  [[nodiscard]] Rows<Transition> rebuilt_transitions(EmissionOf emission_of) const {
    const Dynamics& own = model.dynamics;
    const std::size_t spare = reset_step ? actions.size() * (own.start.size() + 1) : 0;
    Rows<Transition> rows;
    rows.reserve(own.transitions.size() + spare, own.transitions.entries() + spare);
    std::vector<Transition> row;
    for (u32 state = 0; state < own.states; ++state) {
      for (const u32 action : actions) {
        row.clear();
        for (const Transition& transition : own.from(state, action))
          row.push_back({transition.next, emission_of(transition), 0, transition.probability});
        normalise_if_needed(row, &Transition::probability);
        rows.add_row(row);
      }
    }
    return rows;
  }

  /// An emission for each pair of an emission and a reward. Returns them as written.
  Rows<Weighted> translate_with_rewards(Dynamics& shared) const {
    RowPool emissions;
    std::unordered_map<u64, u32> known;
    std::vector<Weighted> row;
    shared.transitions = rebuilt_transitions([&](const Transition& transition) {
      const auto [entry, fresh] =
          known.try_emplace(u64{transition.reward} << 32 | transition.emission);
      if (!fresh) return entry->second;
      row.clear();
      for (const auto& [observation, weight] : model.dynamics.emissions[transition.emission])
        row.push_back({seen(observation, model.reward(transition, observation)), weight});
      return entry->second = emissions.intern(row);
    });
    shared.emissions = normalised_emissions(emissions.rows());
    return emissions.rows();
  }

  /// The emissions keep their numbers. Returns them as written.
  Rows<Weighted> translate_plainly(Dynamics& shared) const {
    const Dynamics& own = model.dynamics;
    const auto owner = std::make_shared<const Model>(source);
    shared.transitions = actions == in_order(own.actions) &&
                                 are_normalised(own.transitions, &Transition::probability)
                             ? own.transitions.shared(owner)
                             : rebuilt_transitions(std::mem_fn(&Transition::emission));
    const bool keeps_observations = observations == in_order(observations.size());
    Rows<Weighted> emissions = keeps_observations ? own.emissions.shared(owner) : Rows<Weighted>();
    for (std::size_t row = emissions.size(); row < own.emissions.size(); ++row) {
      for (const auto& [observation, weight] : own.emissions[row])
        emissions.push({observations[observation], weight});
      emissions.end_row();
    }
    shared.emissions = keeps_observations && are_normalised(emissions, &Weighted::weight)
                           ? emissions
                           : normalised_emissions(emissions);
    return emissions;
  }

  void add_reset(Dynamics& shared, Rows<Weighted>& written_emissions) const {
    std::vector<Transition> row;
    for (const Opening& opening : model.openings) {
      const auto shown = static_cast<u32>(shared.emissions.size());
      for (Rows<Weighted>* emissions : {&shared.emissions, &written_emissions})
        emissions->add_row(std::array{Weighted{seen(opening.observation, 0), 1}});
      for (const auto& [state, weight] : opening.state) {
        row.push_back({state, shown, 0, opening.probability * weight});
        if (written != nullptr)
          written->reset_row.push_back({state, shown, weight, opening.probability});
      }
    }
    std::ranges::stable_sort(row, {}, &Transition::next);
    normalise_if_needed(row, &Transition::probability);
    for (u32 action = 0; action < shared.actions; ++action) shared.transitions.add_row(row);
    shared.start = {{shared.states++, 1}};
  }

  [[nodiscard]] Dynamics tables() const {
    const Dynamics& own = model.dynamics;
    Dynamics shared{own.states, static_cast<u32>(actions.size()), own.start, {}, {}};
    normalise(shared.start);
    Rows<Weighted> written_emissions =
        outcomes.has_rewards() ? translate_with_rewards(shared) : translate_plainly(shared);
    if (reset_step) add_reset(shared, written_emissions);
    if (written == nullptr) return shared;
    written->states = shared.states;
    written->start = reset_step ? shared.start : own.start;
    if (reset_step) written->reset_state = own.states;
    written->emissions = std::move(written_emissions);
    return shared;
  }

  /// Takes the core tests' scales out again, which gives back the numbers of the file.
  void write_psr(const PsrData& data) const {
    const LinearDynamics& own = data.dynamics;
    const auto scale = [&](u32 test) { return data.core_tests[test].scale; };
    const u32 total = own.states + (reset_step ? 1 : 0);
    RowPool emissions;
    const auto showing = [&](u32 observation, double reward) {
      return emissions.intern(std::array{Weighted{seen(observation, reward), 1}});
    };
    written->is_psr = true;
    written->states = total + 1;
    written->psr_rows.resize(written->states * actions.size());
    for (u32 action = 0; action < actions.size(); ++action) {
      for (const Update& update : own.updates[actions[action]]) {
        const u32 shown = showing(update.observation, update.reward);
        const auto add = [&](u32 row, u32 next, double value) {
          written->psr_rows[row * actions.size() + action].push_back(
              {next, shown, value / scale(row)});
        };
        for (const auto& [row, weight] : update.weights) add(row, total, weight);
        for (const auto& [row, column, value] : update.matrix)
          add(row, column, value * scale(column));
      }
    }
    if (reset_step) {
      written->reset_state = own.states;
      written->start = {{own.states, 1}};
      for (const Opening& opening : model.openings) {
        const u32 shown = showing(opening.observation, 0);
        written->reset_row.push_back({total, shown, opening.probability});
        for (const auto& [test, weight] : opening.state)
          written->reset_row.push_back({test, shown, weight * scale(test), opening.probability});
      }
    } else {
      for (const auto& [test, weight] : own.start)
        written->start.push_back({test, weight * scale(test)});
    }
    written->emissions = emissions.rows();
  }

  [[nodiscard]] LinearDynamics psr(const PsrData& data) const {
    if (outcomes.has_rewards() && !data.has_rewards) {
      throw Error(fmt::format(
          "{} is a PSR without rewards. Leave out `observe_rewards`, or build it with that option.",
          model.name));
    }
    const LinearDynamics& own = data.dynamics;
    LinearDynamics shared{own.states, own.start, {}};
    for (const u32 action : actions) {
      std::vector<Update>& updates = shared.updates.emplace_back(own.updates[action]);
      for (const Opening& opening :
           std::span(model.openings).first(reset_step ? model.openings.size() : 0)) {
        updates.push_back({opening.observation, 0, {{own.states, opening.probability}}, {}});
        for (const auto& [index, weight] : opening.state) {
          updates.back().matrix.push_back({own.states, index, opening.probability * weight});
        }
      }
      for (Update& update : updates) {
        update.observation = seen(update.observation, std::exchange(update.reward, 0));
      }
      consolidate(updates);
    }
    if (reset_step) shared.start = {{shared.states++, 1}};
    return shared;
  }
};

/// For each shared observation, the first model's own one, unless it has none or several.
std::vector<std::optional<u32>> first_models_own(const MatchedObservations& matched) {
  std::vector<std::optional<u32>> own(matched.names.size());
  std::vector<bool> taken(own.size());
  for (u32 i = 0; i < matched.shared[0].size(); ++i) {
    const u32 shared = matched.shared[0][i];
    own[shared] = taken[shared] ? std::nullopt : std::optional(i);
    taken[shared] = true;
  }
  return own;
}

}  // namespace

std::vector<Step> Alphabet::spell(std::span<const IndexedStep> trace) const {
  std::vector<Step> steps;
  for (const auto& [action, observation] : trace) {
    steps.push_back(
        {reset_step && steps.empty() ? "" : actions[action], observations[observation]});
  }
  return steps;
}

AlignedPair align(const Model& first, const Model& second, const Matching& matching, Keep keep,
                  u64 max_memory) {
  if (matching.moments > 1) {
    require_hidden_state(first);
    require_hidden_state(second);
    Matching plain = matching;
    plain.moments = 1;
    AlignedPair pair = align(first, second, plain, keep);
    add_moments(pair, matching.moments, max_memory);
    return pair;
  }
  if (const auto numbered =
          matching.observe_rewards ? match_reward_models(first, second) : std::nullopt) {
    AlignedPair pair = align(numbered->models[0], numbered->models[1], matching, keep);
    numbered->spell(pair.observations);
    pair.notes.insert(pair.notes.end(), numbered->notes.begin(), numbered->notes.end());
    return pair;
  }
  require_probabilities(first);
  require_probabilities(second);
  AlignedPair pair;
  const MatchedActions actions = match_actions(first, second, matching, pair.notes);
  const MatchedObservations observations = match_observations(first, second, matching, pair.notes);
  if (observations.names.size() > limits::kObservations) {
    throw Error(
        fmt::format("together the models have {} observations, and the limit is {}. Pool some with "
                    "`observations`.",
                    observations.names.size(), limits::kObservations));
  }
  pair.reset_step = first.observed_at_reset() && second.observed_at_reset();
  if (first.observed_at_reset() != second.observed_at_reset()) {
    pair.notes.push_back(fmt::format("Only {} shows an observation at reset, so that is left out.",
                                     (first.observed_at_reset() ? first : second).name()));
  }
  OutcomeTable outcomes = outcomes_of(Symbols(observations.names), matching.observe_rewards);
  const auto translate = [&](const Model& model, std::size_t side) {
    return Translation{
        model,    actions.own[side], observations.shared[side],
        outcomes, pair.reset_step,   keep == Keep::kWritten ? &pair.written[side] : nullptr}
        .system();
  };
  // Pairs with a reward are numbered as they turn up, which leaves the sides no freedom of order.
  const bool side_by_side =
      !matching.observe_rewards && second.data().dynamics.transitions.entries() > 100'000;
  auto second_system = std::async(side_by_side ? std::launch::async : std::launch::deferred,
                                  translate, std::cref(second), 1);
  pair.systems[0] = translate(first, 0);
  pair.systems[1] = second_system.get();
  pair.actions = actions.names;
  pair.observations = outcomes.names();
  pair.own_actions = actions.own[0];
  const std::vector<std::optional<u32>> own = first_models_own(observations);
  for (u32 i = 0; i < outcomes.symbols(); ++i)
    pair.own_observations.push_back(own[outcomes[i].observation]);
  for (u32 i = 0; i < first.observations().size(); ++i) {
    if (!own[observations.shared[0][i]]) pair.own_pooled.push_back(i);
  }
  return pair;
}

OwnSystem own_system(const Model& model, bool observe_rewards, Keep keep) {
  OutcomeTable outcomes = outcomes_of(model.observations(), observe_rewards);
  const std::vector<u32> actions = in_order(model.actions().size());
  Written written;
  System system = Translation{model,    actions, in_order(model.observations().size()),
                              outcomes, false,   keep == Keep::kWritten ? &written : nullptr}
                      .system();
  std::vector<std::pair<u32, double>> parts(outcomes.symbols());
  for (u32 i = 0; i < parts.size(); ++i) parts[i] = {outcomes[i].observation, outcomes[i].reward};
  return {{names_of(model.actions()), outcomes.names()},
          std::move(system),
          std::move(parts),
          std::move(written)};
}

}  // namespace tracegap

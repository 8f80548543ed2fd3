#include "host/systems/live/model_simulator.hpp"

#include <random>
#include <utility>

#include "host/core/checks.hpp"
#include "host/systems/description.hpp"
#include "host/systems/live/observation.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/predictor.hpp"
#include "host/systems/model/symbol_match.hpp"

namespace tracegap::live {
namespace {

/// Enough episodes at once that a call costs nothing beside them.
constexpr u32 kModelBatch = 256;

/// It is stepped beside a far slower system, so it draws straight from the model's rows.
class ModelSimulator final : public Simulator {
 public:
  ModelSimulator(Model model, std::vector<Observation> observations, bool may_pay)
      : model_(std::move(model)),
        own_(own_system(model_, may_pay && model_.has_rewards())),
        predictor_(make_predictor(own_.system)),
        observations_(std::move(observations)) {
    require_probabilities(model_);
  }

  [[nodiscard]] Description describe() const override {
    Description description = description_of(model_);
    description.batch = kModelBatch;
    return description;
  }
  void seed(std::uint64_t seed) override { random_.seed(seed); }
  std::string observation_name(std::uint64_t observation) override {
    return observations_[observation].symbol;
  }
  std::span<const std::uint8_t> offered_actions(std::size_t episode) override {
    return observations_[latest_[episode]].mask;
  }

  void reset(std::span<Sighting> shown) override {
    states_.resize(shown.size());
    latest_.assign(shown.size(), 0);
    for (std::size_t i = 0; i < shown.size(); ++i) {
      BeliefView start = predictor_->start();
      if (model_.observed_at_reset()) {
        const Opening& opening = draw(std::span(model_.data().openings), &Opening::probability);
        shown[i] = show(i, opening.observation, 0);
        start = opening.state;
      }
      states_[i] = model_.is_psr() ? Belief(start.begin(), start.end())
                                   : Belief{draw(start, &Weighted::weight)};
    }
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    for (std::size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] == kIdle) continue;
      const auto [observation, reward] = own_.parts[advance(states_[i], actions[i])];
      shown[i] = show(i, observation, reward);
    }
  }

  void step_copies(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    std::vector<Belief> originals = states_;
    step(actions, shown);
    states_ = std::move(originals);
  }

 private:
  Sighting show(std::size_t episode, u32 observation, double reward) {
    latest_[episode] = observation;
    return {observation, reward, observations_[observation].ending};
  }

  template <class Item>
  const Item& draw(std::span<const Item> items, double Item::* weight) {
    double left = static_cast<double>(random_() >> 11) * 0x1p-53;
    for (const Item& item : items) {
      left -= item.*weight;
      if (left < 0) return item;
    }
    return items.back();
  }

  u32 advance(Belief& state, u32 action) {
    if (const auto* dynamics = std::get_if<Dynamics>(&own_.system)) {
      const Transition& transition =
          draw(dynamics->from(state[0].index, action), &Transition::probability);
      state[0].index = transition.next;
      return draw(dynamics->emissions[transition.emission], &Weighted::weight).index;
    }
    std::vector<Weighted> chances;
    predictor_->predict(state, action, chances);
    const u32 observation = draw(BeliefView(chances), &Weighted::weight).index;
    predictor_->advance(Belief(state), action, observation, state);
    return observation;
  }

  Model model_;
  OwnSystem own_;
  std::unique_ptr<Predictor> predictor_;
  std::vector<Observation> observations_;
  std::mt19937_64 random_;
  /// A PSR's state, or one entry for the hidden state.
  std::vector<Belief> states_;
  std::vector<u32> latest_;
};

}  // namespace

std::array<std::shared_ptr<Simulator>, 2> as_simulators(const AnySystem& first,
                                                        const AnySystem& second,
                                                        const Matching& matching) {
  std::optional<MatchedObservations> matched;
  std::vector<std::string> notes;
  if (first.can(&Abilities::tables) && second.can(&Abilities::tables))
    matched = match_observations(*first.model(), *second.model(), matching, notes);
  const auto simulator_of = [&](const AnySystem& system, u32 side) -> std::shared_ptr<Simulator> {
    require_ability(system, &Abilities::step, "this");
    if (!system.can(&Abilities::tables)) return system.simulator();
    std::vector<Observation> shown = observations_of(*system.model());
    for (std::size_t i = 0; matched && i < shown.size(); ++i)
      shown[i] = {matched->names[matched->shared[side][i]]};
    return std::make_shared<ModelSimulator>(*system.model(), shown, !matching.ignore_rewards);
  };
  return {simulator_of(first, 0), simulator_of(second, 1)};
}

}  // namespace tracegap::live

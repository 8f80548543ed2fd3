#include "host/systems/live/model_simulator.hpp"

#include <random>
#include <utility>

#include "host/core/checks.hpp"
#include "host/systems/live/observation_text.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/predictor.hpp"
#include "tracegap/log.hpp"

namespace tracegap::live {
namespace {

/// Enough episodes at once that a call costs nothing beside them.
constexpr u32 kModelBatch = 256;

/// It is stepped beside a far slower system, so it draws straight from the model's rows.
class ModelSimulator final : public Simulator {
 public:
  ModelSimulator(Model model, bool beside_a_model, bool observe_rewards)
      : model_(std::move(model)),
        own_(own_system(model_, observe_rewards)),
        predictor_(make_predictor(own_.system)),
        observations_(observations_of(model_, beside_a_model)) {
    require_probabilities(model_);
  }

  [[nodiscard]] Description describe() const override {
    return {.name = model_.name(),
            .actions = model_.actions(),
            .batch = kModelBatch,
            .observed_at_reset = model_.observed_at_reset(),
            .copies_state = !model_.is_psr(),
            .has_rewards = model_.has_rewards()};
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

bool are_models(const AnySystem& first, const AnySystem& second) {
  return first.can(&Abilities::tables) && second.can(&Abilities::tables);
}

std::vector<Observation> observations_of(const Model& model, bool beside_a_model) {
  std::vector<Observation> observations;
  for (const std::string& name : names_of(model.observations()))
    observations.push_back(beside_a_model ? Observation{name} : from_model_name(name));
  return observations;
}

std::shared_ptr<Simulator> as_simulator(const AnySystem& system, const AnySystem& other,
                                        const Matching& matching) {
  require_ability(system, &Abilities::step, "this");
  const Model* model = system.model();
  if (model == nullptr) return system.simulator();
  return std::make_shared<ModelSimulator>(*model, are_models(system, other),
                                          model->has_rewards() && !matching.ignore_rewards);
}

Simulator::Description description_of(const AnySystem& system) {
  if (system.simulator()) return system.simulator()->describe();
  if (const Model* model = system.model())
    return {model->name(), model->actions(), 1, model->observed_at_reset()};
  const Log* log = system.log();
  const bool has_actions = log != nullptr && log->actions().size() > 0;
  return {system.name(), has_actions ? log->actions() : Symbols(1), 1,
          log != nullptr && log->observed_at_reset()};
}

Model outline_of(const AnySystem& system, std::vector<std::string> observations) {
  if (const auto* model = system.model()) return *model;
  const Simulator::Description description = description_of(system);
  return Model(std::make_shared<ModelData>(ModelData{
      description.name, {}, description.actions, Symbols(std::move(observations)), {}, {}, {}}));
}

}  // namespace tracegap::live

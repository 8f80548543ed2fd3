#include "host/live/model_simulator.hpp"

#include <random>
#include <utility>

#include "host/model/model_data.hpp"
#include "host/model/names.hpp"
#include "host/model/predictor.hpp"

namespace tracegap::live {
namespace {

/// It is stepped beside a far slower system, so it draws straight from the model's rows.
class ModelSimulator final : public Simulator {
 public:
  ModelSimulator(Model model, bool observe_rewards)
      : model_(std::move(model)),
        own_(own_system(model_, observe_rewards)),
        predictor_(make_predictor(own_.system)),
        names_(names_of(model_.observations())),
        endings_(names_.size()) {
    require_probabilities(model_);
    for (std::size_t i = 0; i < names_.size(); ++i) {
      for (const Ending ending : {Ending::kTerminated, Ending::kTruncated}) {
        if (!names_[i].ends_with(ending_suffix(ending))) continue;
        names_[i].resize(names_[i].size() - ending_suffix(ending).size());
        endings_[i] = ending;
      }
    }
  }

  [[nodiscard]] Description describe() const override {
    return {model_.name(), model_.actions(), 256, model_.observed_at_reset()};
  }
  void seed(std::uint64_t seed) override { random_.seed(seed); }
  std::string observation_name(std::uint64_t observation) override { return names_[observation]; }

  void reset(std::span<Sighting> sightings) override {
    states_.resize(sightings.size());
    for (std::size_t i = 0; i < sightings.size(); ++i) {
      BeliefView start = predictor_->start();
      if (model_.observed_at_reset()) {
        const Opening& opening = draw(std::span(model_.data().openings), &Opening::probability);
        sightings[i] = {opening.observation};
        start = opening.state;
      }
      states_[i] = model_.is_psr() ? Belief(start.begin(), start.end())
                                   : Belief{draw(start, &Weighted::weight)};
    }
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> sightings) override {
    for (std::size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] == kIdle) continue;
      const auto [observation, reward] = own_.parts[advance(states_[i], actions[i])];
      sightings[i] = {observation, reward, endings_[observation]};
    }
  }

 private:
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
  std::vector<std::string> names_;
  std::vector<Ending> endings_;
  std::mt19937_64 random_;
  /// A PSR's state, or one entry for the hidden state.
  std::vector<Belief> states_;
};

}  // namespace

std::string_view ending_suffix(Ending ending) {
  if (ending == Ending::kNone) return "";
  return ending == Ending::kTerminated ? " (terminated)" : " (truncated)";
}

std::shared_ptr<Simulator> as_simulator(const AnySystem& system, bool observe_rewards) {
  if (const auto* model = std::get_if<Model>(&system))
    return std::make_shared<ModelSimulator>(*model, observe_rewards);
  return std::get<std::shared_ptr<Simulator>>(system);
}

Model outline_of(const AnySystem& system, std::vector<std::string> observations) {
  if (const auto* model = std::get_if<Model>(&system)) return *model;
  const Simulator::Description description =
      std::get<std::shared_ptr<Simulator>>(system)->describe();
  return Model(std::make_shared<ModelData>(ModelData{
      description.name, {}, description.actions, Symbols(std::move(observations)), {}, {}, {}}));
}

}  // namespace tracegap::live

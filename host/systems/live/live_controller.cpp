#include "host/systems/live/live_controller.hpp"

#include "host/systems/live/model_simulator.hpp"
#include "host/systems/live/observation_text.hpp"

namespace tracegap::live {
namespace {

/// Fits a policy to the observations that it or its model names, and looks up the others' names as
/// they turn up.
class LiveController final : public Controller {
 public:
  LiveController(const GivenPolicy& policy, const AnySystem& first, const LiveSystems& systems)
      : systems_(systems), home_(outline_of(first)) {
    known_.actions = systems.alphabet().actions;
    known_.reset_step = systems.alphabet().reset_step;
    for (const u32 action : systems.actions().own[0])
      known_.own_actions.push_back(action / systems.moments());
    const auto add = [&](const std::string& name, std::optional<u32> own) {
      if (!names_.add(name)) return;
      known_.observations.push_back(name);
      known_.own_observations.push_back(own);
    };
    for (u32 i = 0; i < home_.observations().size(); ++i) add(home_.observations().name(i), i);
    if (const auto* graph = std::get_if<Policy>(&policy.rule)) {
      for (const std::string& name : graph->observations) add(name, std::nullopt);
    }
    add("", std::nullopt);
    inner_ = make_controller(policy, home_, known_);
  }

  [[nodiscard]] Belief start() const override { return inner_->start(); }
  [[nodiscard]] u32 action(BeliefView memory) const override { return inner_->action(memory); }
  [[nodiscard]] bool goes_on(BeliefView memory, u32 observation) const override {
    return inner_->goes_on(memory, translated(observation));
  }
  [[nodiscard]] Belief advance(BeliefView memory, const IndexedStep& step) const override {
    return inner_->advance(memory, {step.action, translated(step.observation)});
  }

 private:
  [[nodiscard]] u32 translated(u32 observation) const {
    const ObservationEncoder& encoder = systems_.encoder();
    for (const std::string& name :
         policy_names(encoder.observation(observation), encoder.reward_digits())) {
      if (const auto known = names_.find(name)) return *known;
    }
    return static_cast<u32>(known_.observations.size() - 1);
  }

  const LiveSystems& systems_;
  Model home_;
  AlignedPair known_;
  NameIndex names_;
  std::unique_ptr<Controller> inner_;
};

}  // namespace

std::unique_ptr<Controller> live_controller(const GivenPolicy& policy, const AnySystem& first,
                                            const LiveSystems& systems) {
  return std::make_unique<LiveController>(policy, first, systems);
}

}  // namespace tracegap::live

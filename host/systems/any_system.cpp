#include "host/core/checks.hpp"
#include "host/systems/description.hpp"
#include "tracegap/log.hpp"

namespace tracegap {

AnySystem::AnySystem(Model model)
    : name_(model.name()),
      abilities_(kModelAbilities),
      model_(std::make_shared<Model>(std::move(model))) {
  if (!model_->is_psr()) return;
  abilities_.kind = "a PSR";
  abilities_.restore = false;
}

AnySystem::AnySystem(const Log& log)
    : name_(log.name()), abilities_(kLogAbilities), log_(std::make_shared<Log>(log)) {}

AnySystem::AnySystem(std::shared_ptr<Simulator> simulator)
    : abilities_(kSimulatorAbilities), simulator_(std::move(simulator)) {
  require(simulator_ != nullptr, "a simulator cannot be null.");
  const Simulator::Description description = simulator_->describe();
  name_ = description.name;
  abilities_.restore = description.copies_state;
}

AnySystem::AnySystem(std::string name, DrawEpisodesWhile draw)
    : name_(std::move(name)),
      abilities_{.kind = "a sampler"},
      sampler_(std::make_shared<DrawEpisodesWhile>(std::move(draw))) {
  require(static_cast<bool>(*sampler_), "a sampler needs a function to draw with.");
}

std::vector<std::string> AnySystem::notes() const {
  if (model_) return model_->notes();
  return log_ ? log_->notes() : std::vector<std::string>();
}

Simulator::Description description_of(const AnySystem& system) {
  if (system.simulator()) return system.simulator()->describe();
  if (const Model* model = system.model()) {
    return {.name = system.name(),
            .actions = model->actions(),
            .observed_at_reset = model->observed_at_reset(),
            .copies_state = system.can(&Abilities::restore),
            .has_rewards = model->has_rewards()};
  }
  const Log* log = system.log();
  return {system.name(), log != nullptr && log->actions().size() > 0 ? log->actions() : Symbols(1),
          1, log != nullptr && log->observed_at_reset()};
}

AnySystem sampler_system(std::string name, DrawEpisodes draw) {
  require(static_cast<bool>(draw), "a sampler needs a function to draw with.");
  return {std::move(name), [draw = std::move(draw)](std::size_t count, std::uint64_t seed,
                                                    const std::function<bool()>& /*goes_on*/) {
            return draw(count, seed);
          }};
}

AnySystem sampler_system(std::string name, DrawEpisodesWhile draw) {
  return {std::move(name), std::move(draw)};
}

}  // namespace tracegap

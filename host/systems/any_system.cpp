#include <cmath>

#include "host/core/checks.hpp"
#include "host/systems/description.hpp"
#include "host/systems/logs/log_data.hpp"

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
    : name_(log.name()), abilities_(kLogAbilities), log_(std::make_shared<Log>(log)) {
  abilities_.prompts = !log.data().completions.empty();
}

AnySystem::AnySystem(Scorer scorer)
    : name_(scorer.name),
      abilities_(kScorerAbilities),
      scorer_(std::make_shared<Scorer>(std::move(scorer))) {
  require(static_cast<bool>(scorer_->score), "a scorer needs a function to score with.");
  const Sampling& it = scorer_->sampling;
  require(it.temperature >= 0 && it.temperature <= 100, "temperature must be from 0 to 100.");
  require(it.top_k >= 0 && it.top_k == std::floor(it.top_k),
          "top_k must be a whole number, or 0 to keep all tokens.");
  require(it.top_p > 0 && it.top_p <= 1, "top_p must be above 0, and at most 1.");
  require(it.min_p >= 0 && it.min_p <= 1, "min_p must be from 0 to 1.");
  require(it.repetition_penalty > 0, "repetition_penalty must be above 0. At 1 it does nothing.");
  require(std::isfinite(it.repetition_penalty + it.frequency_penalty + it.presence_penalty),
          "each penalty must be a finite number.");
}

AnySystem::AnySystem(std::shared_ptr<Simulator> simulator)
    : abilities_(kSimulatorAbilities), simulator_(std::move(simulator)) {
  require(simulator_ != nullptr, "a simulator cannot be null.");
  const Simulator::Description description = simulator_->describe();
  name_ = description.name;
  abilities_.restore = description.copies_state;
}

AnySystem::AnySystem(std::string name, DrawEpisodesWhile draw)
    : name_(std::move(name)),
      abilities_{.kind = "a sampler", .sequences = true},
      sampler_(std::make_shared<DrawEpisodesWhile>(std::move(draw))) {
  require(static_cast<bool>(*sampler_), "a sampler needs a function to draw with.");
}

std::vector<std::string> AnySystem::notes() const {
  if (model_) return model_->notes();
  return log_ ? log_->notes() : std::vector<std::string>();
}

Simulator::Description description_of(const AnySystem& system) {
  require_ability(system, &Abilities::draw, "this");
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

#include "host/tools/duality/minimize.hpp"

namespace tracegap {

Minimal minimize(const Model& model, const DualityOptions& options, const ExactOptions& cost) {
  Minimal result = duality::merge_states(model, options);
  if (options.epsilon > 0) {
    ExactOptions settings = cost;
    settings.matching = {.observe_rewards = options.observe_rewards,
                         .ignore_rewards = options.ignore_rewards};
    result.cost = exact(model, result.model, settings);
  }
  return result;
}

}  // namespace tracegap

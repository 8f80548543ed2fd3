// A given policy, fitted to the symbols of a run.
#pragma once

#include <memory>

#include "host/systems/model/predictor.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {

/// What the policy remembers of a history is a sparse vector: a belief, or a node with weight 1. At
/// a reset step it takes action 0. Threads may share one.
class Controller {
 public:
  Controller() = default;
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  virtual ~Controller() = default;

  [[nodiscard]] virtual Belief start() const = 0;
  [[nodiscard]] virtual u32 action(BeliefView memory) const = 0;
  /// Whether the policy acts again after this observation.
  [[nodiscard]] virtual bool goes_on(BeliefView memory, u32 observation) const = 0;
  /// Needs `goes_on`.
  [[nodiscard]] virtual Belief advance(BeliefView memory, const IndexedStep& step) const = 0;
};

/// `first` is the model that the policy was made for. All three must outlive the controller. Throws
/// `Error` if the policy does not fit.
std::unique_ptr<Controller> make_controller(const GivenPolicy& policy, const Model& first,
                                            const AlignedPair& pair);

}  // namespace tracegap

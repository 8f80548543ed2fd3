#pragma once

#include <array>
#include <vector>

#include "host/systems/model/predictor.hpp"
#include "kernels/beliefs/rules.hpp"

namespace tracegap::belief {

/// What two systems expect of some actions, after one history. It keeps its buffers from one
/// history to the next.
class PairForecaster {
 public:
  /// Returns about how many nanoseconds it takes to come by such beliefs and to forecast from them.
  u64 foresee(const Predictors& systems, const std::array<Belief, 2>& beliefs, u32 first_action,
              u32 actions);

  /// Counted from the first action that was foreseen.
  [[nodiscard]] kernels::beliefs::Forecast operator[](u32 action) const {
    const u32 first = lists_all_ ? action * observations_ : bounds_[action];
    return {{chances_[0].data() + first, chances_[1].data() + first},
            lists_all_ ? nullptr : listed_.data() + first,
            lists_all_ ? observations_ : bounds_[action + 1] - first};
  }

 private:
  std::array<std::vector<double>, 2> chances_;
  u32 observations_ = 0;
  /// Otherwise it lists only the observations that either system can show.
  bool lists_all_ = false;
  std::vector<u32> listed_;
  std::vector<u32> bounds_;
  ChancePair sparse_;
};

}  // namespace tracegap::belief

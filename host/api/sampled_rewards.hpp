#pragma once

#include <functional>

#include "host/model/reward_stages.hpp"

namespace tracegap {

/// Runs the stages of a sampled comparison of two models. `sample` runs one, and the policy may be
/// null. Alpha is not split, since the models confirm any difference of the second stage.
Comparison sample_in_stages(const Model& first, const Model& second, const GivenPolicy* policy,
                            const CompareOptions& options, const RewardStages& stages,
                            const std::function<Comparison(const CompareOptions&)>& sample);

}  // namespace tracegap

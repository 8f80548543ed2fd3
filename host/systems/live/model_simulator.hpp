#pragma once

#include <memory>
#include <vector>

#include "host/systems/live/observation.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

bool are_models(const AnySystem& first, const AnySystem& second);

/// What each of a model's observations stands for. Beside a simulator, its names can hold an ending
/// or a mask. Beside another model they are only names.
std::vector<Observation> observations_of(const Model& model, bool beside_a_model);

/// A model's observation numbers are its own indices.
std::shared_ptr<Simulator> as_simulator(const AnySystem& system, const AnySystem& other,
                                        const Matching& matching);

/// Its name and its actions, and whether it shows an observation at reset.
Simulator::Description description_of(const AnySystem& system);

/// The model itself; or for a simulator, one with its name and actions and no behaviour, which only
/// serves for matching symbols.
Model outline_of(const AnySystem& system, std::vector<std::string> observations = {});

}  // namespace tracegap::live

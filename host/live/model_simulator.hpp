#pragma once

#include <memory>

#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// How an observation's name says that the episode is over.
std::string_view ending_suffix(Ending ending);

/// A model's observation numbers are its own indices.
std::shared_ptr<Simulator> as_simulator(const AnySystem& system, bool observe_rewards);

/// The model itself; or for a simulator, one with its name and actions and no behaviour, which only
/// serves for matching symbols.
Model outline_of(const AnySystem& system, std::vector<std::string> observations = {});

}  // namespace tracegap::live

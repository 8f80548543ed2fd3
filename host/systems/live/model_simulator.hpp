#pragma once

#include <array>
#include <memory>

#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// Two systems as simulators, in which a model's observation numbers are its own indices. Beside a
/// simulator its names can hold an ending or a mask. Two models show the names that they share.
std::array<std::shared_ptr<Simulator>, 2> as_simulators(const AnySystem& first,
                                                        const AnySystem& second,
                                                        const Matching& matching);

}  // namespace tracegap::live

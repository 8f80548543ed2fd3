#pragma once

#include <string>

#include "host/methods/transitions/sample.hpp"
#include "host/systems/live/recorder.hpp"

namespace tracegap::transitions {

/// As a `TransitionFinding` has them.
std::string where_text(const Sample& sample, const Rule& rule, const live::Recorder& recorder);
std::string event_text(const Sample& sample, const Rule& rule, const live::Recorder& recorder);

}  // namespace tracegap::transitions

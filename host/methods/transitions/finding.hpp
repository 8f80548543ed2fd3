// Puts a rule into words, figures and examples.
#pragma once

#include <memory>
#include <vector>

#include "host/methods/transitions/sample.hpp"
#include "host/systems/live/recorder.hpp"

namespace tracegap::transitions {

/// Those of the pairs that showed the rule's event, cut to about the length that it takes.
std::vector<Tester> testers_for(const Sample& sample, const Rule& rule);

/// With a smooth model of the first system alone. A model of both wavers between the two, which is
/// enough to tell them apart but not to say by how much.
Features yardstick_from(const Sample& sample);

/// All of a finding but how it fared on fresh episodes.
TransitionFinding describe_rule(const Sample& sample, const Rule& rule, const Features& yardstick,
                                const live::Recorder& recorder);

/// For discrete systems: the actions of an episode that showed the event, and its last two
/// observations. The rates are among transitions with the same observation and action before.
Witness witness_for(const Sample& sample, const Rule& rule, const live::Recorder& recorder,
                    const Matching& matching);

}  // namespace tracegap::transitions

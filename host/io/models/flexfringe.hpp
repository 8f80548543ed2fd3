// FlexFringe's dot files, whose labels count the traces that a machine was learned from.
#pragma once

#include "host/io/models/dot_labels.hpp"
#include "host/io/models/machine.hpp"

namespace tracegap::formats {

bool is_flexfringe(const Drawing& drawing);

/// The counts become probabilities. Both throw `InputError`.
ModelData read_flexfringe(const Drawing& drawing, MachineFile file);

/// Leaves the DFA, or the Moore machine, that only tells which types of trace stop where.
void drop_flexfringe_counts(Drawing& drawing, DotKind kind, std::vector<std::string>& notes);

}  // namespace tracegap::formats

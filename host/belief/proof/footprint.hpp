// How much of `max_memory` is left for a search.
#pragma once

#include "host/systems/model/align.hpp"

namespace tracegap {

/// Of its numbers, which a run copies in order to give both models the same symbols.
u64 system_bytes(const ModelData& model);
u64 model_bytes(const ModelData& model);

/// What the model and one aligned copy of it take.
u64 resident_bytes(const Model& model);

/// What is left beside them and the program itself. Throws `Error` if the models do not fit.
u64 memory_left(u64 max_memory, u64 resident);

}  // namespace tracegap

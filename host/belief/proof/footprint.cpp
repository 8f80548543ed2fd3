#include "host/belief/proof/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap {
namespace {

template <class Entry>
u64 bytes_of(const Rows<Entry>& rows) {
  return rows.size() * sizeof(std::size_t) + rows.entries() * sizeof(Entry);
}

}  // namespace

u64 system_bytes(const ModelData& model) {
  const Dynamics& tables = model.dynamics;
  u64 bytes = bytes_of(tables.transitions) + bytes_of(tables.emissions) +
              tables.start.size() * sizeof(Weighted);
  if (!model.psr) return bytes;
  for (const std::vector<Update>& updates : model.psr->dynamics.updates) {
    for (const Update& update : updates)
      bytes +=
          update.weights.size() * sizeof(Weighted) + update.matrix.size() * sizeof(MatrixEntry);
  }
  return bytes;
}

u64 model_bytes(const ModelData& model) {
  return system_bytes(model) + bytes_of(model.rewards) +
         model.emission_on_arrival.size() * sizeof(u32) +
         (model.states.numbered() ? 0 : model.states.size() * sizeof(std::string));
}

u64 resident_bytes(const Model& model) {
  const ModelData& data = model.data();
  // A PSR's entries are also kept as written, in rows that grew to twice their need; and its
  // predictor has a copy. Of tables, only the emissions and the start are kept as written.
  return model_bytes(data) + (data.psr ? 5 : 1) * system_bytes(data) +
         bytes_of(data.dynamics.emissions) + data.dynamics.start.size() * sizeof(Weighted);
}

u64 memory_left(u64 max_memory, u64 resident) {
  max_memory = memory_limit(max_memory, resident);
  require(resident < max_memory, fmt::format("the models' tables alone take {} MB here, which is "
                                             "more than `max_memory` allows. Raise it.",
                                             (resident >> 20) + 1));
  // A quarter is for the program, and for what the allocator holds beyond what it hands out. Under
  // a small limit the program needs more than that.
  constexpr u64 kProgramBytes = u64{12} << 20;
  const u64 free = max_memory - resident;
  return free - std::max(free / 4, std::min(kProgramBytes, free / 2));
}

}  // namespace tracegap

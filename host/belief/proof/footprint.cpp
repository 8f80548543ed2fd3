#include "host/belief/proof/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap {
namespace {

template <class Entry>
u64 bytes_in(const Rows<Entry>& rows) {
  return rows.size() * sizeof(std::size_t) + rows.entries() * sizeof(Entry);
}

}  // namespace

u64 resident_bytes(const Model& model) {
  const ModelData& data = model.data();
  // Emissions are also kept as written.
  u64 bytes = 2 * bytes_in(data.dynamics.transitions) + 3 * bytes_in(data.dynamics.emissions) +
              3 * data.dynamics.start.size() * sizeof(Weighted) + bytes_in(data.rewards) +
              data.emission_on_arrival.size() * sizeof(u32);
  if (!data.states.numbered()) bytes += data.states.size() * sizeof(std::string);
  if (!data.psr) return bytes;
  // So are a PSR's entries, in rows that grew to twice their need; and its predictor has a copy.
  for (const std::vector<Update>& updates : data.psr->dynamics.updates) {
    for (const Update& update : updates)
      bytes += (update.matrix.size() + update.weights.size()) *
               (3 * sizeof(MatrixEntry) + 2 * sizeof(Written::Arc));
  }
  return bytes;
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

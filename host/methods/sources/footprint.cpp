#include "host/methods/sources/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "host/belief/proof/footprint.hpp"
#include "host/core/memory.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/sampling_table.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

constexpr u64 kMebibyte = u64{1} << 20;
/// The program itself takes about this much, so no limit is worth a refusal over less.
constexpr u64 kTriflingBytes = 8 * kMebibyte;
/// A search with less than this, and less than half of the limit, is not worth starting.
constexpr u64 kLeastSearchBytes = 32 * kMebibyte;
/// A forward pass holds two beliefs, the arrivals between them and an index.
constexpr u64 kForwardPassBytesPerState = 3 * sizeof(Weighted) + sizeof(u32);

/// A PSR's sampling table grows with the tree, and is charged to it. Its predictor has a copy.
u64 run_bytes(const ModelData& model, u64 copies) {
  return copies * system_bytes(model) + model.dynamics.states * kForwardPassBytesPerState +
         (model.psr ? system_bytes(model) : SamplingTable::peak_bytes(model.dynamics));
}

}  // namespace

u64 memory_for_search(const Model& first, const Model& second, u64 max_memory, bool keeps_copies) {
  const ModelData& a = first.data();
  const ModelData& b = second.data();
  const u64 for_run = keeps_copies ? run_bytes(a, 2) + std::max(run_bytes(a, 2), run_bytes(b, 2))
                                   : run_bytes(a, 1) + run_bytes(b, 1);
  const u64 taken = model_bytes(a) + (&a == &b ? 0 : model_bytes(b)) + for_run;
  const u64 limit = memory_limit(max_memory, taken);
  if (taken + std::min(taken, kLeastSearchBytes) <= limit) return limit - taken;
  if (taken <= kTriflingBytes) return limit / 2;
  // A quarter more leaves the search room to be of use.
  const u64 advised = (taken + taken / 4 + kLeastSearchBytes) / kMebibyte + 1;
  throw Error(
      fmt::format("{} and {} take about {:.1f}M with their sampling tables, which leaves too "
                  "little of `max_memory` "
                  "({:.1f}M) for the search. Raise it to {}M or more.",
                  first.name(), second.name(), static_cast<double>(taken) / kMebibyte,
                  static_cast<double>(limit) / kMebibyte, advised));
}

}  // namespace tracegap

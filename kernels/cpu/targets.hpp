#pragma once

#include <hwy/targets.h>

#include <cstddef>
#include <cstdint>

namespace tracegap::kernels {

/// A given target's function in one of Highway's dispatch tables.
template <class Function, std::size_t kEntries>
Function entry_for(const Function (&table)[kEntries], std::int64_t target) {
  // A build for a single target has a table of one entry.
  if constexpr (kEntries == 1) return table[0];
  hwy::ChosenTarget chosen;
  chosen.Update(target);
  return table[chosen.GetIndex()];
}

}  // namespace tracegap::kernels

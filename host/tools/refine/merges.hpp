// Making one state of several that stand for one.
#pragma once

#include <functional>

#include "host/tools/refine/tables.hpp"

namespace tracegap::refining {

/// Pools the states whose counts are explained as well together, once the description length of
/// the row with an index is taken off. Every row must be free.
Tables with_merges(const Tables& tables,
                   const std::function<double(const FittedRow&, u32 index)>& length_of);

}  // namespace tracegap::refining
